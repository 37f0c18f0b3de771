"""One stream's way into a pretrained model, in one band: from blocks to stretches, and back to statistics."""

from typing import NamedTuple

import numpy as np

from streamid.compute.arrays import Bools, Floats
from streamid.frontend.bands import Band
from streamid.frontend.framing import BLOCK_FRAMES
from streamid.frontend.kaldi import Filterbank
from streamid.frontend.spectra import FRAME_RATE
from streamid.models.pretrained.pacing import Heard, Pacer, RollingPacer, Stretch, TurnPacer, WholePacer
from streamid.models.protocol import Pace

_PACERS: dict[Pace, type[Pacer]] = {Pace.WHOLE: WholePacer, Pace.ROLLING: RollingPacer, Pace.TURNS: TurnPacer}
_TRACE = 1e-4
"""Of the last stretch's statistics, repeated until the next, so that a sum of recent blocks is not empty."""
_SILENT = 1e-8


class Speech(NamedTuple):
    """One block with speech."""

    first_frame: int
    waveform: Floats
    rate: int
    speech: Bools
    changed: bool


class Step(NamedTuple):
    stretch: Stretch | None
    """To embed now."""
    repeats: bool = False
    """Whether the last stretch is still the best word on who is speaking."""


class Listener:
    def __init__(self, filterbank: Filterbank, band: Band, pace: Pace) -> None:
        self._filterbank, self._band, self._pacer = filterbank, band, _PACERS[pace](filterbank.bins)
        self._next_frame: int | None = None
        self._given: Floats | float = 0.0
        """The statistics of the last stretch, which the next may take back."""

    def hear(self, block: Speech) -> Step:
        power = self._filterbank.power(block.waveform[None], block.rate, self._band)[0]
        # Short pauses stay in, as when the model was trained; digital silence and padding do not.
        levels = power.sum(1)
        sounding = block.speech | (levels > _SILENT * levels.max())
        paused = self._next_frame not in (None, block.first_frame)
        self._next_frame = block.first_frame + BLOCK_FRAMES
        stretch = self._pacer.hear(Heard(power[sounding], int(block.speech.sum()), paused, block.changed))
        return Step(stretch, self._pacer.current)

    def flush(self) -> Step:
        return Step(self._pacer.flush())

    def statistics(self, step: Step, embedding: Floats | None) -> Floats | float:
        """Of each step in turn, given the embedding of its stretch."""
        if step.stretch is None or embedding is None:
            return self._given * _TRACE if step.repeats else 0.0
        before, self._given = self._given, embedding * np.float32(step.stretch.weight / FRAME_RATE)
        return self._given - before if step.stretch.supersedes else self._given
