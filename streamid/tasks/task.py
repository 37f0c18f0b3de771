"""A task is what a stream is for: it hears blocks, asks for scores and gives events."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass

from streamid.audio.channels import Wiring
from streamid.audio.clips import Clip
from streamid.compute.arrays import Bools, Floats
from streamid.config import Config
from streamid.errors import ChannelsDifferError, UsageError
from streamid.frontend.bands import Band
from streamid.models.following import Continuity
from streamid.models.protocol import Pace
from streamid.scoring.gallery import Gallery, Scores
from streamid.scoring.statistics import Statistics
from streamid.tasks.events import Event

REST_SECONDS = 0.9
"""Of speech: the longest that the built-in models' statistics are withheld."""

type Steps = Generator[list[Statistics], list[Scores], list[Event]]
"""Yield statistics to get the scores of each, batched with all other streams'; return events."""


@dataclass(slots=True)
class Block:
    """240 ms of one stream; the last may be shorter.

    Statistics that were held back can also come in a block of no length.
    """

    start: float
    end: float
    speech: Bools
    """For each 10 ms."""
    speech_seconds: float
    statistics: Statistics
    """Of this block's speech. Add it to a sum, do not keep it.

    Empty while they are `withheld`; a later block's then also stand for some of that speech.
    """
    samples: Floats
    waveform: Floats
    """As `samples` in `Blocks`."""
    rate: int
    spectra: Floats
    """As in `Blocks`."""
    wiring: Wiring = "one"
    continuity: int = Continuity.NEW
    gallery: Gallery | None = None
    """Who can be recognised now."""
    withheld: bool = False
    """Whether the models are resting, so that the latest speech has yet to reach the task."""
    after_gap: bool = False
    """Whether the statistics end a rest in which some speech went unheard."""
    after_pause: bool = False
    """Whether its speech ends a long pause, and so may be someone else's. Only while rolling."""

    def require_one_person(self) -> None:
        if self.wiring == "differ":
            raise ChannelsDifferError


class Task(ABC):
    """Holds one stream's state, so each stream needs a task of its own."""

    bands: tuple[Band, ...] | None = None
    """The bands to gather statistics in, where the signal has them. None: as the gallery needs."""
    pace = Pace.ROLLING
    may_rest = True
    """If not, only a pretrained model needs its voice to be followed."""
    done = False
    """Once true, the rest of the stream is not analysed."""
    result: Event | None = None
    """The outcome so far, which the end of a websocket stream repeats."""
    config: Config
    since: int | None = None
    """The store's revision when the stream opened."""

    def start(self, gallery: Gallery | None, config: Config) -> None:
        """Refuse here what cannot work. There is no gallery if the task is not `scored`."""
        if hasattr(self, "config"):
            raise UsageError("this task belongs to another stream; make a new one for each")
        self.config = config

    @property
    def scored(self) -> bool:
        """Whether it compares voices, and so needs a calibration."""
        return self.bands is None

    @property
    def is_settled(self) -> bool:
        """Whether more of the same voice would change nothing, so that the models may rest."""
        return False

    @property
    def patience(self) -> float:
        """The seconds of one steady voice that may wait, to be scored together."""
        return REST_SECONDS if self.is_settled else 0.0

    def wants_verdict(self, time: float) -> bool:
        """Whether it is about to decide on the speech up to this time, which a rest must not keep from it."""
        return False

    def prepare(self, blocks: Sequence[Block]) -> None:  # noqa: B027
        """The blocks that `hear` gets next, for work that is faster on many at once. Not while rolling."""

    @abstractmethod
    def hear(self, block: Block) -> Steps: ...

    def attend(self, time: float) -> Steps:
        """Act on requests from outside the stream. `LiveStream.wake` asks for this call."""
        yield from ()
        return []

    def finish(self, time: float) -> Steps:
        """The stream ended at this time."""
        yield from ()
        return []

    def close(self) -> None:  # noqa: B027
        """The stream is over, however it ended, and nothing else will be called."""

    def parts(self) -> Iterator[Task]:
        """This task, and those that it wraps."""
        yield self

    def accepted_speech(self) -> tuple[str, list[Clip]] | None:
        """With adaptation on, the name that this stream was accepted as, and some of its speech."""
        return None


class Listen(Task):
    """Sums a stream's statistics in every band that it has, and reports nothing."""

    bands = tuple(Band)
    pace = Pace.WHOLE

    def __init__(self) -> None:
        self.statistics = Statistics()

    def hear(self, block: Block) -> Steps:
        self.statistics.add(block.statistics)
        yield from ()
        return []


class ListenInPieces(Listen):
    """Also keeps the statistics of each stretch of so much speech."""

    def __init__(self, seconds: float) -> None:
        super().__init__()
        self._seconds, self._piece = seconds, Statistics()
        self.pieces: list[Statistics] = []

    def hear(self, block: Block) -> Steps:
        self._piece.add(block.statistics)
        if self._piece.seconds >= self._seconds:
            self.pieces.append(self._piece)
            self._piece = Statistics()
        return super().hear(block)

    def finish(self, time: float) -> Steps:
        if self._piece.seconds >= self._seconds / 4:
            self.pieces.append(self._piece)
        return super().finish(time)


class Together(Task):
    """Several tasks on one stream, at the pace of the most demanding. The result is the last task's."""

    def __init__(self, *tasks: Task) -> None:
        self._tasks = tasks
        self.pace = max(
            (task.pace for task in tasks if task.bands != ()), key=list(Pace).index, default=self.pace
        )
        if not any(task.scored for task in tasks):
            self.bands = tuple({band: None for task in tasks for band in task.bands or ()})

    def parts(self) -> Iterator[Task]:
        yield self
        for task in self._tasks:
            yield from task.parts()

    def accepted_speech(self) -> tuple[str, list[Clip]] | None:
        return next(filter(None, (task.accepted_speech() for task in self._tasks)), None)

    @property
    def is_settled(self) -> bool:
        return all(task.done or task.is_settled for task in self._tasks)

    @property
    def patience(self) -> float:
        return min(REST_SECONDS if task.done else task.patience for task in self._tasks)

    def wants_verdict(self, time: float) -> bool:
        return any(task.wants_verdict(time) for task in self._tasks)

    def start(self, gallery: Gallery | None, config: Config) -> None:
        super().start(gallery, config)
        for task in self._tasks:
            task.start(gallery, config)

    def hear(self, block: Block) -> Steps:
        return self._each(lambda task: task.hear(block))

    def attend(self, time: float) -> Steps:
        return self._each(lambda task: task.attend(time))

    def finish(self, time: float) -> Steps:
        return self._each(lambda task: task.finish(time))

    def _each(self, step: Callable[[Task], Steps]) -> Steps:
        events = []
        for task in self._tasks:
            if not task.done:
                events += yield from step(task)
        self.done, self.result = all(task.done for task in self._tasks), self._tasks[-1].result
        return events
