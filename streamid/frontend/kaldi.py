"""Kaldi's log filterbanks, which pretrained models take: 25 ms frames every 10 ms, no dither."""

from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np

from streamid.compute.arrays import Doubles, Floats
from streamid.compute.fourier import Spectrogram
from streamid.frontend.bands import Band
from streamid.frontend.spectra import NARROW_RATE, WIDE_RATE, hop_length, window_length

_BIN_HERTZ = 31.25
_LOWEST_HERTZ = 20
_PRE_EMPHASIS = 0.97
_TELEPHONE_HERTZ = (220, 3600)
_CODEC_HISS = 10 ** (-37 / 10)
_LINE_HISS = 10 ** (-40 / 10)
_KALDI_FLOOR = float(np.finfo(np.float32).eps)
_HIGHEST_FLOOR = 5e-6  # of the mean power
_NARROW_FLOOR = np.float32(1e-7)


@dataclass(frozen=True)
class Filterbank:
    """The features that one model was trained on."""

    rate: int = WIDE_RATE
    bins: int = 80
    window: Literal["povey", "hamming"] = "povey"
    top_margin: float = 0
    """Hertz between the last filter and half the rate."""
    full_scale: float = 1
    """The largest sample, as the model's makers read audio. It only moves the floor."""

    def power(self, waveforms: Floats, rate: int, band: Band) -> Floats:
        """[rows, samples] to [rows, frames, bins]. The narrow band is as if heard over a call.

        Both rates have the same bin spacing, so nothing is resampled.
        """
        return _spectrogram(self, rate, band)(waveforms)

    def features(self, power: Floats, band: Band) -> Floats:
        """The [frames, bins] of one stretch, as logarithms less their mean over time."""
        if band is Band.NARROW:
            to_level, hiss = _steady_hiss(self)
            power = power + (power.mean(0) * to_level).sum() * hiss
            floor = _NARROW_FLOOR * power.mean()
        else:
            # Kaldi's floor would flatten a very quiet recording, so there it follows the level down.
            floor = np.float32(min(_KALDI_FLOOR / self.full_scale**2, float(_HIGHEST_FLOOR * power.mean())))
        logs = np.log(np.maximum(power, floor + np.float32(1e-30)))
        centred: Floats = logs - logs.mean(0)
        return centred


def _emphasis(hertz: Doubles, rate: int) -> Doubles:
    return np.abs(1 - _PRE_EMPHASIS * np.exp(2j * np.pi * hertz / rate)) ** 2


def _bin_hertz(rate: int) -> Doubles:
    return np.arange(0, rate / 2 + 1, _BIN_HERTZ, dtype=np.float64)


def _triangles(filterbank: Filterbank, hertz: Doubles) -> Doubles:
    """[bins, frequencies], evenly spaced in mels."""
    low, high = np.log1p(np.array([_LOWEST_HERTZ, filterbank.rate / 2 - filterbank.top_margin]) / 700)
    edges, mels = np.linspace(low, high, filterbank.bins + 2), np.log1p(hertz / 700)
    return np.stack([np.interp(mels, edges[i : i + 3], [0, 1, 0]) for i in range(filterbank.bins)])


@cache
def _spectrogram(filterbank: Filterbank, rate: int, band: Band) -> Spectrogram:
    length, hertz = window_length(rate), _bin_hertz(rate)
    window = np.hamming(length) if filterbank.window == "hamming" else np.hanning(length) ** 0.85
    filters = _triangles(filterbank, hertz) * _emphasis(hertz, filterbank.rate)
    if band is Band.NARROW:
        filters = _behind_a_line(filters, hertz)
    return Spectrogram(window, hop_length(rate), filters / _emphasis(hertz, rate), _PRE_EMPHASIS)


def _behind_a_line(filters: Doubles, hertz: Doubles) -> Doubles:
    """The same filters behind a band-pass and the hiss of G.711, which follows each frame's level.

    Removing the mean would undo a band-pass alone; the hiss buries what a call would not carry.
    """
    low, high = _TELEPHONE_HERTZ
    carried = (hertz > 0) & (hertz < NARROW_RATE / 2)
    detuning = (hertz**2 - low * high) / (np.maximum(hertz, 1) * (high - low))
    response = carried / (1 + detuning**8)  # Butterworth, fourth order
    heard: Doubles = filters * response + _CODEC_HISS * np.outer(filters @ carried, response / carried.sum())
    return heard


@cache
def _steady_hiss(filterbank: Filterbank) -> tuple[Floats, Floats]:
    """A line's white noise, which makes quiet and noisy pauses alike.

    Gives the weights that turn mean power into a level, and the noise in each bin at level one.
    """
    hertz = _bin_hertz(NARROW_RATE)
    triangles = _triangles(filterbank, hertz)
    white = triangles @ _emphasis(hertz, filterbank.rate)
    to_level = triangles.sum(1) / np.maximum(white, 1e-9) / len(hertz)
    return to_level.astype(np.float32), (_LINE_HISS * white).astype(np.float32)
