"""The one writer of people. Each change checks its grant, and is recorded in its own transaction."""

import copy
import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING, Self

from streamid.config import Config, load_config
from streamid.consent import Consent, now
from streamid.errors import ConflictError, EnrollmentError, NotEnrolledError
from streamid.names import normal_name
from streamid.service.grants import Grant
from streamid.service.lockout import is_locked, window_start
from streamid.service.merging import merge
from streamid.service.usage import Usage
from streamid.store import claims
from streamid.store.database import Database
from streamid.store.reading import Member, Reader
from streamid.store.records import Action, Actor, Attachment, Change, Entry, Person, Recording, Speaker, State
from streamid.store.writing import Writer

if TYPE_CHECKING:  # the models' libraries would double the time of a command that only manages people
    from streamid.tasks.enroll import EnrollmentRequest

_ENROLLED: tuple[State, ...] = ("active", "watchlisted")
_SIGN_UP = timedelta(hours=1)


class Store:
    """A file path or a URL; by default `STREAMID_STORE`, or the user's data folder.

    `config` gives the key, the retention period and the watchlist's patterns.
    """

    def __init__(
        self, location: str | Path | None = None, config: Config | None = None, *, grant: Grant | None = None
    ) -> None:
        self.config = config or load_config()
        self.grant = grant or Grant.local("library")
        self.database = Database(location, self.config.store.plain_key)
        self.usage = Usage(self.database)
        self.expire()

    def close(self) -> None:
        self.usage.flush()
        self.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def acting_as(self, grant: Grant) -> Self:
        """The same store, with someone else's rights."""
        view = copy.copy(self)
        view.grant = grant
        return view

    def is_listed(self, person: Member | Speaker) -> bool:
        """On the watchlist: by their state, or by their name."""
        return person.state == "watchlisted" or (
            person.state == "active" and self.is_listed_name(person.name)
        )

    def is_listed_name(self, name: str) -> bool:
        return any(
            name == pattern or fnmatchcase(name, pattern) for pattern in self.config.server.calls.watchlist
        )

    def speakers(
        self, state: State | None = None, *, containing: str = "", after: str = "", limit: int | None = None
    ) -> list[Speaker]:
        """Everyone enrolled, or those in one state, in the order of their names."""
        states = (state,) if state == "opted_out" else _ENROLLED
        with self._reading() as tables:
            # The names decide who is listed too, so the database cannot count those.
            found = tables.speakers(
                states, containing=containing, after=after, limit=None if state else limit
            )
            return [one for one in self._as_shown(tables, found) if state in (None, one.state)][:limit]

    def speaker(self, name: str) -> Speaker:
        """Also of someone who has opted out."""
        with self._reading() as tables:
            return self._as_shown(tables, [tables.speaker(_known(tables, name).id)])[0]

    def recordings(self, name: str) -> list[Entry]:
        """Oldest first."""
        with self._reading() as tables:
            return tables.entries([person := _known(tables, name).id])[person]

    def changes(
        self,
        name: str | None = None,
        *,
        person: str | None = None,
        before: int | None = None,
        limit: int | None = None,
    ) -> list[Change]:
        """One person's or everyone's, newest first. `person` is an id, and `before` a change's."""
        with self._reading() as tables:
            return tables.changes(
                person if name is None else _known(tables, name).id, before=before, limit=limit
            )

    def person(self, name: str) -> Person:
        """With their speech."""
        with self.database.reading() as tables:
            return tables.person(_known(tables, name).id)

    def attachments(self, name: str) -> dict[str, bytes]:
        """By kind. They are exported, replaced and erased with the person."""
        with self.database.reading() as tables:
            attached = tables.attachments(_known(tables, name).id)
        return {kind: one.data for kind, one in attached.items() if one.data is not None}

    def rename(self, name: str, new_name: str) -> None:
        new_name = normal_name(new_name)
        with self._managing() as tables:
            if (person := _enrolled(tables, name)).name == new_name:
                return
            if other := tables.member(new_name):
                raise ConflictError(
                    f"{new_name!r} {'has opted out' if other.state == 'opted_out' else 'is already enrolled'}"
                )
            tables.rename(self.grant.actor, person, new_name)

    def remove(self, *names: str) -> None:
        """Erase these people's names, speech and profiles: all of them, or none."""
        with self._managing() as tables:
            for name in dict.fromkeys(map(normal_name, names)):
                _erase(tables, self.grant.actor, _enrolled(tables, name), "removed")

    def remove_recording(self, name: str, recording: int) -> None:
        """Erase one recording, by its id, and whatever adaptation added on the strength of it."""
        with self._managing() as tables:
            entries = tables.entries([(person := _enrolled(tables, name)).id])[person.id]
            if (entry := next((one for one in entries if one.id == recording), None)) is None:
                raise NotEnrolledError(f"{person.name!r} has no recording {recording}")
            gone = {one.id for one in entries if one is entry or (one.adapted and not entry.adapted)}
            if len(gone) == len(entries):
                raise ConflictError(
                    f"this is the only recording of {person.name!r}; remove the person instead"
                )
            tables.remove_recordings(person.id, gone)
            tables.log(self.grant.actor, person.id, "recording_removed", f"recording {recording}")

    def reset(self, *names: str) -> None:
        """Erase what adaptation added to these people, which leaves them as they were enrolled."""
        with self._managing() as tables:
            for person in [_enrolled(tables, name).id for name in names]:
                tables.remove_recordings(
                    person, [e.id for e in tables.entries([person])[person] if e.adapted]
                )
                tables.log(self.grant.actor, person, "reset")

    def record_consent(self, name: str, consent: Consent) -> None:
        with self._managing() as tables:
            self._consent(tables, _enrolled(tables, name).id, consent)

    def set_watchlisted(self, name: str, listed: bool = True) -> None:
        with self._managing() as tables:
            if self.is_listed_name((person := _enrolled(tables, name)).name) and not listed:
                raise ConflictError(f"{person.name!r} is listed by name, under calls.watchlist; rename them")
            tables.update(person.id, state="watchlisted" if listed else "active")
            tables.log(self.grant.actor, person.id, "watchlisted" if listed else "unwatchlisted")

    def unlock(self, name: str) -> None:
        """Forget the failed and open claims to a name."""
        with self._managing() as tables:
            claims.clear(tables, person := _enrolled(tables, name).id)
            tables.log(self.grant.actor, person, "unlocked")

    def opt_out(self, name: str) -> None:
        """Erase the voice, if there is one, and keep the name so as to refuse it from now on."""
        with self._managing() as tables:
            if (person := tables.member(name := normal_name(name))) is None:
                tables.create(Person(name, ()))
                person = _known(tables, name)
            elif self.is_listed(person):
                raise ConflictError(f"{name!r} is on the watchlist; take them off it first, or remove them")
            if person.state != "opted_out":
                tables.opt_out(person.id)
                tables.log(self.grant.actor, person.id, "opted_out", vacated=name)

    def lift_opt_out(self, name: str) -> None:
        """Erase the name too, so that it can be enrolled again."""
        with self._managing() as tables:
            if (person := _known(tables, name)).state != "opted_out":
                raise ConflictError(f"{person.name!r} has not opted out")
            _erase(tables, self.grant.actor, person, "opt_out_lifted")

    def expire(self) -> None:
        """Erase those who have not been heard for the retention period, except from the watchlist."""
        if (days := self.config.store.retention_days) is None:
            return

        def due(tables: Reader) -> list[Member]:
            unheard = tables.unheard_since(now() - timedelta(days))
            return [person for person in unheard if person.state == "active" and not self.is_listed(person)]

        self.usage.flush()
        with self.database.reading() as reader:
            if not due(reader):
                return
        with self.database.writing() as tables:
            for person in due(tables):
                _erase(tables, Actor("retention", "streamid"), person, "expired")

    def change_key(self, key: str | None) -> None:
        """Encrypt every voice anew under this key, or with None decrypt them: all or nothing."""
        self.grant.require("manage")
        self.database.change_key(key)

    def merge(self, people: Iterable[Person], *, replace: bool) -> int:
        """Import in one transaction. Gives how many: those who have opted out here are left out."""
        with self._managing() as tables:
            return sum(merge(tables, self.grant.actor, person, replace=replace) for person in people)

    def require_may_enroll(self, request: EnrollmentRequest, person: Member | None) -> None:
        """The rules that need no audio. `person` is whoever has the name now."""
        self.grant.require("enroll")
        if request.replace or request.replace_attachments:
            self.grant.require("manage", "replace")
        if request.insist:
            self.grant.require("manage", "insist")
        if self.is_listed_name(request.name) or (person and self.is_listed(person)):
            self.grant.require("manage", "enrol under this name")
        if person and person.state == "opted_out":
            raise EnrollmentError(
                f"{request.name!r} has opted out; an operator must lift that first", "opted_out"
            )

    def add(self, request: EnrollmentRequest, new: Sequence[Recording], *, expected: list[Entry]) -> bool:
        """Commit an enrolment whose speech was judged against `expected`. False if those have changed."""
        with self.database.writing() as tables:
            self.require_may_enroll(request, person := tables.member(request.name))
            if request.since is not None and tables.was_vacated(request.name, request.since):
                raise EnrollmentError(
                    f"{request.name!r} was removed or renamed while this enrolment was open"
                )
            if (tables.entries([person.id])[person.id] if person else []) != expected:
                return False
            action: Action = "enrolled" if person is None else "replaced" if request.replace else "added"
            if person is None:
                tables.create(Person(request.name, ()))
                person = _known(tables, request.name)
            else:
                tables.mark_used([person.id], now())
            if request.replace:
                tables.erase_voice(person.id)
                tables.set_consent(person.id, None)  # it was given for the former voice
            if new:
                tables.add_recordings(person.id, new)
                tables.log(self.grant.actor, person.id, action)
            # Whoever may only enrol can give a consent, but not overwrite one.
            if request.consent and (
                "manage" in self.grant.scopes or (new and not tables.speaker(person.id).consent)
            ):
                self._consent(tables, person.id, request.consent)
            elif request.consent and new:
                tables.log(self.grant.actor, person.id, "consented", request.consent.method)
            attached = tables.attachments(person.id) if request.attachments else {}
            for kind, (former, data) in request.attachments.items():
                if not request.replace_attachments and attached.get(kind, Attachment(None)).data != former:
                    raise ConflictError(f"someone else changed {request.name!r} meanwhile; try again")
                self._attach(tables, person.id, kind, data)
        return True

    def adapt(self, name: str, new: Recording, *, expected: list[Entry], dropping: Sequence[Entry]) -> bool:
        """Add accepted speech in place of `dropping`. False if the person is no longer as `expected`."""
        with self.database.writing() as tables:
            person = tables.member(name)
            if not person or self.is_listed(person) or tables.entries([person.id])[person.id] != expected:
                return False
            tables.remove_recordings(person.id, [entry.id for entry in dropping])
            tables.add_recordings(person.id, [dataclasses.replace(new, adapted=True)])
            tables.log(self.grant.actor, person.id, "adapted")
        return True

    def attach(self, name: str, kind: str, data: bytes | None) -> None:
        """Set or erase an attachment, such as a private question, which comes with no voice to vouch for it.

        So it takes `manage`, except for a first one from the credential that has just enrolled the person.
        """
        with self.database.writing() as tables:
            person = _enrolled(tables, name).id
            first = tables.changes(person)[-1]
            signing_up = (first.action, first.actor) == (
                "enrolled",
                self.grant.name,
            ) and now() - first.at < _SIGN_UP
            if signing_up and kind not in tables.attachments(person):
                self.grant.require("enroll")
            else:
                self.grant.require("manage", f"change an enrolled person's {kind}")
            self._attach(tables, person, kind, data)

    def _attach(self, tables: Writer, person: str, kind: str, data: bytes | None) -> None:
        tables.attach(person, kind, Attachment(data))
        tables.log(self.grant.actor, person, "detached" if data is None else "attached", kind)

    def _consent(self, tables: Writer, person: str, consent: Consent) -> None:
        tables.set_consent(person, dataclasses.replace(consent, by=consent.by or self.grant.name))
        tables.log(self.grant.actor, person, "consented", consent.method)

    def _as_shown(self, tables: Reader, speakers: list[Speaker]) -> list[Speaker]:
        limits = self.config.server.calls
        recent = claims.recent(tables, window_start(limits))
        return [
            dataclasses.replace(
                one, state="watchlisted" if self.is_listed(one) else one.state,
                locked=is_locked(recent.get(one.id, {}).values(), limits),
            )
            for one in speakers
        ]  # fmt: skip

    @contextmanager
    def _reading(self) -> Iterator[Reader]:
        self.grant.require("manage")
        self.usage.flush()
        with self.database.reading() as tables:
            yield tables

    @contextmanager
    def _managing(self) -> Iterator[Writer]:
        self.grant.require("manage")
        with self.database.writing() as tables:
            yield tables


def _known(tables: Reader, name: str) -> Member:
    if (person := tables.member(name := normal_name(name))) is None:
        raise NotEnrolledError(f"{name!r} is not enrolled")
    return person


def _enrolled(tables: Reader, name: str) -> Member:
    if (person := _known(tables, name)).state == "opted_out":
        raise ConflictError(
            f"{person.name!r} has opted out, and only their name is kept until that is lifted"
        )
    return person


def _erase(tables: Writer, actor: Actor, person: Member, action: Action) -> None:
    tables.erase(person.id)
    tables.log(actor, person.id, action, vacated=person.name)
