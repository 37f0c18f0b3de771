"""When a stream's models work, and when they rest.

While a task is settled and the follower hears the same voice, blocks reach the task without statistics, and
its verdict stands. Nothing here depends on the clock or on other streams, so chunking changes nothing.
"""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Generator, Sequence
from typing import NamedTuple

import numpy as np

from streamid.compute.arrays import Floats
from streamid.frontend.bands import Band
from streamid.frontend.spectra import FRAME_RATE
from streamid.models.following import Continuity, Level
from streamid.models.pretrained.listener import Listener, Speech
from streamid.models.pretrained.model import PretrainedModel
from streamid.models.pretrained.pacing import EARLY_LOOK_BLOCKS, STRETCH_BLOCKS
from streamid.scoring.fusion import Ensemble
from streamid.scoring.statistics import Statistics
from streamid.tasks.task import Block, Task

_PRETRAINED_REST_SECONDS = 20.0  # of speech; then a spot check, for a lookalike whom the follower has missed
_LONG_PAUSE_SECONDS = 1.1  # before `Identify` reports one


class ToEmbed(NamedTuple):
    """For the pretrained model, which answers with a row for each."""

    stretches: list[tuple[Floats, Band]]


type Work = Generator[ToEmbed, Sequence[Floats]]


class Attention(ABC):
    """For one stream."""

    def __init__(self, task: Task) -> None:
        self._task = task
        self._speech_end = 0.0

    @abstractmethod
    def prepare(self, blocks: Sequence[Block]) -> Work:
        """Complete the statistics of a task that never rests."""

    @abstractmethod
    def direct(self, block: Block, *, wanted: bool) -> Work:
        """Give the block what its task should hear. `wanted`: a verdict is due on all the speech so far."""

    def _in_long_pause(self, block: Block) -> bool:
        """True up to the block that ends it, which is marked."""
        long = block.start - self._speech_end >= _LONG_PAUSE_SECONDS
        if block.speech_seconds:
            self._speech_end, block.after_pause = block.end, long
        return long


class BuiltInAttention(Attention):
    """The built-in models hear everything, so a rest only puts off the scoring."""

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self._put_off = Statistics()

    def prepare(self, blocks: Sequence[Block]) -> Work:
        yield from ()

    def direct(self, block: Block, *, wanted: bool) -> Work:
        yield from ()
        heard, put_off = block.statistics, self._put_off
        steady = block.continuity == Continuity.STEADY if heard.seconds else block.end > block.start
        rests = not self._in_long_pause(block) and steady and not wanted
        if rests and put_off.seconds + heard.seconds < self._task.patience:
            put_off.add(heard)
            block.statistics, block.withheld = Statistics(), put_off.seconds > 0
        elif put_off.seconds:
            put_off.add(heard)
            block.statistics, self._put_off = put_off, Statistics()


class PretrainedAttention(Attention):
    """The pretrained model never hears most of the speech of a rest."""

    def __init__(self, task: Task, model: PretrainedModel, ensemble: Ensemble) -> None:
        super().__init__(task)
        self._filterbank, self._spans = model.embedder.filterbank, ensemble.spans
        self._listeners: dict[Band, Listener] = {}
        self._rested: deque[tuple[Speech | None, Statistics]] = deque(maxlen=STRETCH_BLOCKS)
        self._blocks_rested = 0
        self._seconds_to_check, self._level = _PRETRAINED_REST_SECONDS, Level()

    def prepare(self, blocks: Sequence[Block]) -> Work:
        if blocks:
            heard = [(_speech(block), block.statistics) for block in blocks]
            yield from self._listen(heard, flush=blocks[-1].end == blocks[-1].start)

    def direct(self, block: Block, *, wanted: bool) -> Work:
        rested, followed = self._rested, block.continuity >= Continuity.WAVERING
        if self._in_long_pause(block) and block.speech_seconds:
            rested.clear()
            self._seconds_to_check = 0.0
        if block.speech_seconds and self._level.has_fallen(block.samples):
            self._seconds_to_check = 0.0
        settled = followed and not wanted and self._task.is_settled
        if not (rested or settled):
            flush = wanted or block.end == block.start
            yield from self._listen([(_speech(block), block.statistics)], flush=flush)
            return
        if block.speech_seconds:
            rested.append((_speech(block), Statistics.total([block.statistics])))
            self._blocks_rested += 1
            self._seconds_to_check -= block.speech_seconds
            block.statistics = Statistics()
        due = block.continuity == Continuity.WAVERING or self._seconds_to_check <= 0
        if wanted:
            yield from self._wake(block, STRETCH_BLOCKS, flush=True)
        elif block.speech_seconds and (not settled or (due and len(rested) >= EARLY_LOOK_BLOCKS)):
            # Digital silence is dropped, so only a flush makes sure that these blocks get a look.
            yield from self._wake(block, EARLY_LOOK_BLOCKS, flush=len(rested) >= EARLY_LOOK_BLOCKS)
        block.withheld = bool(rested)

    def _wake(self, block: Block, blocks: int, *, flush: bool) -> Work:
        """Start listening afresh, so many blocks ago."""
        latest = list(self._rested)[-blocks:]
        self._rested.clear()
        self._listeners = {}
        yield from self._listen(latest, flush=flush)
        block.statistics = Statistics.total(statistics for _, statistics in latest)
        block.after_gap, self._blocks_rested = self._blocks_rested > len(latest), 0

    def _listen(self, blocks: Sequence[tuple[Speech | None, Statistics]], *, flush: bool) -> Work:
        """Fill in the model's part of these statistics. With `flush`, the last gets what is held back too."""
        steps = []
        for speech, statistics in blocks:
            if speech is None:
                continue
            for band in statistics.vectors:
                if (listener := self._listeners.get(band)) is None:
                    listener = self._listeners[band] = Listener(self._filterbank, band, self._task.pace)
                steps.append((band, statistics, listener, listener.hear(speech)))
        for band, listener in self._listeners.items() if flush else ():
            if (step := listener.flush()).stretch:
                steps.append((band, blocks[-1][1], listener, step))
        due = [(step.stretch.power, band) for band, *_, step in steps if step.stretch]
        embeddings = iter((yield ToEmbed(due)) if due else ())
        if due:
            self._seconds_to_check = _PRETRAINED_REST_SECONDS
        for band, statistics, listener, step in steps:
            spans = self._spans[band]
            if band not in statistics.vectors:
                statistics.add_held_back(band, np.zeros(spans[-1].stop, np.float32))
            vector = statistics.vectors[band]
            vector[spans[0]] += listener.statistics(step, next(embeddings) if step.stretch else None)


def _speech(block: Block) -> Speech | None:
    if not block.speech_seconds:
        return None
    changed = block.continuity == Continuity.CHANGED
    return Speech(round(block.start * FRAME_RATE), block.waveform, block.rate, block.speech, changed)
