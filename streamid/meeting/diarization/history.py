"""What is remembered of each block of a meeting: about 8 MB an hour for each model."""

import copy
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamid.compute.arrays import Floats
from streamid.frontend.framing import BLOCK_SECONDS
from streamid.meeting.diarization.decoding import ALL_CUES, DETECTED
from streamid.models.segmenter import STEPS_A_BLOCK

NO_PIECE = -1
_MOST_BLOCKS = round(25 * 3600 / BLOCK_SECONDS)  # more than the longest file
_DROPPED_BLOCKS = round(3600 / BLOCK_SECONDS)


class History:
    """The arrays have spare rows after `end`. Row 0 is block `first`, which is negative at first."""

    def __init__(self, size: int, models: int, silence_before: int) -> None:
        self.first, self.end = -silence_before, silence_before
        self.vectors = np.zeros((self.end, size), np.float16)
        self.weights = np.zeros((self.end, models), np.float32)
        self.cues = np.zeros((self.end, STEPS_A_BLOCK, ALL_CUES), np.float32)
        self.pieces = np.zeros(self.end, np.int16) + NO_PIECE
        """Where in the pool each block went."""

    def extend(self) -> None:
        """Add a blank block. After a day, the oldest hour is forgotten."""
        if self.end == len(self.vectors):
            dropped = _DROPPED_BLOCKS if self.end >= _MOST_BLOCKS else 0
            self._keep(dropped, min(self.end + 256 + self.end // 4, _MOST_BLOCKS))
        self.end += 1

    def revise_cues(self, cues: Floats) -> None:
        """Replace the latest of the segmenter's [steps, CUES]."""
        steps = self.cues[max(0, -self.first) : self.end].reshape(-1, ALL_CUES)
        steps[-len(cues) :, :DETECTED] = cues[-len(steps) :]

    def latest(self, blocks: int) -> tuple[Floats, Floats, Floats]:
        """Their vectors, their weights, and their steps' cues."""
        rows = slice(self.end - blocks, self.end)
        return (
            self.vectors[rows].astype(np.float32),
            self.weights[rows],
            self.cues[rows].reshape(-1, ALL_CUES),
        )

    def copy(self) -> History:
        twin = copy.copy(self)
        twin._keep(0, self.end)
        return twin

    def _keep(self, start: int, rows: int) -> None:
        def moved(array: NDArray[Any], blank: int = 0) -> NDArray[Any]:
            fresh = np.full((rows, *array.shape[1:]), blank, array.dtype)
            fresh[: self.end - start] = array[start : self.end]
            return fresh

        self.vectors, self.weights, self.cues = moved(self.vectors), moved(self.weights), moved(self.cues)
        self.pieces = moved(self.pieces, NO_PIECE)
        self.first, self.end = self.first + start, self.end - start
