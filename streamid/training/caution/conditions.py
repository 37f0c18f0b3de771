"""Conditions that a whole population can share: one room, one device, one kind of voice.

A family draws a condition, which then treats everyone's 16 kHz speech alike.
"""

from collections.abc import Callable

import numpy as np
import soxr
from numpy.random import Generator, default_rng
from scipy import signal

from streamid.compute.arrays import Floats
from streamid.frontend.spectra import NARROW_RATE, WIDE_RATE
from streamid.training.channels import Channels, at_level, coloured, rms, sped_up
from streamid.training.codecs import through_codec

Condition = Callable[[Floats], Floats]

_FRAMES = {"nperseg": 512, "noverlap": 384}
# FFmpeg's encoder and decoder, the sample rate, and the bit rates to draw from.
_CODECS = (
    ("libopus", "libopus", WIDE_RATE, (6_000, 9_000, 12_000)),
    ("libmp3lame", "mp3", WIDE_RATE, (8_000, 16_000, 24_000)),
    ("g722", "g722", WIDE_RATE, (64_000,)),
    ("g723_1", "g723_1", NARROW_RATE, (6_300,)),
    ("libopus", "libopus", NARROW_RATE, (6_000,)),
)


def _seed(rng: Generator) -> int:
    """For a channel that is drawn again, the same, for every recording."""
    return int(rng.integers(1 << 62))


def _background(channels: Channels, rng: Generator, snr_db: float) -> Condition:
    """Some seconds of one noise."""
    if channels.noises and rng.random() < 0.8:
        noise = channels.noises[rng.integers(len(channels.noises))]
        noise = np.roll(noise, rng.integers(len(noise)))[: rng.choice([5, 20]) * WIDE_RATE]
    else:
        noise = coloured(rng.standard_normal(5 * WIDE_RATE, np.float32), 15, rng)
        hum = signal.sawtooth(2 * np.pi * rng.uniform(50, 250) * np.arange(len(noise)) / WIDE_RATE)
        noise = at_level(noise, 0) + np.float32(rng.choice([0, 2])) * hum.astype(np.float32)
    one = Channels([], [noise])
    return lambda audio: one.noisy(audio, snr_db, rng)


def noise(channels: Channels, rng: Generator) -> Condition:
    return _background(channels, rng, rng.uniform(3, 18))


def room(channels: Channels, rng: Generator) -> Condition:
    """One seat, microphone and background."""
    seat, microphone, depth = _seed(rng), _seed(rng), rng.uniform(3, 10)
    background = _background(channels, rng, rng.uniform(14, 35))
    return lambda audio: background(
        coloured(channels.reverberant(audio, default_rng(seat)), depth, default_rng(microphone))
    )


def device(channels: Channels, rng: Generator) -> Condition:
    """An uneven response with resonances, as from a cheap microphone, a loudspeaker or a mask."""
    seed, depth = _seed(rng), rng.uniform(6, 18)
    edges = [rng.choice([60, 150, 300, 600]), rng.choice([2500, 4000, 5500, 7000, 7800, 7800])]
    band = signal.butter(rng.integers(1, 5), edges, "bandpass", fs=WIDE_RATE, output="sos")
    peaks = [
        (rng.uniform(0, 4), signal.iirpeak(300 * 2 ** rng.uniform(0, 4), rng.uniform(2, 10), fs=WIDE_RATE))
        for _ in range(3)
    ]

    def change(audio: Floats) -> Floats:
        audio = signal.sosfilt(band, coloured(audio, depth, default_rng(seed)))
        return np.asarray(
            audio + sum(gain * signal.lfilter(*peak, audio) for gain, peak in peaks), np.float32
        )

    return change


def distortion(channels: Channels, rng: Generator) -> Condition:
    """Overdriven, lopsided, or with too few bits."""
    gain, steps = np.float32(2 ** rng.uniform(1.5, 4.5)), np.float32(2 ** rng.uniform(3.5, 6))
    curves: list[Condition] = [
        lambda audio: np.clip(gain * audio, -1, 1),
        lambda audio: np.tanh(gain * audio),
        lambda audio: np.clip(gain * audio, -0.2, 2),
        lambda audio: np.asarray(np.round(steps * audio) / steps, np.float32),
    ]
    curve = curves[rng.choice(4, p=[0.4, 0.2, 0.2, 0.2])]
    return lambda audio: curve(audio / (np.abs(audio).max() + np.float32(1e-9)))


def voice(channels: Channels, rng: Generator) -> Condition:
    """Smaller or larger speakers."""
    factor = rng.uniform(1.1, 1.45) if rng.random() < 0.6 else rng.uniform(0.72, 0.9)
    return lambda audio: sped_up(audio, factor)


def codec(channels: Channels, rng: Generator) -> Condition:
    encoder, decoder, rate, bit_rates = _CODECS[rng.integers(len(_CODECS))]
    bit_rate = int(rng.choice(bit_rates))

    def change(audio: Floats) -> Floats:
        sent = soxr.resample(at_level(audio, -24), WIDE_RATE, rate)
        received: Floats = soxr.resample(
            through_codec(sent, rate, encoder, decoder, bit_rate), rate, WIDE_RATE
        )
        return received

    return change


def processing(channels: Channels, rng: Generator) -> Condition:
    """A noise suppressor, a compressor, an echo or lost packets."""
    background, strength = _background(channels, rng, rng.uniform(8, 25)), rng.uniform(0.3, 1)
    delay = int(WIDE_RATE * 0.002 * 100 ** rng.random())

    def suppressed(audio: Floats) -> Floats:
        spectra = signal.stft(background(audio), **_FRAMES)[2]
        power = np.square(np.abs(spectra)) + 1e-14
        floor = 10 * strength * np.quantile(power, 0.3, axis=1, keepdims=True)
        return np.asarray(
            signal.istft(spectra * np.maximum(1 - floor / power, 0.03), **_FRAMES)[1], np.float32
        )

    def compressed(audio: Floats) -> Floats:
        power = signal.lfilter([0.003], [1, -0.997], np.square(audio)) + (0.02 * rms(audio)) ** 2
        return np.asarray(audio / power ** (0.25 + strength / 4), np.float32)

    def echoed(audio: Floats) -> Floats:
        return audio + np.float32(0.9 * strength) * np.roll(audio, delay)

    def gapped(audio: Floats) -> Floats:
        kept: Floats = audio * (rng.random(len(audio) // 320 + 1) > 0.2 * strength).repeat(320)[: len(audio)]
        return kept

    return [suppressed, suppressed, compressed, echoed, gapped][rng.integers(5)]


def phonation(channels: Channels, rng: Generator) -> Condition:
    """The vocal tract kept and its source replaced: hoarse, whispered or on one pitch."""
    pitch, share = rng.choice([0, 0, rng.uniform(90, 220)]), rng.uniform(0.4, 1)

    def change(audio: Floats) -> Floats:
        source = rng.standard_normal(len(audio), np.float32)
        if pitch:
            source[:: int(WIDE_RATE / pitch)] += 100
        spectra = signal.stft(audio, **_FRAMES)[2]
        cepstra = np.fft.irfft(np.log(np.abs(spectra) + 1e-7), axis=0)
        cepstra[30:-29] = 0
        shaped = signal.stft(source, **_FRAMES)[2] * np.exp(np.fft.rfft(cepstra, axis=0).real)
        made = at_level(signal.istft(shaped, **_FRAMES)[1][: len(audio)], 0)
        return np.asarray(share * made + (1 - share) * at_level(audio, 0), np.float32)

    return change


FAMILIES = {f.__name__: f for f in (noise, room, device, distortion, voice, codec, processing, phonation)}


def shared_condition(
    families: list[str], channels: Channels, rng: Generator, *, telephone: bool
) -> Callable[[Floats], tuple[Floats, int]]:
    """One condition of each family in turn, then perhaps one telephone line. Gives audio and its rate."""
    changes, line = [FAMILIES[family](channels, rng) for family in families], _seed(rng)

    def through(audio: Floats) -> tuple[Floats, int]:
        for change in changes:
            audio = change(audio)
        if telephone:
            return channels.telephone(audio, default_rng(line)), NARROW_RATE
        return at_level(audio, -26), WIDE_RATE

    return through
