"""One stream, synchronously."""

from collections.abc import Callable, Iterable
from typing import Any

from numpy.typing import NDArray

from streamid.audio.formats import AudioFormat
from streamid.engine.jobs import Job
from streamid.engine.pipeline import Pipeline
from streamid.errors import AudioError, UsageError
from streamid.frontend.framing import BLOCK_SECONDS
from streamid.scoring.gallery import Gallery
from streamid.tasks.events import Event
from streamid.tasks.task import Task

type Chunk = bytes | bytearray | memoryview | NDArray[Any]
"""Bytes in the stream's format, of any length, or an array of its sample type."""

BATCH_BLOCKS = 64
"""More blocks than this in one pass fall out of cache."""

_SAMPLE_TYPES = {"s16le": "int16", "f32le": "float32", "mulaw": "uint8", "alaw": "uint8"}


class Intake:
    """A stream's bytes that wait for the pipeline. Receiving a chunk costs one append."""

    def __init__(self, pipeline: Pipeline, task: Task, audio_format: AudioFormat) -> None:
        self.track = pipeline.new_track(task, audio_format)
        self.waiting = bytearray()
        self.ended = False
        self.woken = False
        self.bytes_wanted = self.track.framer.bytes_wanted
        self.block_bytes = int(BLOCK_SECONDS * audio_format.sample_rate) * audio_format.frame_bytes

    def append(self, chunk: Chunk) -> None:
        if self.ended:
            raise UsageError("this stream has ended")
        if isinstance(chunk, (bytes, bytearray, memoryview)):
            self.waiting += chunk
            return
        encoding = self.track.format.encoding
        if getattr(chunk, "dtype", None) != _SAMPLE_TYPES[encoding]:
            raise AudioError(f"{encoding} audio must be bytes or a {_SAMPLE_TYPES[encoding]} array")
        if chunk.shape[1:] not in ((), (channels := self.track.format.channels,)):
            raise AudioError(f"an array must have the shape (samples, {channels}), not {chunk.shape}")
        self.waiting += chunk.tobytes()

    def take(self, most_blocks: int) -> Job:
        """The next job. Call `settle` once it has run."""
        frame_bytes = self.track.format.frame_bytes
        size = min(len(self.waiting) // frame_bytes * frame_bytes, most_blocks * self.block_bytes)
        data = self.waiting[:size]
        del self.waiting[:size]
        woken, self.woken = self.woken, False
        return Job(self.track, data, last=self.ended and len(self.waiting) < frame_bytes, woken=woken)

    def settle(self) -> None:
        self.bytes_wanted = self.track.framer.bytes_wanted


class Stream:
    """Audio in, events out, with no I/O. Get one from `Recognizer.stream`; call `finish` at its end."""

    def __init__(
        self, pipeline: Pipeline, task: Task, audio_format: AudioFormat,
        gallery: Callable[[], Gallery | None] = lambda: None,
        note: Callable[[list[Event]], None] = lambda _: None,
    ) -> None:  # fmt: skip
        self._pipeline, self._gallery, self._note = pipeline, gallery, note
        self._intake = Intake(pipeline, task, audio_format)
        self._finished = False
        self.task = task

    @property
    def result(self) -> Event | None:
        """The outcome so far. Once the stream is finished it is final, whenever it came as an event."""
        return self.task.result

    @property
    def speaking(self) -> bool:
        """Whether the latest block had speech."""
        return self._intake.track.speaking

    def feed(self, chunk: Chunk) -> list[Event]:
        """The events that this audio completes."""
        self._intake.append(chunk)
        events: list[Event] = []
        while len(self._intake.waiting) >= self._intake.bytes_wanted:
            events += self._step()
        return events

    def wake(self) -> list[Event]:
        """The events of any request made of the task, without waiting for audio."""
        self._intake.woken = True
        return [] if self._finished else self._step()

    def finish(self) -> list[Event]:
        """The events that are still due, which may be none. The outcome is then in `result`."""
        self._intake.ended = True
        events: list[Event] = []
        while not self._finished:
            events += self._step()
        return events

    def play(self, chunks: Iterable[Chunk]) -> list[Event]:
        """Feed chunks until they end or the task is done, then finish."""
        events: list[Event] = []
        for chunk in chunks:
            events += self.feed(chunk)
            if self.task.done:
                break
        return events + self.finish()

    def close(self) -> None:
        """Abandon the stream. After `finish`, this does nothing."""
        if not self._finished:
            self._finished = self._intake.ended = True
            self._intake.track.close()

    def _step(self) -> list[Event]:
        job = self._intake.take(BATCH_BLOCKS)
        self._pipeline.run([job], self._gallery())
        self._intake.settle()
        if job.last or job.error is not None:
            self.close()
        if job.error is not None:
            raise job.error
        self._note(job.events)
        return job.events
