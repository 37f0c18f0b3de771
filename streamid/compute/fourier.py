"""Filtered power spectra of overlapping frames, with a frame in each lane of a vector."""

import numpy as np

from streamid.compute.arrays import Doubles, Floats, Ints
from streamid.compute.jit import kernel
from streamid.compute.lanes import LANES, load, spread, store

_COMPLEX = 2 * LANES  # the real parts, then the imaginary ones


class Spectrogram:
    """Each frame loses its mean, then is pre-emphasised, windowed and padded to the filters' length.

    `filters` is [outputs, bins from 0 Hz to half the rate], and the transform's length a power of two.
    """

    def __init__(self, window: Doubles, hop: int, filters: Doubles, pre_emphasis: float = 0.0) -> None:
        half = filters.shape[1] - 1
        if half & (half - 1) or len(window) % 2 or len(window) > 2 * half:
            raise ValueError("the window does not fit the transform")
        self._window, self._hop, self._emphasis = window.astype(np.float32), hop, np.float32(pre_emphasis)
        self._filters = (filters / 4).astype(np.float32)  # `_power` doubles each amplitude
        used = filters != 0
        first = used.argmax(1)
        self._spans = np.column_stack([first, np.where(used.any(1), half + 1 - used[:, ::-1].argmax(1), 0)])
        angles = np.pi / half * np.arange(half)
        self._twiddles = np.stack([np.cos(angles), -np.sin(angles)]).astype(np.float32)
        reversed_bits = np.arange(half).reshape([2] * (half.bit_length() - 1)).T.ravel()
        self._places = _COMPLEX * np.append(reversed_bits, 0)

    def __call__(self, rows: Floats) -> Floats:
        """[rows, samples] to [rows, frames, outputs]."""
        frames = max(0, (rows.shape[1] - len(self._window)) // self._hop + 1)
        out = np.empty((len(rows), frames, len(self._filters)), np.float32)
        _analyse(
            np.ascontiguousarray(rows, np.float32), self._window, self._hop, self._emphasis, self._twiddles,
            self._places, self._filters, self._spans, out,
        )  # fmt: skip
        return out


@kernel
def _analyse(
    rows: Floats, window: Floats, hop: int, emphasis: np.float32, twiddles: Floats, places: Ints,
    filters: Floats, spans: Ints, out: Floats,
) -> None:  # fmt: skip
    half, frames, outputs = twiddles.shape[1], out.shape[1], out.shape[2]
    # A column holds one hop, so a row holds the same sample of consecutive frames.
    columns = np.zeros((hop, frames + LANES + len(window) // hop), np.float32)
    starts = np.arange(len(window)) % hop * columns.shape[1] + np.arange(len(window)) // hop
    pairs, power = np.empty(half * _COMPLEX, np.float32), np.empty((half + 1) * LANES, np.float32)
    filtered = np.empty((outputs, LANES), np.float32)
    for row in range(len(rows)):
        for column in range(-(-rows.shape[1] // hop)):
            samples, target = rows[row, column * hop : (column + 1) * hop], columns[:, column]
            for i in range(len(samples)):
                target[i] = samples[i]
        for first in range(0, frames, LANES):
            _cut(columns, first, starts, window, emphasis, pairs)
            _transform(pairs, twiddles)
            _power(pairs, twiddles, places, power)
            for output in range(outputs):
                total, weights = spread(0), filters[output]
                for i in range(np.uint64(spans[output, 0]), np.uint64(spans[output, 1])):
                    total = total + spread(weights[i]) * load(power, np.int64(i) * LANES)
                store(filtered, output * LANES, total)
            for lane in range(min(LANES, frames - first)):
                for output in range(outputs):
                    out[row, first + lane, output] = filtered[output, lane]


@kernel
def _cut(
    columns: Floats, first: int, starts: Ints, window: Floats, emphasis: np.float32, out: Floats
) -> None:
    even = odd = spread(0)
    for i in range(len(window) // 2):
        even = even + load(columns, first + starts[2 * i])
        odd = odd + load(columns, first + starts[2 * i + 1])
    mean = (even + odd) * spread(1 / len(window))
    before = load(columns, first) - mean
    for i in range(len(window)):
        sample = load(columns, first + starts[i]) - mean
        store(out, i * LANES, (sample - spread(emphasis) * before) * spread(window[i]))
        before = sample
    for i in range(len(window), len(out) // LANES):
        store(out, i * LANES, spread(0))


@kernel
def _transform(pairs: Floats, twiddles: Floats) -> None:
    """Even and odd samples as one complex signal. Its spectrum is left in bit-reversed order."""
    span, stride = twiddles.shape[1] // 2, 2
    while span:
        for i in range(span):
            cosine, sine = spread(twiddles[0, i * stride]), spread(twiddles[1, i * stride])
            for group in range(stride // 2):
                a = (i + 2 * span * group) * _COMPLEX
                b = a + span * _COMPLEX
                a_real, a_imag = load(pairs, a), load(pairs, a + LANES)
                b_real, b_imag = load(pairs, b), load(pairs, b + LANES)
                real, imag = a_real - b_real, a_imag - b_imag
                store(pairs, a, a_real + b_real)
                store(pairs, a + LANES, a_imag + b_imag)
                store(pairs, b, real * cosine - imag * sine)
                store(pairs, b + LANES, real * sine + imag * cosine)
        span, stride = span // 2, 2 * stride


@kernel
def _power(pairs: Floats, twiddles: Floats, places: Ints, out: Floats) -> None:
    """Part the even samples' spectrum from the odd ones', and join them into the real signal's."""
    half = twiddles.shape[1]
    for i in range(half // 2 + 1):
        a, b, cosine, sine = places[i], places[half - i], spread(twiddles[0, i]), spread(twiddles[1, i])
        a_real, a_imag = load(pairs, a), load(pairs, a + LANES)
        b_real, b_imag = load(pairs, b), load(pairs, b + LANES)
        even_real, even_imag = a_real + b_real, a_imag - b_imag
        odd_real, odd_imag = a_imag + b_imag, b_real - a_real
        real, imag = odd_real * cosine - odd_imag * sine, odd_real * sine + odd_imag * cosine
        x, y = even_real + real, even_imag + imag
        store(out, i * LANES, x * x + y * y)
        x, y = even_real - real, even_imag - imag
        store(out, (half - i) * LANES, x * x + y * y)
