"""The sufficient statistics of enrolled speech: made from clips, read from the store, or rebuilt."""

import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from streamid.audio.clips import Clip
from streamid.audio.formats import AudioFormat
from streamid.engine.pipeline import Pipeline
from streamid.engine.stream import Stream
from streamid.errors import AudioError, StoreError
from streamid.frontend.bands import Band
from streamid.scoring.statistics import Statistics
from streamid.store.database import Database
from streamid.store.records import Derived, Entry, Recording
from streamid.tasks.task import Listen

_log = logging.getLogger(__name__)


class Voices:
    def __init__(self, pipeline: Pipeline, database: Database) -> None:
        self._pipeline, self._database = pipeline, database
        self.ensemble = pipeline.ensemble
        self.keys = [model.statistics_key for model in self.ensemble.listeners]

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
            for key, span in zip(self.keys, self.ensemble.spans[band], strict=True)
        )

    def stored(self, people: Sequence[Sequence[Entry]], *, threads: int | None = 1) -> list[Statistics]:
        """Each person's sum. What these models lack is rebuilt from kept speech."""
        ids = [entry.id for own in people for entry in own]
        with self._database.reading() as tables:
            found = {
                recording: self._joined(own) for recording, own in tables.derived(ids, self.keys).items()
            }
        if lacking := [recording for recording, own in found.items() if not own.seconds]:
            found |= self._rebuilt(lacking, threads)
        return [Statistics.total(found[entry.id] for entry in own) for own in people]

    def _joined(self, derived: Sequence[Derived]) -> Statistics:
        """Empty unless every model's part is there and sound."""
        statistics = Statistics()
        for band in Band:
            parts = {part.model: part for part in derived if part.band == band}
            if not parts:
                continue
            vectors = [parts[key].vector if key in parts else b"" for key in self.keys]
            sizes = [4 * (span.stop - span.start) for span in self.ensemble.spans[band]]
            if len(self.keys) > len(self.ensemble.models):  # a person can do without the witness's part
                vectors[-1] = vectors[-1] or bytes(sizes[-1])
            if [len(v) for v in vectors] != sizes:
                return Statistics()
            statistics.vectors[band] = np.frombuffer(b"".join(vectors), "<f4").copy()
            if not np.isfinite(statistics.vectors[band]).all():
                return Statistics()
            statistics.band_seconds[band] = parts[self.keys[0]].seconds
        statistics.seconds = max(statistics.band_seconds.values(), default=0.0)
        return statistics

    def _rebuilt(self, recordings: list[int], threads: int | None) -> dict[int, Statistics]:
        with self._database.reading() as reader:
            kept = {recording: flac for recording in recordings if (flac := reader.flac(recording))}
        with ThreadPoolExecutor(threads) as pool:
            heard = dict(zip(kept, pool.map(self._listen_again, kept.items()), strict=True))
        try:
            if sound := {recording: own for recording, own in heard.items() if own.seconds}:
                with self._database.writing() as writer:
                    for recording, statistics in sound.items():
                        writer.save_derived(recording, self.split(statistics))
        except StoreError as error:  # a read-only store still serves
            _log.info("rebuilt profiles were not saved: %s", error)
        return heard

    def _listen_again(self, kept: tuple[int, bytes]) -> Statistics:
        recording, flac = kept
        try:
            return self.listen(Clip.from_flac(flac))
        except AudioError as error:
            _log.warning("recording %d in the store is left out: %s", recording, error)
            return Statistics()
