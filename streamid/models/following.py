"""The embedded network as a cheap ear for a change of voice. It only says when to look, never who speaks.

The last second of speech is compared with the voice before it, and Page's cumulative sum gathers how far
their cosine falls short of what is usual for that voice. The constants come from held-out training speakers.
"""

import math
from collections import deque
from collections.abc import Sequence
from enum import IntEnum

import numpy as np

from streamid.compute.arrays import Floats, Ints
from streamid.compute.jit import kernel
from streamid.compute.states import stacked
from streamid.frontend.analysis import Blocks
from streamid.frontend.bands import Band
from streamid.models.network import SpeakerNetwork

# Lengths are in blocks of speech, and shares are for each such block.
_RECENT_KEEP = 0.65
_PROBATION_KEEP = 0.85  # speech joins the voice only later, or a newcomer would be compared with themselves
_MEMORY = 60.0
_COMPARED_AFTER, _KNOWN_AFTER = 7.0, 9.0
_ALLOWANCE = 0.06
_WAVERING_ABOVE, _CHANGED_ABOVE = 0.1, 0.7
_LEVEL_BLOCKS, _FALLEN_DB = 6, 7.0  # longer than a look, which must not hear the louder voice trail off
_AGE, _USUAL, _DOUBT = -3, -2, -1


class Continuity(IntEnum):
    CHANGED = 0
    NEW = 1
    """Too little has been heard since the start or a change to follow the voice."""
    WAVERING = 2
    """Doubt is growing."""
    STEADY = 3


class Follower:
    """Immutable. What a stream must remember is the row that `new_state` gives."""

    def __init__(self, network: SpeakerNetwork) -> None:
        self._network = network

    def new_state(self, band: Band) -> Floats:
        return np.zeros(
            self._network.statistics_size(band) + 2 * self._network.embedding_size + 3, np.float32
        )

    def __call__(self, statistics: Floats, blocks: Blocks, band: Band, states: Sequence[Floats]) -> list[int]:
        """The `Continuity` at each block, from the network's statistics of it."""
        lengths, recent = blocks.speech.mean(1, np.float32), np.array(statistics)
        with stacked(states) as state:
            _add_recent(recent, lengths, blocks.owners, state)
            continuity = _follow(self._network.embeddings(recent, band), lengths, blocks.owners, state)
        return list(continuity.tolist())


class Level:
    """How loud one stream's speech is, which the network does not hear.

    When someone who spoke over another stops, the network hears a voice that was there all along.
    """

    def __init__(self) -> None:
        self._latest: deque[float] = deque(maxlen=_LEVEL_BLOCKS)
        self._usual, self._blocks = 0.0, 0.0

    def has_fallen(self, samples: Floats) -> bool:
        """Give it each block with speech. True once for each fall."""
        self._latest.append(float(samples @ samples))
        level = 10 * math.log10(max(self._latest) + 1e-20)
        fallen = self._blocks >= _LEVEL_BLOCKS and level < self._usual - _FALLEN_DB
        self._blocks = 1 if fallen else min(self._blocks + 1, _MEMORY)
        self._usual += (level - self._usual) / self._blocks
        return fallen


@kernel
def _add_recent(statistics: Floats, lengths: Floats, owners: Ints, states: Floats) -> None:
    for block in range(len(statistics)):
        own, recent, keep = (
            statistics[block],
            states[owners[block]],
            np.float32(_RECENT_KEEP ** lengths[block]),
        )
        for i in range(len(own)):
            own[i] += keep * recent[i] if recent[i] > np.float32(1e-15) else np.float32(0)
            recent[i] = own[i]


@kernel
def _follow(embeddings: Floats, lengths: Floats, owners: Ints, states: Floats) -> Ints:
    continuity, size = np.empty(len(embeddings), np.int64), embeddings.shape[1]
    for block in range(len(embeddings)):
        own, length, state = embeddings[block], lengths[block], states[owners[block], -2 * size - 3 :]
        voice, probation = state[:size], state[size : 2 * size]
        state[_AGE] += length
        shortfall = np.float32(0)
        if state[_AGE] > _COMPARED_AFTER:
            product, squares = np.float32(0), np.float32(1e-12)
            for i in range(size):
                product += own[i] * voice[i]
                squares += voice[i] * voice[i]
            shortfall = state[_USUAL] - product / np.sqrt(squares)
            state[_DOUBT] = max(0.0, state[_DOUBT] + length * (shortfall - _ALLOWANCE))
            state[_USUAL] -= shortfall * min(1.0, length / min(state[_AGE] - _COMPARED_AFTER, _MEMORY))
        if state[_DOUBT] > _CHANGED_ABOVE:
            state[:] = 0
            continuity[block] = Continuity.CHANGED.value
        elif state[_AGE] < _KNOWN_AFTER:
            continuity[block] = Continuity.NEW.value
        else:
            wavering = state[_DOUBT] > _WAVERING_ABOVE and shortfall > _ALLOWANCE
            continuity[block] = Continuity.WAVERING.value if wavering else Continuity.STEADY.value
        leaving, keep = np.float32(1 - _PROBATION_KEEP**length), np.float32(1 - length / _MEMORY)
        for i in range(size):
            voice[i] = keep * voice[i] + leaving * probation[i]
            probation[i] += length * own[i] - leaving * probation[i]
    return continuity
