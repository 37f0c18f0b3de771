"""Keeps the enrolled people's voiceprints in step with the store."""

import logging
import zlib
from collections.abc import Mapping, Sequence
from contextlib import suppress

import msgpack
import numpy as np

from streamid import __version__
from streamid.audio.clips import Clip
from streamid.audio.formats import AudioFormat
from streamid.engine.pipeline import Pipeline
from streamid.engine.stream import Stream
from streamid.errors import AudioError, StoreError
from streamid.frontend.bands import Band
from streamid.progress import Tracker, untracked
from streamid.scoring.statistics import Statistics
from streamid.scoring.voiceprint import Voiceprint, voiceprints
from streamid.store.store import Derived, Entry, Recording, Store
from streamid.tasks.task import Listen

_log = logging.getLogger(__name__)

_PEOPLE_A_BATCH = 256


class Roster:
    def __init__(self, pipeline: Pipeline, store: Store) -> None:
        self._pipeline, self._store = pipeline, store
        self._ensemble = pipeline.ensemble
        self._keys = [model.statistics_key for model in self._ensemble.models]
        self._models = " ".join([*self._keys, self._ensemble.calibration_name])
        self._prints: dict[tuple[int, ...], Voiceprint] = {}

    def people(self, track: Tracker) -> dict[str, Voiceprint]:
        """Everyone who can be compared under these models. Only changed people are loaded."""
        entries = self._store.entries()
        ids = {name: tuple(entry.id for entry in own) for name, own in entries.items()}
        changed = [name for name in entries if ids[name] not in self._prints]
        prints = {key: self._prints[key] for key in ids.values() if key in self._prints}
        for start in range(0, len(changed), _PEOPLE_A_BATCH):
            names = changed[start : start + _PEOPLE_A_BATCH]
            loaded = self._voiceprints({name: entries[name] for name in names}, track)
            prints.update((ids[name], voiceprint) for name, voiceprint in loaded.items())
        if missing := sum(not prints[ids[name]].bands for name in changed):
            _log.warning(
                "left out: %d people with no profile for this model and no kept speech; replace them",
                missing,
            )
        self._prints = prints
        return {name: prints[key] for name, key in sorted(ids.items()) if prints[key].bands}

    def save_profile(self, name: str) -> None:
        """After a change to this person, so that no other program has to make their profile."""
        with suppress(StoreError):
            self._voiceprints(self._store.entries(name), untracked)

    def voices(self, people: Sequence[Sequence[Entry]], track: Tracker) -> list[Statistics]:
        """Each person's summed statistics. What these models lack is rebuilt from kept speech."""
        stored = self._store.derived([entry.id for own in people for entry in own], self._keys)
        found = {recording: self._joined(derived) for recording, derived in stored.items()}
        if lacking := [recording for recording, statistics in found.items() if not statistics.seconds]:
            for recording in track(lacking, "Building profiles", len(lacking)):
                found[recording] = self._rebuild(recording)
        return [Statistics.total(found[entry.id] for entry in own) for own in people]

    def listen(self, clip: Clip, task: Listen | None = None) -> Statistics:
        Stream(self._pipeline, task := task or Listen(), AudioFormat(clip.rate)).play([clip.samples])
        return task.statistics

    def recording(self, clip: Clip, voice: Statistics, *, keep_audio: bool) -> Recording:
        flac = clip.to_flac() if keep_audio else None
        return Recording(clip.digest, voice.seconds, voice.band.value, flac, self.split(voice))

    def split(self, statistics: Statistics) -> tuple[Derived, ...]:
        """By model, so that another combination of them can use it."""
        return tuple(
            Derived(key, band.value, statistics.band_seconds[band], vector[span].astype("<f4").tobytes())
            for band, vector in statistics.vectors.items()
            for key, span in zip(self._keys, self._ensemble.spans[band], strict=True)
        )

    def _voiceprints(self, people: Mapping[str, list[Entry]], track: Tracker) -> dict[str, Voiceprint]:
        """From the store's cache, or else made and saved there."""
        saved = self._store.profiles([own[-1].id for own in people.values()], self._models)
        prints = {name: found for name, own in people.items() if (found := _decoded(saved.get(own[-1].id)))}
        lacking = [name for name in people if name not in prints]
        voices = self.voices([people[name] for name in lacking], track) if lacking else []
        made = dict(zip(lacking, voiceprints(self._ensemble, voices), strict=True))
        if worth_saving := {name: (people[name], _encoded(one)) for name, one in made.items() if one.bands}:
            with suppress(StoreError):  # a read-only store still serves
                self._store.save_profiles(worth_saving, self._models)
        return prints | made

    def _joined(self, derived: Sequence[Derived]) -> Statistics:
        """Empty unless every model's part is there and sound."""
        statistics = Statistics()
        for band in Band:
            parts = {part.model: part for part in derived if part.band == band}
            if not parts:
                continue
            vectors = [parts[key].vector if key in parts else b"" for key in self._keys]
            if [len(v) for v in vectors] != [4 * (s.stop - s.start) for s in self._ensemble.spans[band]]:
                return Statistics()
            statistics.vectors[band] = np.frombuffer(b"".join(vectors), "<f4").copy()
            if not np.isfinite(statistics.vectors[band]).all():
                return Statistics()
            statistics.band_seconds[band] = parts[self._keys[0]].seconds
        statistics.seconds = max(statistics.band_seconds.values(), default=0.0)
        return statistics

    def _rebuild(self, recording: int) -> Statistics:
        if (flac := self._store.flac(recording)) is None:
            return Statistics()
        try:
            statistics = self.listen(Clip.from_flac(flac))
        except AudioError as error:
            _log.warning("recording %d in the store is left out: %s", recording, error)
            return Statistics()
        try:
            self._store.cache(recording, self.split(statistics))
        except StoreError as error:  # a read-only store still serves
            _log.info("a rebuilt profile was not saved: %s", error)
        return statistics


def _encoded(voiceprint: Voiceprint) -> bytes:
    body: bytes = msgpack.packb({band.value: own for band, own in voiceprint.bands.items()})
    return _seal(body) + body


def _decoded(data: bytes | None) -> Voiceprint | None:
    """None for one that is damaged, or from another release, whose maths may differ."""
    if data is None or data[:4] != _seal(body := memoryview(data)[4:]):
        return None
    return Voiceprint({Band(band): own for band, own in msgpack.unpackb(body, use_list=False).items()})


def _seal(body: bytes | memoryview) -> bytes:
    return zlib.crc32(body, zlib.crc32(__version__.encode())).to_bytes(4)
