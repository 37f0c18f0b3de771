"""Segmenters find speech, overlap and changes of speaker, without knowing who anyone is."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from scipy import ndimage, special

from streamid.compute.arrays import Arrays, Bools, Floats
from streamid.compute.convnet import ConvNet
from streamid.frontend.analysis import Blocks
from streamid.frontend.framing import BLOCK_FRAMES
from streamid.frontend.spectra import FRAME_RATE

STEP_FRAMES = 4
STEPS_A_BLOCK = BLOCK_FRAMES // STEP_FRAMES
STEP_SECONDS = STEP_FRAMES / FRAME_RATE
CUES = 3
SPEECH, OVERLAP, CHANGE = range(CUES)
CHANGE_STEPS = 5
"""A change marks this many steps, around its own."""
DELAYS = 4
"""A block is judged when it ends, and again with each of the next three."""


class Segmenter(Protocol):
    """Immutable, and shared by all streams and threads."""

    def new_state(self) -> Any:
        """What one stream must remember between blocks."""

    def __call__(self, blocks: Blocks, state: Any) -> Sequence[Floats]:
        """For each of a stream's next blocks, the probabilities [steps, CUES] up to that block's end.

        They reach back `DELAYS` blocks or more, and replace what was given for those steps before.
        """


class EmbeddedSegmenter(Segmenter):
    def __init__(self, arrays: Arrays) -> None:
        self._network = ConvNet(arrays, coarse=True)

    def new_state(self) -> Floats:
        return np.zeros((1, self._network.state_size), np.float32)

    def __call__(self, blocks: Blocks, state: Floats) -> Sequence[Floats]:
        odds = self._network(blocks.spectra, blocks.owners, state)[..., : DELAYS * CUES]
        oldest_first = odds.reshape(-1, STEPS_A_BLOCK, DELAYS, CUES).swapaxes(1, 2)[:, ::-1]
        return list(special.expit(oldest_first.reshape(len(odds), -1, CUES)))


def cues_of(active: Bools) -> Bools:
    """From who speaks [steps, people]. A change is the start of anyone but the last to be heard."""
    changes, last = np.zeros(len(active), np.bool_), np.zeros(active.shape[1], np.bool_)
    for step in np.flatnonzero(np.diff(active, axis=0, prepend=False).any(1) & active.any(1)):
        changes[step] = last.any() and (active[step] & ~last).any()
        last = active[step]
    return np.column_stack(
        [active.any(1), active.sum(1) > 1, ndimage.maximum_filter1d(changes, CHANGE_STEPS)]
    )
