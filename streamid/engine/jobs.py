"""A stream's state, and one turn of its work, which pauses at questions that are answered in batches."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, field
from typing import Any

from streamid.audio.formats import AudioFormat
from streamid.compute.arrays import Floats
from streamid.engine.attention import Attention, ToEmbed
from streamid.frontend.analysis import FrontEnd
from streamid.frontend.bands import Band
from streamid.frontend.framing import Framer
from streamid.frontend.mixing import LiveMixer
from streamid.scoring.gallery import Gallery
from streamid.scoring.statistics import Statistics
from streamid.tasks.events import Event
from streamid.tasks.task import Task

type Question = list[Statistics] | ToEmbed
type JobSteps = Generator[Question, Any]


class Track:
    """Everything that one stream remembers."""

    def __init__(
        self, task: Task, audio_format: AudioFormat, front_end: FrontEnd, attention: Attention
    ) -> None:
        self.task = task
        self.format = audio_format
        rate, channels = audio_format.sample_rate, audio_format.heard_channels
        self.framer = Framer(audio_format, LiveMixer(front_end, rate, channels) if channels > 1 else None)
        self.front_end_state = front_end.new_state()
        self.model_states: dict[Band, list[Any]] = {}
        self.follower_states: dict[Band, Floats] = {}
        self.attention = attention
        self.blocks_heard = 0
        self.speaking = False

    def close(self) -> None:
        """Let go now of what a cycle could keep: a resampler that is left at exit is reported as a leak."""
        self.framer.close()
        self.model_states.clear()
        for part in self.task.parts():
            part.close()

    @property
    def seconds(self) -> float:
        return round(self.framer.samples_in / self.format.sample_rate, 3)


@dataclass(slots=True)
class Job:
    """Some whole frames of one stream's bytes, and what came of them."""

    track: Track
    data: bytes | bytearray
    last: bool
    woken: bool = False
    events: list[Event] = field(default_factory=list)
    error: Exception | None = None
    gallery: Gallery | None = None
    steps: JobSteps | None = None
    """What is left to do, until nothing is."""
    question: Question | None = None


def answer_each(jobs: Sequence[Job], batched: Callable[[list[Any]], Sequence[object]]) -> None:
    """Advance each job by one question. If the batch fails, each is asked alone."""
    try:
        answers = batched([job.question for job in jobs])
    except Exception as error:
        if len(jobs) == 1:
            jobs[0].error, jobs[0].steps, jobs[0].question = error, None, None
        else:
            for job in jobs:
                answer_each([job], batched)
        return
    for job, answer in zip(jobs, answers, strict=True):
        advance(job, answer)


def advance(job: Job, answer: object) -> None:
    assert job.steps is not None
    try:
        job.question = job.steps.send(answer)
    except StopIteration:
        job.steps = job.question = None
    except Exception as error:
        job.error, job.steps, job.question = error, None, None
