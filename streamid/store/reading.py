"""The queries, within one transaction. People are given by their ids."""

import hashlib
import itertools
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple

from sqlalchemy import Connection, case, func, select

from streamid.consent import Consent
from streamid.store.encryption import Cipher, CipherError
from streamid.store.records import Attachment, Change, Derived, Entry, Person, Recording, Speaker, State
from streamid.store.schema import attachments, changes, profiles, recordings, speakers, state, statistics

_IDS_A_QUERY = 500


class Member(NamedTuple):
    """Who a person is, and no more."""

    id: str
    name: str
    state: State


class Reader:
    def __init__(self, connection: Connection, cipher: Cipher) -> None:
        self.connection, self._opened_with = connection, cipher

    @cached_property
    def cipher(self) -> Cipher:
        """Checked in each transaction, so that a running program never writes under a former key, or none."""
        if self.connection.scalar(select(state.c.key_check)) != self._opened_with.check:
            raise CipherError("the store's key has been changed; restart with the new one")
        return self._opened_with

    def revision(self) -> int:
        return int(self.connection.execute(select(state.c.revision)).scalar_one())

    def member(self, name: str) -> Member | None:
        row = self.connection.execute(_MEMBERS.where(speakers.c.name == name)).first()
        return Member(*row) if row else None

    def members(self, ids: Collection[str] | None = None) -> list[Member]:
        queries = [_MEMBERS] if ids is None else [_MEMBERS.where(speakers.c.id.in_(s)) for s in batched(ids)]
        return [Member(*row) for query in queries for row in self.connection.execute(query)]

    def speakers(
        self, states: Collection[State], *, containing: str = "", after: str = "", limit: int | None = None
    ) -> list[Speaker]:
        """In the order of their names."""
        chosen = select(speakers).where(speakers.c.state.in_(states), speakers.c.name > after)
        if containing:
            chosen = chosen.where(speakers.c.name.icontains(containing, autoescape=True))
        return self._summed(chosen.order_by(speakers.c.name).limit(limit).subquery())

    def speaker(self, person: str) -> Speaker:
        return self._summed(select(speakers).where(speakers.c.id == person).subquery())[0]

    def unheard_since(self, time: datetime) -> list[Member]:
        last = func.coalesce(speakers.c.last_used_at, speakers.c.enrolled_at)
        return [Member(*row) for row in self.connection.execute(_MEMBERS.where(last < time))]

    def entries(self, people: Collection[str] | None = None) -> dict[str, list[Entry]]:
        """The recordings of these people, or of everyone, oldest first."""
        columns = (recordings.c[name] for name in ("speaker", *Entry.__match_args__))
        query = select(*columns).order_by(recordings.c.id)
        queries = (
            [query] if people is None else [query.where(recordings.c.speaker.in_(s)) for s in batched(people)]
        )
        found = defaultdict(list)
        for some in queries:
            for person, *entry in self.connection.execute(some):
                found[person].append(Entry(*entry))
        return found

    def derived(self, ids: Sequence[int], models: Sequence[str] | None = None) -> dict[int, list[Derived]]:
        found: dict[int, list[Derived]] = {recording: [] for recording in ids}
        query = select(recordings.c.speaker, statistics).join_from(statistics, recordings)
        query = query if models is None else query.where(statistics.c.model.in_(models))
        for some in batched(ids):
            for row in self.connection.execute(query.where(statistics.c.recording.in_(some))):
                vector = self.cipher.open(row.vector, row.speaker)
                found[row.recording].append(Derived(row.model, row.band, row.seconds, vector))
        return found

    def flac(self, recording: int) -> bytes | None:
        query = select(recordings.c.speaker, recordings.c.flac).where(recordings.c.id == recording)
        row = self.connection.execute(query).first()
        return self._opened(row.flac, row.speaker) if row else None

    def profiles(self, people: Collection[str], models: str) -> dict[str, bytes]:
        query = select(profiles.c.speaker, profiles.c.data).where(profiles.c.models == models)
        cipher, found = self.cipher, {}
        for some in batched(people):
            for person, data in self.connection.execute(query.where(profiles.c.speaker.in_(some))):
                with suppress(CipherError):  # it is only a cache
                    found[person] = cipher.open(data, person)
        return found

    def attachments(self, person: str) -> dict[str, Attachment]:
        rows = self.connection.execute(select(attachments).where(attachments.c.speaker == person))
        return {row.kind: Attachment(self._opened(row.data, person), row.changed_at) for row in rows}

    def person(self, person: str) -> Person:
        one, entries = self.speaker(person), self.entries([person])[person]
        derived = self.derived([entry.id for entry in entries])
        own = [
            Recording(
                e.digest, e.speech_seconds, "wide" if e.band == "wide" else "narrow", self.flac(e.id),
                tuple(derived[e.id]), e.adapted, e.source, e.added_at,
            )
            for e in entries
        ]  # fmt: skip
        attached = self.attachments(person)
        return Person(
            one.name, own, attached, one.id, one.state, one.enrolled_at, one.last_used_at, one.consent
        )

    def changes(
        self, person: str | None, *, before: int | None = None, limit: int | None = None
    ) -> list[Change]:
        """Newest first."""
        columns = (speakers.c.name if name == "name" else changes.c[name] for name in Change.__match_args__)
        query = select(*columns).outerjoin_from(changes, speakers, changes.c.speaker == speakers.c.id)
        query = query if person is None else query.where(changes.c.speaker == person)
        query = query if before is None else query.where(changes.c.id < before)
        return [
            Change(*row) for row in self.connection.execute(query.order_by(changes.c.id.desc()).limit(limit))
        ]

    def changed_since(self, revision: int) -> set[str]:
        return set(self.connection.scalars(select(changes.c.speaker).where(changes.c.revision > revision)))

    def was_vacated(self, name: str, since: int) -> bool:
        """Whether this name's person was erased or renamed after that revision."""
        query = select(changes.c.id).where(changes.c.revision > since, changes.c.vacated == short_hash(name))
        return self.connection.execute(query).first() is not None

    def _opened(self, sealed: bytes | None, person: str) -> bytes | None:
        return None if sealed is None else self.cipher.open(sealed, person)

    def _summed(self, people: Any) -> list[Speaker]:
        own = recordings.c
        query = select(
            people,
            func.coalesce(func.sum(own.speech_seconds), 0.0).label("seconds"),
            func.count(own.id).label("recordings"),
            func.max(own.band).label("band"),
            func.count(func.length(own.flac)).label("kept"),
            func.sum(case((own.adapted, own.speech_seconds), else_=0.0)).label("adapted"),
        ).outerjoin_from(people, recordings, own.speaker == people.c.id)
        return list(map(_speaker, self.connection.execute(query.group_by(*people.c).order_by(people.c.name))))


_MEMBERS = select(speakers.c.id, speakers.c.name, speakers.c.state)


def batched[Item](items: Iterable[Item]) -> Iterator[tuple[Item, ...]]:
    return itertools.batched(items, _IDS_A_QUERY, strict=False)


def short_hash(name: str) -> int:
    return int.from_bytes(hashlib.sha256(name.encode()).digest()[:2])


def _speaker(row: Any) -> Speaker:
    consent = Consent(row.consent_method, row.consent_by, row.consent_at) if row.consent_at else None
    return Speaker(
        row.name, round(row.seconds, 2), row.recordings, row.band, 0 < row.kept == row.recordings,
        round(row.adapted, 2), row.id, row.state, row.enrolled_at, row.last_used_at, consent,
    )  # fmt: skip
