"""When a stream's models work, and when they rest.

While a task is settled and the follower hears the same voice, blocks reach the task without statistics, and
its verdict stands. Nothing here depends on the clock or on other streams, so chunking changes nothing.
"""

from collections import deque
from collections.abc import Generator, Sequence
from typing import NamedTuple

from streamid.compute.arrays import Floats
from streamid.frontend.bands import Band
from streamid.frontend.spectra import FRAME_RATE
from streamid.models.following import Continuity
from streamid.models.pretrained.listener import Listener, Speech
from streamid.models.pretrained.model import PretrainedModel
from streamid.models.pretrained.pacing import EARLY_LOOK_BLOCKS, STRETCH_BLOCKS
from streamid.scoring.statistics import Statistics
from streamid.tasks.task import Block, Task

_REST_SECONDS = 0.9  # of speech
_PRETRAINED_REST_SECONDS = 20.0  # then a spot check, for a lookalike whom the follower has missed


class ToEmbed(NamedTuple):
    """For the pretrained model, which answers with a row for each."""

    stretches: list[tuple[Floats, Band]]


type Work = Generator[ToEmbed, Sequence[Floats]]


class Attention:
    """For one stream of the embedded models. They hear everything, so a rest only puts off the scoring."""

    def __init__(self, task: Task) -> None:
        self._task = task
        self._put_off = Statistics()

    def prepare(self, blocks: Sequence[Block]) -> Work:
        """Complete the statistics of a task that never rests."""
        yield from ()

    def direct(self, block: Block, *, wanted: bool) -> Work:
        """Give the block what its task should hear. `wanted`: a verdict is due on all the speech so far."""
        yield from ()
        heard = block.statistics
        rests = block.continuity == Continuity.STEADY and not wanted and self._task.is_settled
        if rests and self._put_off.seconds + heard.seconds < _REST_SECONDS:
            self._put_off.add(heard)
            block.statistics = Statistics()
        elif self._put_off.seconds:
            self._put_off.add(heard)
            block.statistics, self._put_off = self._put_off, Statistics()


class PretrainedAttention(Attention):
    """The pretrained model never hears most of the speech of a rest."""

    def __init__(self, task: Task, model: PretrainedModel) -> None:
        super().__init__(task)
        self._filterbank = model.embedder.filterbank
        self._size = model.statistics_size(Band.WIDE)
        self._listeners: dict[Band, Listener] = {}
        self._rested: deque[tuple[Speech | None, Statistics]] = deque(maxlen=STRETCH_BLOCKS)
        self._rested_seconds = 0.0

    def prepare(self, blocks: Sequence[Block]) -> Work:
        yield from self._listen([(_speech(block), block.statistics) for block in blocks])

    def direct(self, block: Block, *, wanted: bool) -> Work:
        rested, followed = self._rested, block.continuity >= Continuity.WAVERING
        settled = followed and not wanted and self._task.is_settled
        if not (rested or settled):
            yield from self.prepare([block])
            return
        if block.speech_seconds:
            rested.append((_speech(block), Statistics.total([block.statistics])))
            self._rested_seconds += block.speech_seconds
            block.statistics = Statistics()
        elif not wanted:
            return
        wavers = block.continuity == Continuity.WAVERING and len(rested) >= EARLY_LOOK_BLOCKS
        if wanted and len(rested) == STRETCH_BLOCKS:
            yield from self._wake(block, STRETCH_BLOCKS)
        elif wanted or wavers or not followed or self._rested_seconds >= _PRETRAINED_REST_SECONDS:
            yield from self._wake(block, EARLY_LOOK_BLOCKS)
        elif not settled:  # as after a long pause, when the speech before it says nothing
            yield from self._wake(block, 1)

    def _wake(self, block: Block, blocks: int) -> Work:
        """Start listening afresh, so many blocks ago."""
        latest = list(self._rested)[-blocks:]
        self._rested.clear()
        self._rested_seconds, self._listeners = 0.0, {}
        yield from self._listen(latest)
        block.statistics = Statistics.total(statistics for _, statistics in latest)

    def _listen(self, blocks: Sequence[tuple[Speech | None, Statistics]]) -> Work:
        """Fill in the model's part of these statistics. Without speech, they are the stream's last."""
        steps = []
        for speech, statistics in blocks:
            for band, vector in statistics.vectors.items():
                if (listener := self._listeners.get(band)) is None:
                    listener = self._listeners[band] = Listener(self._filterbank, band, self._task.pace)
                steps.append((band, vector, listener, listener.hear(speech) if speech else listener.flush()))
        due = [(step.stretch.power, band) for band, *_, step in steps if step.stretch]
        embeddings = iter((yield ToEmbed(due)) if due else ())
        for _, vector, listener, step in steps:
            vector[: self._size] = listener.statistics(step, next(embeddings) if step.stretch else None)


def _speech(block: Block) -> Speech | None:
    if not block.speech_seconds:
        return None
    changed = block.continuity == Continuity.CHANGED
    return Speech(round(block.start * FRAME_RATE), block.waveform, block.rate, block.speech, changed)
