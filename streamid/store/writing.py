"""The changes to rows, within one transaction. People are changed only by way of `service/speakers.py`."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime
from functools import cached_property

from sqlalchemy import Connection, delete, insert, select, update

from streamid.consent import Consent, now
from streamid.store.encryption import Cipher
from streamid.store.reading import Member, Reader, batched, short_hash
from streamid.store.records import Action, Actor, Attachment, Derived, Person, Recording
from streamid.store.schema import (
    ENCRYPTED,
    attachments,
    changes,
    profiles,
    recordings,
    speakers,
    state,
    statistics,
)

_RENAMED = "from "


class Writer(Reader):
    def __init__(self, connection: Connection, cipher: Cipher) -> None:
        super().__init__(connection, cipher)
        self.erased_names: set[str] = set()
        """To take out of the outbox before the commit, all in one pass."""

    def log(
        self,
        actor: Actor,
        person: str,
        action: Action,
        detail: str | None = None,
        *,
        vacated: str | None = None,
    ) -> None:
        """Record a change, which also tells running programs of it."""
        what = {
            "speaker": person,
            "action": action,
            "detail": detail,
            "vacated": vacated and short_hash(vacated),
        }
        who = {"interface": actor.interface, "actor": actor.name}
        self.connection.execute(insert(changes), {"revision": self._revision, "at": now(), **what, **who})

    def create(self, person: Person) -> None:
        columns = {
            name: getattr(person, name) for name in ("id", "name", "state", "enrolled_at", "last_used_at")
        }
        self.connection.execute(insert(speakers), columns | _consent_columns(person.consent))
        self.add_recordings(person.id, person.recordings)
        for kind, attachment in person.attachments.items():
            self.attach(person.id, kind, attachment)

    def update(self, person: str, **columns: object) -> None:
        self.connection.execute(update(speakers).where(speakers.c.id == person).values(columns))

    def rename(self, actor: Actor, person: Member, name: str) -> None:
        self.update(person.id, name=name)
        self.log(actor, person.id, "renamed", _RENAMED + person.name, vacated=person.name)

    def set_consent(self, person: str, consent: Consent | None) -> None:
        self.update(person, **_consent_columns(consent))

    def mark_used(self, people: Collection[str], time: datetime) -> None:
        for some in batched(people):
            self.connection.execute(update(speakers).where(speakers.c.id.in_(some)).values(last_used_at=time))

    def erase(self, person: str) -> None:
        self._erase_details(person)
        self.connection.execute(delete(speakers).where(speakers.c.id == person))

    def opt_out(self, person: str) -> None:
        """Only the name stays."""
        self.erase_voice(person)
        self.update(person, state="opted_out", last_used_at=None, **_consent_columns(None))
        self._erase_details(person)

    def erase_voice(self, person: str) -> None:
        for table in (recordings, profiles):
            self.connection.execute(delete(table).where(table.c.speaker == person))
        gone = update(attachments).where(attachments.c.speaker == person, attachments.c.data.is_not(None))
        self.connection.execute(gone.values(data=None, changed_at=now()))

    def add_recordings(self, person: str, new: Iterable[Recording]) -> None:
        for one in new:
            names = ("digest", "speech_seconds", "band", "adapted", "source", "added_at")
            columns = {name: getattr(one, name) for name in names} | {"flac": self._sealed(one.flac, person)}
            added = self.connection.execute(insert(recordings), {"speaker": person, **columns})
            assert added.inserted_primary_key is not None
            self._insert_derived(person, added.inserted_primary_key[0], one.derived)
            self._drop_profiles(person)

    def remove_recordings(self, person: str, ids: Collection[int]) -> None:
        if ids:
            self.connection.execute(delete(recordings).where(recordings.c.id.in_(ids)))
            self._drop_profiles(person)

    def attach(self, person: str, kind: str, attachment: Attachment) -> None:
        self.connection.execute(
            delete(attachments).where(attachments.c.speaker == person, attachments.c.kind == kind)
        )
        columns = {"data": self._sealed(attachment.data, person), "changed_at": attachment.changed_at}
        self.connection.execute(insert(attachments), {"speaker": person, "kind": kind, **columns})

    def save_derived(self, recording: int, derived: Sequence[Derived]) -> None:
        """Keep statistics that were rebuilt from a recording's speech, if that is still there."""
        if person := self.connection.scalar(select(recordings.c.speaker).where(recordings.c.id == recording)):
            stale = statistics.c.model.in_({part.model for part in derived})
            self.connection.execute(delete(statistics).where(statistics.c.recording == recording, stale))
            self._insert_derived(person, recording, derived)

    def save_profiles(self, people: Mapping[str, bytes], models: str) -> None:
        for some in batched(people):
            self.connection.execute(
                delete(profiles).where(profiles.c.models == models, profiles.c.speaker.in_(some))
            )
            rows = [{"speaker": person, "data": self.cipher.seal(people[person], person)} for person in some]
            self.connection.execute(insert(profiles).values(models=models), rows)

    def change_cipher(self, new: Cipher) -> None:
        """One value at a time, so that memory stays flat."""
        old = self.cipher
        for column, owner in ENCRYPTED:
            table, keys = column.table, list(column.table.primary_key)
            owned = table if owner.table is table else table.join(owner.table)
            listing = select(owner.label("owner"), *keys).select_from(owned).where(column.is_not(None))
            for person, *key in self.connection.execute(listing).all():
                row = [part == value for part, value in zip(keys, key, strict=True)]
                data = old.open(self.connection.execute(select(column).where(*row)).scalar_one(), person)
                self.connection.execute(update(table).where(*row).values({column: new.seal(data, person)}))
        self.connection.execute(update(state).values(key_check=new.check))

    @cached_property
    def _revision(self) -> int:
        self.connection.execute(update(state).values(revision=state.c.revision + 1))
        return self.revision()

    def _sealed(self, data: bytes | None, person: str) -> bytes | None:
        return None if data is None else self.cipher.seal(data, person)

    def _erase_details(self, person: str) -> None:
        renames = (one.detail for one in self.changes(person) if one.action == "renamed" and one.detail)
        former = (detail.removeprefix(_RENAMED) for detail in renames)
        self.erased_names |= {self.members([person])[0].name, *(n for n in former if not self.member(n))}
        self.connection.execute(update(changes).where(changes.c.speaker == person).values(detail=None))

    def _drop_profiles(self, person: str) -> None:
        self.connection.execute(delete(profiles).where(profiles.c.speaker == person))

    def _insert_derived(self, person: str, recording: int, derived: Sequence[Derived]) -> None:
        rows = [
            {
                "model": d.model,
                "band": d.band,
                "seconds": d.seconds,
                "vector": self.cipher.seal(d.vector, person),
            }
            for d in derived
        ]
        if rows:
            self.connection.execute(insert(statistics).values(recording=recording), rows)


def _consent_columns(consent: Consent | None) -> dict[str, object]:
    return {f"consent_{name}": consent and getattr(consent, name) for name in ("at", "method", "by")}
