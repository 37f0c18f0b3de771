"""Mel power spectra: 25 ms frames every 10 ms.

Audio at 8 and at 16 kHz has the same bin spacing, so a call is analysed without resampling.
"""

from functools import cache

import numpy as np

from streamid.compute.arrays import Doubles, Floats
from streamid.compute.fourier import Spectrogram

WIDE_RATE = 16_000
NARROW_RATE = 8_000
FRAME_RATE = 100
MEL_BINS = 64
BIN_HERTZ = 31.25

_EDGES: Doubles = 700 * np.expm1(np.linspace(np.log1p(40 / 700), np.log1p(7600 / 700), MEL_BINS + 2))
CENTRE_HERTZ = _EDGES[1:-1]


def hop_length(rate: int) -> int:
    return rate // FRAME_RATE


def window_length(rate: int) -> int:
    return rate // 40


def mel_power(rows: Floats, rate: int) -> Floats:
    """[rows, samples] to [rows, frames, MEL_BINS]. Bins above half the rate are zero."""
    return _spectrogram(rate)(rows)


@cache
def _spectrogram(rate: int) -> Spectrogram:
    length = window_length(rate)
    window = np.sin(np.pi * (np.arange(length) + 0.5) / length) ** 1.7
    hertz = np.arange(round(rate / 2 / BIN_HERTZ) + 1) * BIN_HERTZ
    filters = np.stack([np.interp(hertz, _EDGES[i : i + 3], [0, 1, 0]) for i in range(MEL_BINS)])
    pre_emphasis = np.abs(1 - 0.9 * np.exp(2j * np.pi * hertz / WIDE_RATE)) ** 2
    return Spectrogram(window / window.sum(), hop_length(rate), filters * pre_emphasis)
