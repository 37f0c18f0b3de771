"""Training examples: crops of the bank with fresh noise, reverberation and colouring."""

import numpy as np
from numpy.random import Generator

from streamid.compute.arrays import Floats, Ints
from streamid.compute.jit import kernel
from streamid.frontend.bands import TELEPHONE_BINS, Band
from streamid.frontend.level import divide_by_peak, keep_band, log_spectra
from streamid.frontend.spectra import CENTRE_HERTZ, MEL_BINS
from streamid.training.bank import DRY, LINE, ROOM, SPEEDS, Bank, Packed, unpack

_SPEED_SHARES = (0.28, 0.22, 0.22, 0.14, 0.14)
_POSITION = np.linspace(0, 1, MEL_BINS)


class SpeakerBatches:
    """Each speed of a voice is a speaker of its own."""

    def __init__(self, bank: Bank) -> None:
        self.bank = bank
        self.classes = len(bank.voices) * len(SPEEDS)
        weights = np.array([min(speeds[0].shape[1], 6000) ** 0.7 for speeds in bank.speech])
        self._shares = weights / weights.sum()

    def draw(self, size: int, frames: int, rng: Generator) -> tuple[Floats, Ints]:
        """Log spectra [size, frames, MEL_BINS] and their speakers; the second half pairs the first."""
        voices = np.tile(rng.choice(len(self._shares), size // 2, p=self._shares), 2)
        speeds = np.tile(rng.choice(len(SPEEDS), size // 2, p=_SPEED_SHARES), 2)
        channels = rng.choice([DRY, ROOM, LINE], size, p=[0.52, 0.26, 0.22])
        narrow = (channels == LINE) | (rng.random(size) < 0.3)
        power = np.empty((size, frames, MEL_BINS), np.float32)
        for row, (voice, speed, channel) in enumerate(zip(voices, speeds, channels, strict=True)):
            speech = _spliced(self.bank.speech[voice][speed][channel], frames, rng)
            if channel == DRY and rng.random() < 0.2:
                speech = _with_tail(speech, rng)
            if rng.random() < 0.7:
                speech += _at_ratio(_noise(self.bank, frames, rng), speech, rng.uniform(6, 32))
            power[row] = speech * _response(rng, handset=narrow[row] and channel != LINE) * _ripple(rng)
        spectra = _normalised(power, rng)
        for row in range(size):
            if narrow[row]:
                keep_band(spectra[row], Band.NARROW)
            if rng.random() < 0.3:
                _blur_bins(spectra[row], rng)
        return spectra, voices * len(SPEEDS) + speeds


def detector_batch(bank: Bank, size: int, frames: int, rng: Generator) -> tuple[Floats, Floats]:
    """Telephone-band log spectra, and whether each frame is speech."""
    power = np.zeros((size, frames, MEL_BINS), np.float32)
    labels = np.zeros((size, frames), np.float32)
    for row in range(size):
        noise = _noise(bank, frames, rng, babble=0)
        if rng.random() < 0.3:
            noise += _at_ratio(_noise(bank, frames, rng, babble=0), noise, rng.uniform(0, 25))
        if rng.random() < 0.3:
            power[row] = noise * _response(rng, handset=rng.random() < 0.3)
            continue
        channel = rng.choice([DRY, ROOM, LINE], p=[0.4, 0.4, 0.2])
        _add_phrases(bank, int(channel), power[row], labels[row], rng)
        spoken = power[row][labels[row] > 0]
        power[row] += _at_ratio(noise, spoken, rng.uniform(2, 45)) if len(spoken) else noise
        power[row] *= _response(rng, handset=channel != LINE and rng.random() < 0.3)
    return np.ascontiguousarray(_normalised(power, rng)[..., TELEPHONE_BINS]), labels


def in_a_room(bank: Bank, power: Floats, rng: Generator, *, bursts: bool) -> Floats:
    """Log spectra of conversations [size, frames, MEL_BINS], each with its own noise and microphone."""
    usual = np.full((1, MEL_BINS), power[..., TELEPHONE_BINS].mean())
    for row in power:
        for chance, lowest in ((0.9, 10), (0.4, 15)):
            if rng.random() < chance:
                row += _at_ratio(_noise(bank, len(row), rng, babble=0), usual, rng.uniform(lowest, 42))
        loudest = rng.uniform(-6, 18)
        for _ in range(rng.choice([0, 2, 6, 14], p=[0.35, 0.25, 0.2, 0.2]) if bursts else 0):
            during = row[rng.integers(len(row) - 10) :][: round(np.exp(rng.uniform(2.3, 5.5)))]
            during += _at_ratio(_burst(bank, len(during), rng), usual, loudest + rng.uniform(0, 15))
        row *= _response(rng, handset=rng.random() < 0.12) * np.sqrt(_ripple(rng))
        if rng.random() < 0.12:
            row[:, CENTRE_HERTZ > 4000] = 0
    return _normalised(power, rng)


def _burst(bank: Bank, frames: int, rng: Generator) -> Floats:
    """A passing noise, or something like a breath, a rustle or a knock on the microphone."""

    def curve(size: int, knots: int, decibels: float) -> Floats:
        levels = np.interp(np.linspace(0, 1, size), np.linspace(0, 1, knots), rng.normal(0, decibels, knots))
        return np.asarray(10 ** (levels / 10), np.float32)

    envelope = curve(frames, 2 + int(rng.integers(1 + frames // 4)), rng.uniform(1, 9))
    envelope *= np.hanning(frames + 2)[1:-1] ** rng.uniform(0.2, 3)
    if rng.random() < 0.4:
        return _noise(bank, frames, rng, babble=0) * envelope[:, None]
    shape = curve(MEL_BINS, int(rng.integers(3, 14)), rng.uniform(2, 7)) * (
        CENTRE_HERTZ / 500
    ) ** rng.uniform(-3, 1)
    # Wider bins average more of the spectrum, and so flicker less.
    flicker = rng.standard_gamma(1 + CENTRE_HERTZ / 900, (frames, MEL_BINS)) / (1 + CENTRE_HERTZ / 900)
    return np.asarray(flicker * shape * envelope[:, None], np.float32)


def _add_phrases(bank: Bank, channel: int, power: Floats, labels: Floats, rng: Generator) -> None:
    """Stretches of speech at changing levels, with gaps, labelled from their dry copies."""
    start = rng.integers(len(power) // 2) * (rng.random() < 0.6)
    while start < len(power):
        versions = bank.speech[rng.integers(len(bank.speech))][rng.choice(3)]
        length = min(rng.integers(60, 400), versions.shape[1], len(power) - start)
        offset = rng.integers(versions.shape[1] - length + 1)
        nearby = slice(max(0, offset - 200), offset + length + 200)
        active = _active(unpack(versions[DRY, nearby]))[offset - nearby.start :][:length]
        gain = 10 ** (rng.uniform(-12, 0) / 10)
        power[start : start + length] = unpack(versions[channel, offset : offset + length]) * gain
        labels[start : start + length] = active
        start += length + rng.integers(200)


def _active(power: Floats) -> Floats:
    """Frames well above the recording's floor, and the short pauses between them."""
    decibels = 10 * np.log10(power.sum(axis=1))
    floor, peak = np.percentile(decibels, [5, 95])
    loud = decibels > max(floor + 0.25 * (peak - floor), peak - 32)
    widened = np.convolve(loud, np.ones(17), "same") > 0
    return np.asarray(np.convolve(~widened, np.ones(13), "same") == 0, np.float32)


def _crop(spectra: Packed, frames: int, rng: Generator) -> Floats:
    start = rng.integers(max(1, len(spectra) - frames + 1))
    return unpack(spectra.take(np.arange(start, start + frames), axis=0, mode="wrap"))


def _spliced(spectra: Packed, frames: int, rng: Generator) -> Floats:
    """Two crops joined, so that a short recording cannot be recognised by its words."""
    first = int(rng.integers(frames // 4, 3 * frames // 4))
    return np.concatenate([_crop(spectra, first, rng), _crop(spectra, frames - first, rng)])


def _noise(bank: Bank, frames: int, rng: Generator, babble: float = 0.1) -> Floats:
    if rng.random() < babble:
        others = [bank.speech[i][0][ROOM] for i in rng.integers(len(bank.speech), size=4)]
        return np.asarray(np.sum([_crop(other, frames, rng) for other in others], axis=0))
    pool = bank.recorded_noise if bank.recorded_noise and rng.random() < 0.6 else bank.made_noise
    return _crop(pool[rng.integers(len(pool))], frames, rng) * _response(rng, handset=False)


def _at_ratio(noise: Floats, speech: Floats, decibels: float) -> Floats:
    wanted = speech[:, TELEPHONE_BINS].mean() * 10 ** (-decibels / 10)
    return noise * np.float32(wanted / (noise[:, TELEPHONE_BINS].mean() + 1e-12))


def _response(rng: Generator, *, handset: bool) -> Floats:
    """A microphone's power gain in each bin: broad slopes, resonances and roll-offs."""
    knots = rng.uniform(-1, 1, rng.integers(3, 12)) * rng.uniform(1, 9)
    decibels = np.interp(_POSITION, np.linspace(0, 1, len(knots)), knots)
    decibels += rng.normal(0, 3) * (2 * _POSITION - 1) + rng.normal(0, rng.uniform(0, 1.2), MEL_BINS)
    gains = 10 ** (decibels / 10)
    if handset and rng.random() < 0.7:
        gains /= 1 + (rng.uniform(100, 380) / CENTRE_HERTZ) ** rng.uniform(4, 10)
        gains /= 1 + (CENTRE_HERTZ / rng.uniform(3100, 3900)) ** rng.uniform(8, 24)
    elif rng.random() < 0.3:
        gains /= 1 + (rng.uniform(50, 250) / CENTRE_HERTZ) ** rng.uniform(2, 6)
        gains /= 1 + (CENTRE_HERTZ / rng.uniform(4800, 9000)) ** rng.uniform(6, 40)
    return np.asarray(gains, np.float32)


def _ripple(rng: Generator) -> Floats:
    """Peaks and dips at every scale. Without them, a recording's own tell who is speaking."""
    decibels = sum(
        np.interp(_POSITION, np.linspace(0, 1, knots), rng.normal(0, spread, knots))
        for knots, spread in ((8, 3), (20, 2.5), (MEL_BINS, 1.5))
    )
    return np.asarray(10 ** (decibels * rng.uniform(0.2, 1.1) / 10), np.float32)


def _with_tail(power: Floats, rng: Generator) -> Floats:
    """A room, roughly: each bin rings on and dies away."""
    seconds = rng.uniform(0.15, 0.7) * np.linspace(1.2, rng.uniform(0.5, 1.2), MEL_BINS)
    decay = (10 ** (-0.06 / seconds)).astype(np.float32)
    share = 10 ** (rng.uniform(-12, 2) / 10) * (1 - decay) * rng.gamma(4, 0.25, MEL_BINS)
    ripple = np.exp(0.45 * rng.standard_normal(power.shape, np.float32))
    _ring(power, decay, (share * ripple).astype(np.float32))
    return power


@kernel
def _ring(power: Floats, decay: Floats, share: Floats) -> None:
    tail = np.zeros(len(decay), np.float32)
    for frame in range(len(power)):
        for i in range(len(decay)):
            direct = power[frame, i]
            power[frame, i] += tail[i] * share[frame, i]
            tail[i] = tail[i] * decay[i] + direct


def _normalised(power: Floats, rng: Generator) -> Floats:
    """As at the start of a stream, in its middle, or after something louder."""
    loudest = power[..., TELEPHONE_BINS].sum(axis=2).max(axis=1)
    earlier = 10 ** (rng.normal(-1, 6, len(power)) / 10) * (rng.random(len(power)) < 0.7)
    divide_by_peak(power, np.arange(len(power)), (loudest * earlier).astype(np.float32))
    return log_spectra(power)


def _blur_bins(spectra: Floats, rng: Generator) -> None:
    low = rng.integers(MEL_BINS - 2)
    bins = spectra[:, low : low + rng.integers(2, 9)]
    bins[:] = bins.mean()
