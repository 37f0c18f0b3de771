"""Whether all of some speech is one person's. Its sum would carry a few words of someone else's along."""

import dataclasses
import math
from collections import deque
from itertools import accumulate

from streamid.audio.formats import AudioFormat
from streamid.compute.arrays import Floats
from streamid.models.protocol import Pace
from streamid.scoring.statistics import Statistics
from streamid.service.recognizer import Recognizer
from streamid.tasks.events import Identity
from streamid.tasks.task import Block, Steps, Task

_EDGE_BLOCKS = 12
_WINDOW_BLOCKS = 6
_TELLING_SECONDS = 0.6
_SOMEONE_ELSE_BELOW = -1.2  # on held-out training speakers, 2% of strangers who follow the owner pass


def if_theirs_throughout(recognizer: Recognizer, identity: Identity, samples: Floats, rate: int) -> Identity:
    """Takes the name away if a part is someone else's, unless a wrong name costs little."""
    if identity.speaker is None or recognizer.config.decisions.min_probability:
        return identity
    recognizer.stream(parts := _Parts(identity.speaker), AudioFormat(rate, "f32le")).play([samples])
    return identity if parts.are_theirs else dataclasses.replace(identity, status="undecided", speaker=None)


class _Parts(Task):
    """Scores every beginning and ending of up to 3 s, each phrase, and a sliding window."""

    pace = Pace.TURNS

    def __init__(self, name: str) -> None:
        self._name, self._blocks = name, 0
        self._beginning, self._phrase = Statistics(), Statistics()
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
            phrase, self._phrase = self._phrase, Statistics()
            return (yield from self._score(self._phrases, [phrase]))
        self._blocks += 1
        self._phrase.add(heard)
        self._latest.appendleft(Statistics.total([heard]))
        if self._blocks <= _EDGE_BLOCKS:
            self._beginning.add(heard)
            yield from self._score(self._edges, [self._beginning])
        if self._blocks >= _WINDOW_BLOCKS and self._blocks % 2:
            yield from self._score(self._windows, [Statistics.total(list(self._latest)[:_WINDOW_BLOCKS])])
        return []

    def finish(self, time: float) -> Steps:
        yield from self._score(self._phrases, [self._phrase])
        endings = accumulate(self._latest, lambda later, one: Statistics.total([later, one]))
        return (yield from self._score(self._edges, list(endings)))

    def _score(self, llrs: list[float], parts: list[Statistics]) -> Steps:
        if telling := [part for part in parts if part.seconds >= _TELLING_SECONDS]:
            llrs += [scores.plain.llr(self._name) for scores in (yield telling)]
        return []
