"""The front end that all models share, run on the blocks of many streams at once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from streamid.compute.arrays import Bools, Floats, Ints
from streamid.compute.states import stacked
from streamid.frontend.bands import REACH_STATE_SIZE, track_reach
from streamid.frontend.framing import BLOCK_FRAMES
from streamid.frontend.level import divide_by_peak, log_spectra
from streamid.frontend.spectra import MEL_BINS, NARROW_RATE, WIDE_RATE, mel_power
from streamid.frontend.speech import SpeechDetector

_PEAK = -2  # the detector's own last value follows it
_REACH = slice(_PEAK - REACH_STATE_SIZE, _PEAK)


@dataclass(frozen=True, slots=True)
class Blocks:
    """A batch. The blocks of one stream are in order."""

    spectra: Floats
    """[blocks, BLOCK_FRAMES, MEL_BINS]: log mel power relative to the stream's recent peak."""
    speech: Bools
    """[blocks, BLOCK_FRAMES]"""
    owners: Ints
    """[blocks]: which of the batch's streams each block continues."""
    samples: Sequence[Floats]
    """Each block's waveform, after the last 15 ms of the block before."""
    rates: Sequence[int]
    """Of each waveform: 8,000 or 16,000."""

    def select(self, chosen: list[int]) -> tuple[Blocks, list[int]]:
        """Some of the blocks, and the streams that their renumbered owners stand for."""
        numbers: dict[int, int] = {}
        owners = [numbers.setdefault(owner, len(numbers)) for owner in self.owners[chosen].tolist()]
        samples, rates = [self.samples[i] for i in chosen], [self.rates[i] for i in chosen]
        blocks = Blocks(self.spectra[chosen], self.speech[chosen], np.array(owners), samples, rates)
        return blocks, list(numbers)


class FrontEnd:
    """Immutable. What a stream must remember is the row that `new_state` gives."""

    def __init__(self, detector: SpeechDetector) -> None:
        self._detector = detector

    def new_state(self) -> Floats:
        return np.zeros(self._detector.state_size + REACH_STATE_SIZE + 1, np.float32)

    def __call__(
        self, rows: list[Floats], rates: list[int], owners: Ints, states: Sequence[Floats]
    ) -> tuple[Blocks, Ints]:
        """The analysed blocks, and the `Reach` of each stream up to each block."""
        power = np.empty((len(rows), BLOCK_FRAMES, MEL_BINS), np.float32)
        for rate in (NARROW_RATE, WIDE_RATE):
            if chosen := [i for i, row_rate in enumerate(rates) if row_rate == rate]:
                waveforms = np.concatenate([rows[i] for i in chosen]).reshape(len(chosen), -1)
                power[chosen] = mel_power(waveforms, rate)
        with stacked(states) as state:
            peaks = state[:, _PEAK].copy()
            divide_by_peak(power, owners, peaks)
            state[:, _PEAK] = peaks
            spectra = log_spectra(power)
            speech = self._detector(spectra, owners, state)
            reach, filled = track_reach(power, speech, owners, state[:, _REACH])
        if filled.any():
            spectra[filled] = log_spectra(power[filled])
        return Blocks(spectra, speech, owners, rows, rates), reach
