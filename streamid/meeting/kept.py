"""Each speaker's latest speech, in memory only, in case they are to be enrolled."""

from collections import deque
from collections.abc import Callable, Collection, Hashable

import numpy as np
from numpy.typing import NDArray

from streamid.audio.clips import Clip
from streamid.compute.arrays import Floats
from streamid.frontend.framing import BLOCK_SECONDS

KEPT_SECONDS = 30
_KEPT_BLOCKS = round(KEPT_SECONDS / BLOCK_SECONDS)
_EDGE_BLOCKS = 2  # at each end of a turn; they may hold the neighbour's voice
_LOUDEST = np.finfo(np.float16).max

_Block = tuple[int, NDArray[np.float16]]


class KeptSpeech:
    def __init__(self) -> None:
        self._blocks: dict[Hashable, deque[_Block]] = {}
        self._voice: Hashable = None
        self._in_turn = 0
        self._edge: deque[_Block] = deque()
        self._rate = 0

    def add(self, voice: Hashable, number: int, samples: Floats, rate: int) -> None:
        """The next block that holds one voice alone, once that is final."""
        if voice != self._voice:
            self._voice, self._in_turn = voice, 0
            self._edge.clear()
        self._rate = rate
        self._in_turn += 1
        if self._in_turn > _EDGE_BLOCKS:
            self._edge.append((number, samples.clip(-_LOUDEST, _LOUDEST).astype(np.float16)))
        if len(self._edge) > _EDGE_BLOCKS:
            kept = self._blocks.setdefault(voice, deque(maxlen=_KEPT_BLOCKS))
            kept.append(self._edge.popleft())

    def forget(self, voice: Hashable) -> None:
        self._blocks.pop(voice, None)

    def clips(self, voices: Collection[Hashable], voice_of: Callable[[int], Hashable]) -> list[Clip]:
        """The speech of these voices, less any that has proved to be another's: one clip, or none."""
        kept = [block for voice in voices for block in self._blocks.get(voice, ())]
        blocks = [samples for number, samples in kept if voice_of(number) in voices][-_KEPT_BLOCKS:]
        return [Clip.at_full_scale(np.concatenate(blocks, dtype=np.float32), self._rate)] if blocks else []
