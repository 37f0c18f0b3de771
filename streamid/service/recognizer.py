"""Models, calibration and enrolled people together: where a program starts."""

import dataclasses
import logging
import os
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Self, TypeAlias

import numpy as np

from streamid.audio import files
from streamid.audio.clips import Clip
from streamid.audio.formats import AudioFormat
from streamid.config import Config, load_config
from streamid.engine.loading import load_calibration, load_pipeline
from streamid.engine.pipeline import Job
from streamid.engine.roster import Roster
from streamid.engine.stream import Stream
from streamid.engine.warmup import warm_up
from streamid.errors import AudioError, ConfigError, StoreError, UsageError
from streamid.names import normal_name
from streamid.progress import Tracker, untracked
from streamid.scoring.gallery import Gallery
from streamid.service.adaptation import Adaptation
from streamid.service.enrollment import Registrar
from streamid.store.exchange import import_speakers
from streamid.store.store import Store
from streamid.tasks.enroll import Enroll, Record
from streamid.tasks.events import Enrollment, Event, Identity, Verification
from streamid.tasks.identify import IdentifyWhole
from streamid.tasks.task import Task
from streamid.tasks.verify import Verify

_log = logging.getLogger(__name__)

FilePath: TypeAlias = str | os.PathLike[str]


class Recognizer:
    """Safe to share between threads. Use `stream` for live audio, or an `Engine` for many streams.

    `store` is a path or URL, created when absent. `config` is a preset, a TOML file or a `Config`.
    """

    def __init__(
        self, store: str | Path | None = None, config: Config | str | Path = "default", *,
        track: Tracker = untracked,
    ) -> None:  # fmt: skip
        self.config = config if isinstance(config, Config) else load_config(config)
        self.pipeline = load_pipeline(self.config.recognition)
        self._calibration = load_calibration(self.config.recognition, self.pipeline.ensemble)
        self.store = Store(store)
        self._track = track
        self._roster = Roster(self.pipeline, self.store)
        self._registrar = Registrar(self.store, self._roster, self.config.enrollment)
        self._adaptation = Adaptation(self.store, self._roster, self.config)
        self._nobody = Gallery(self.pipeline.ensemble, self._calibration, {}) if self._calibration else None
        self.gallery = self._nobody
        """As of the last `refresh`. None for a model without a calibration."""
        self._revision = -1
        self._refreshing = threading.Lock()

    def close(self) -> None:
        self.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def enroll(
        self,
        name: str,
        audio: FilePath | Iterable[FilePath | Clip],
        *,
        replace: bool = False,
        time: float = 0.0,
    ) -> Enrollment:
        """Add the speech of these files to a name. The same audio counts once."""
        sources = [audio] if isinstance(audio, (str, os.PathLike)) else audio
        clips = chain.from_iterable([s] if isinstance(s, Clip) else self.speech_in(s) for s in sources)
        enrollment = self._registrar.enroll(
            normal_name(name), clips, self._nobody, replace=replace, time=time
        )
        if self._calibration:
            self._roster.save_profile(enrollment.name)
        return enrollment

    def identify(self, path: FilePath, *, candidates: Iterable[str] | None = None, top: int = 5) -> Identity:
        """Who speaks in this file, from all of its speech."""
        (identity,) = self.play(path, IdentifyWhole(candidates, top=top))
        assert isinstance(identity, Identity)
        return identity

    def verify(self, claim: str, path: FilePath, *, outside: float | None = None) -> Verification:
        """Stream a file until the claim is decided."""
        *_, verification = self.play(path, task := Verify(claim, outside=outside))
        self.adapt(task)
        assert isinstance(verification, Verification)
        return verification

    def adapt(self, task: Task) -> None:
        """With adaptation on, learn from a stream that has ended. `verify` and an `Engine` do this."""
        if not (accepted := task.accepted_speech()) or self._nobody is None:
            return
        name, clips = accepted
        try:
            if any(self._adaptation.offer(name, clip, self._nobody) for clip in clips):
                self._roster.save_profile(name)
        except StoreError as error:  # the decision stands
            _log.warning("a profile was not adapted: %s", error)

    def import_speakers(self, path: FilePath, *, replace: bool = False) -> int:
        """Add everyone in an export, or nobody; gives how many."""
        count = import_speakers(
            self.store, Path(path), replace=replace, prepare=self._registrar.as_configured, track=self._track
        )
        with suppress(StoreError):
            self.refresh()  # saves their profiles, so that a server starts quickly
        return count

    def speech_in(self, path: FilePath) -> list[Clip]:
        """What enrolment would keep of a file."""
        for _ in self.play(path, task := Record()):
            pass
        return [dataclasses.replace(clip, source=str(path)) for clip in task.clips()]

    def play(self, path: FilePath, task: Task) -> Iterator[Event]:
        """Exactly the events that a live stream of this file gets."""
        pieces = files.decode(Path(path))
        samples, rate = next(pieces)
        with AudioError.about(path):
            stream = self.stream(task, AudioFormat(rate, "f32le"))
        for piece, _ in chain([(samples, rate)], pieces):
            with AudioError.about(path):
                events = stream.feed(np.ascontiguousarray(piece))
            yield from events
            if task.done:
                break
        with AudioError.about(path):
            yield from stream.finish()

    def stream(self, task: Task, audio_format: AudioFormat | None = None) -> Stream:
        """A stream that knows everyone enrolled so far, and those whom a later `refresh` finds."""
        if isinstance(task, Enroll):
            raise UsageError("a Stream does no I/O, so it cannot enrol; use an Engine, or Recognizer.enroll")
        if task.scored:
            self.refresh()
        self.start(task)
        return Stream(self.pipeline, task, audio_format or AudioFormat(), lambda: self.gallery)

    def refresh(self) -> None:
        """Take in what any process has enrolled, renamed or removed. Cheap when nothing has changed."""
        with self._refreshing:
            if self._calibration and (revision := self.store.revision()) != self._revision:
                people = self._roster.people(self._track)
                self.gallery = Gallery(self.pipeline.ensemble, self._calibration, people)
                self._revision = revision

    def start(self, task: Task) -> None:
        if task.scored and self.gallery is None:
            raise ConfigError(
                "this model has no calibration, so it cannot name or accept anyone; run `streamid calibrate`"
            )
        task.start(self.gallery, self.config)

    def run(self, jobs: Sequence[Job]) -> None:
        self.pipeline.run(jobs, self.gallery)

    def warm_up(self) -> None:
        """Load the people and compile every kernel, so that the first stream does not wait."""
        self.refresh()
        warm_up(self.pipeline, self._nobody, self.config)
