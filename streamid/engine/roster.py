"""Keeps a gallery in step with the store.

Taking people out is quick, and making their profiles can take minutes. So `follow` does the first at once,
and leaves the second to `load`, which another thread may run.
"""

import logging
import os
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import islice
from typing import NamedTuple

from streamid.engine.voices import Voices
from streamid.errors import StoreError
from streamid.progress import Tracker
from streamid.scoring.gallery import Gallery
from streamid.scoring.voiceprint import Voiceprint, voiceprints
from streamid.store.database import Database
from streamid.store.reading import Member
from streamid.store.records import Entry

_log = logging.getLogger(__name__)

_BUILT_AT_ONCE = 16


class _Loaded(NamedTuple):
    entries: list[Entry]
    voiceprint: Voiceprint


class Roster:
    """People are known by their ids here, and by their names in the gallery."""

    def __init__(
        self, voices: Voices, database: Database, nobody: Gallery | None, is_listed: Callable[[Member], bool]
    ) -> None:
        self._voices, self._database, self._is_listed = voices, database, is_listed
        self._models = " ".join([*voices.keys, voices.ensemble.calibration_name])
        self.gallery = nobody
        """None for a model without a calibration."""
        self.revision = -1
        self.by_name: dict[str, Member] = {}
        self._members: dict[str, Member] = {}
        self._watchlist: set[str] = set()
        self._loaded: dict[str, _Loaded] = {}
        self._to_read: dict[str, list[Entry]] = {}
        self._to_build: dict[str, list[Entry]] = {}
        self._left_out = 0
        self._following, self._loading, self._lock = threading.Lock(), threading.Lock(), threading.Lock()
        self.waiting = 0
        """How many people have a change that `load` has yet to bring in. Reading it never blocks."""

    @contextmanager
    def _changing(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            finally:
                self.waiting = len(self._to_read) + len(self._to_build)

    def refresh(self, track: Tracker) -> None:
        """Follow, and load everyone."""
        self.follow()
        while self.waiting:
            self.load()
            self.follow()
            steps = -(-self.waiting // _BUILT_AT_ONCE)
            for _ in track(range(steps), "Building profiles", steps):
                self.load(threads=os.process_cpu_count())
                self.follow()

    def follow(self) -> None:
        """Apply removals, names and states. Cheap when nothing has changed."""
        with self._following:
            with self._database.reading() as tables:
                if (revision := tables.revision()) == self.revision:
                    return
                # A lower revision is a store that was restored from a backup.
                changed = tables.changed_since(self.revision) if 0 <= self.revision < revision else None
                members, entries = {one.id: one for one in tables.members(changed)}, tables.entries(changed)
            with self._changing():
                if changed is None:
                    self._update(set(self._members), {}, {})
                self._update(members.keys() | (changed or set()), members, entries)
                self.revision = revision

    def load(self, threads: int | None = 1) -> None:
        """One step: all the profiles that the store has saved, or else a few that must be made."""
        with self._loading:
            with self._changing():
                unread = dict(self._to_read)
                newest = dict(islice(reversed(self._to_build.items()), _BUILT_AT_ONCE))
            if unread:
                self._read(unread)
            elif newest:
                self._build(newest, threads)

    def _update(
        self, ids: set[str], members: Mapping[str, Member], entries: Mapping[str, list[Entry]]
    ) -> None:
        removed, put = [], {}
        before = {person: self._members.pop(person) for person in ids if person in self._members}
        for old in before.values():
            self._watchlist.discard(old.name)
        for person in ids:
            own, loaded = entries.get(person, []), self._loaded.get(person)
            if member := members.get(person):
                self._members[person] = self.by_name[member.name] = member
                if self._is_listed(member):
                    self._watchlist.add(member.name)
            # A profile that only lacks some speech serves until the next is ready.
            if loaded and any(entry not in own and not entry.adapted for entry in loaded.entries):
                removed.append(before[person].name)
                del self._loaded[person]
            elif loaded and member and member.name != before[person].name:
                removed.append(before[person].name)
                put[member.name] = loaded.voiceprint
            self._to_read.pop(person, None)
            self._to_build.pop(person, None)
            if own and self.gallery and not (loaded and loaded.entries == own):
                self._to_read[person] = own
        for old in before.values():  # last, since other threads read `by_name` meanwhile
            if self.by_name[old.name] is old:
                del self.by_name[old.name]
        self._publish(put, removed)

    def _read(self, people: Mapping[str, list[Entry]]) -> None:
        with self._database.reading() as tables:
            saved, current = tables.profiles(people.keys(), self._models), tables.entries(people.keys())
        prints = {
            person: voiceprint
            for person, own in people.items()
            if current[person] == own and (voiceprint := Voiceprint.from_bytes(saved.pop(person, None)))
        }
        with self._changing():
            unchanged = [person for person, own in people.items() if self._to_read.get(person) is own]
            self._to_build |= {person: self._to_read.pop(person) for person in unchanged}
            self._take(people, prints)

    def _build(self, people: Mapping[str, list[Entry]], threads: int | None) -> None:
        voices = self._voices.stored(list(people.values()), threads=threads)
        prints = dict(zip(people, voiceprints(self._voices.ensemble, voices), strict=True))
        with self._changing():
            self._take(people, prints)
        if usable := {person: one for person, one in prints.items() if one.bands}:
            with suppress(StoreError), self._database.writing() as tables:  # a read-only store still serves
                current = tables.entries(usable.keys())
                fresh = {p: one.to_bytes() for p, one in usable.items() if current[p] == people[p]}
                tables.save_profiles(fresh, self._models)
        self._left_out += len(prints) - len(usable)
        if self._left_out and not self.waiting:
            _log.warning(
                "left out: %d people with no profile for this model and no kept speech; replace them",
                self._left_out,
            )
            self._left_out = 0

    def _take(self, people: Mapping[str, list[Entry]], prints: Mapping[str, Voiceprint]) -> None:
        """Except for those who changed while their profiles were being made."""
        put = {}
        for person, voiceprint in prints.items():
            if self._to_build.get(person) is people[person]:
                del self._to_build[person]
                if voiceprint.bands:
                    self._loaded[person] = _Loaded(people[person], voiceprint)
                    put[self._members[person].name] = voiceprint
        if put:
            self._publish(put, ())

    def _publish(self, put: Mapping[str, Voiceprint], removed: Iterable[str]) -> None:
        if self.gallery is not None:
            self.gallery = self.gallery.changed(dict(sorted(put.items())), removed, self._watchlist)
