"""One preset or model under test. It has no store: people are enrolled in memory."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from streamid.audio.formats import AudioFormat
from streamid.config import Config
from streamid.engine.loading import load_calibration, load_pipeline
from streamid.engine.stream import Stream
from streamid.engine.warmup import warm_up
from streamid.errors import ConfigError
from streamid.evaluation.reading import Excerpt
from streamid.frontend.bands import Band
from streamid.scoring.gallery import Gallery
from streamid.scoring.statistics import Statistics
from streamid.tasks.enroll import Record
from streamid.tasks.events import Event
from streamid.tasks.task import Listen, Task


class Stopwatch:
    """Audio against processor time, which other programs on the machine disturb least."""

    def __init__(self) -> None:
        self.audio_seconds = 0.0
        self._spent = 0.0

    @contextmanager
    def running(self, audio: Excerpt | None = None) -> Iterator[None]:
        """`audio` is played meanwhile, for the first time. Its decoding does not count."""
        start = time.process_time()
        yield
        self._spent += time.process_time() - start
        if audio:
            self._spent -= audio.decoding_seconds
            self.audio_seconds += audio.seconds

    @property
    def speed(self) -> float | None:
        """Times real time, on one core; None if the clock is too coarse to tell."""
        return self.audio_seconds / self._spent if self._spent else None


class System:
    def __init__(self, name: str, config: Config) -> None:
        self.name, self._config = name, config
        self._pipeline = load_pipeline(config.recognition)
        calibration = load_calibration(config.recognition, self._pipeline.ensemble)
        if calibration is None:
            raise ConfigError(f"{name}: has no calibration, so it gives no scores; run `streamid calibrate`")
        self.nobody = Gallery(self._pipeline.ensemble, calibration, {})
        rate = config.decisions.false_accept_rate
        self.thresholds = {
            band.value: calibration.of(band).threshold(rate, single_look=True) for band in Band
        }
        warm_up(self._pipeline, self.nobody, config)  # compiling must not count as slowness

    def play(self, task: Task, audio: Excerpt, gallery: Gallery | None = None) -> list[Event]:
        task.start(gallery or self.nobody, self._config)
        stream = Stream(self._pipeline, task, AudioFormat(audio.rate, "f32le"), lambda: gallery)
        return stream.play(audio)

    def enrollment_statistics(self, audio: Excerpt) -> Statistics:
        """From the speech that `streamid enroll` would keep."""
        self.play(record := Record(), audio)
        listen = Listen()
        for clip in record.clips():
            Stream(self._pipeline, listen, AudioFormat(clip.rate)).play([clip.samples])
        return listen.statistics

    def enrolled(self, parts: Iterable[Statistics]) -> Statistics:
        """One person's recordings, up to the most speech that enrolment keeps."""
        voice = Statistics()
        for part in parts:
            if voice.seconds < self._config.enrollment.max_speech_seconds:
                voice.add(part)
        return voice
