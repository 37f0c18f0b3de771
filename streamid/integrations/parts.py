"""Whether all of some speech is one person's. Its sum would carry a few words of someone else's along."""

import dataclasses
import math
from collections import deque
from itertools import accumulate, islice

from streamid.audio.formats import AudioFormat
from streamid.compute.arrays import Floats
from streamid.models.protocol import Pace
from streamid.scoring.statistics import Statistics
from streamid.service.recognizer import Recognizer
from streamid.tasks.events import Identity
from streamid.tasks.task import Block, Steps, Task

_EDGE_BLOCKS = 12
_WINDOW_BLOCKS = 6
_SCORED_AT_ONCE = 32
_TELLING_SECONDS = 0.6
_SOMEONE_ELSE_BELOW = -1.2  # on held-out training speakers, 2% of strangers who follow the owner pass


def if_theirs_throughout(recognizer: Recognizer, identity: Identity, samples: Floats, rate: int) -> Identity:
    """Takes the name away if a part is someone else's, unless a wrong name costs little."""
    if identity.speaker is None or recognizer.config.decisions.min_probability:
        return identity
    recognizer.stream(parts := _Parts(identity.speaker), AudioFormat(rate, "f32le")).play([samples])
    if parts.are_theirs:
        return identity
    return dataclasses.replace(identity, status="undecided", speaker=None, reason="several_voices")


class _Parts(Task):
    """Scores every beginning and ending of up to 3 s, each phrase, and a sliding window."""

    pace = Pace.TURNS

    def __init__(self, name: str) -> None:
        self._name, self._blocks = name, 0
        self._phrase = Statistics()
        self._due: list[tuple[list[float], Statistics]] = []
        self._latest: deque[Statistics] = deque(maxlen=_EDGE_BLOCKS)
        self._edges: list[float] = []
        self._phrases: list[float] = []
        self._windows: list[float] = []

    @property
    def are_theirs(self) -> bool:
        """Each of many parts has a chance to score low, so they share it. The edges are one test."""
        kinds = sorted(self._edges)[:1], self._phrases, self._windows
        return all(min(llrs) >= _SOMEONE_ELSE_BELOW - math.log(len(llrs)) for llrs in kinds if llrs)

    def hear(self, block: Block) -> Steps:
        if not (heard := block.statistics).seconds:
            self._queue(self._phrases, self._phrase)
            self._phrase = Statistics()
            return []
        self._blocks += 1
        self._phrase.add(heard)
        self._latest.appendleft(Statistics.total([heard]))
        if self._blocks <= _EDGE_BLOCKS:
            self._queue(self._edges, Statistics.total(self._latest))
        if self._blocks >= _WINDOW_BLOCKS and self._blocks % 2:
            self._queue(self._windows, Statistics.total(islice(self._latest, _WINDOW_BLOCKS)))
        return (yield from self._score()) if len(self._due) >= _SCORED_AT_ONCE else []

    def finish(self, time: float) -> Steps:
        self._queue(self._phrases, self._phrase)
        for ending in accumulate(self._latest, lambda later, one: Statistics.total([later, one])):
            self._queue(self._edges, ending)
        return (yield from self._score())

    def _queue(self, llrs: list[float], part: Statistics) -> None:
        if part.seconds >= _TELLING_SECONDS:
            self._due.append((llrs, part))

    def _score(self) -> Steps:
        due, self._due = self._due, []
        for (llrs, _), scores in zip(due, (yield [part for _, part in due]), strict=True):
            llrs.append(scores.plain.llr(self._name))
        return []
