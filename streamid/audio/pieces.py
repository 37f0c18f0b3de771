"""Decoded frames and arrays, as pieces of floats with one rate and one number of channels."""

from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from typing import Any, NamedTuple, cast

import av
import numpy as np
from numpy.typing import NDArray

from streamid.audio.formats import MOST_CHANNELS, AudioFormat, Encoding, require_sound_samples
from streamid.audio.kinds import Headerless
from streamid.compute.arrays import Floats
from streamid.errors import AudioError

PIECE_SAMPLES = 1 << 16
_SIXTEEN_BITS = AudioFormat(encoding="s16le")


class Piece(NamedTuple):
    samples: Floats
    """[samples, channels]."""
    rate: int


def frame_pieces(
    items: Iterable[av.AudioFrame | float], piece_samples: int, rate: int | None = None
) -> Iterator[Piece]:
    """Frames and seconds of silence. Joined recordings may change their settings; the first ones hold."""
    channels, silence = 0, 0.0
    for settings, run in groupby(items, _settings):
        if settings is None:
            silence += sum(cast(Iterator[float], run))
            continue
        own = AudioFormat(settings[0], channels=settings[1])
        rate, channels = rate or own.sample_rate, channels or own.channels
        for left in range(round(silence * rate), 0, -piece_samples):
            yield Piece(np.zeros((min(left, piece_samples), channels), np.float32), rate)
        silence = 0.0
        frames = cast(Iterator[av.AudioFrame], run)
        plain = settings[3] == "s16" and own.sample_rate == rate
        for flat in _scaled(frames, piece_samples) if plain else _converted(frames, rate, piece_samples):
            samples = flat.reshape(-1, own.channels)
            if own.channels != channels:
                samples = samples.mean(1, keepdims=True).repeat(channels, 1)
            yield Piece(samples, rate)


def _settings(item: av.AudioFrame | float) -> tuple[int, int, str, str] | None:
    if isinstance(item, float):
        return None
    layout = item.layout
    return item.sample_rate, layout.nb_channels, layout.name, item.format.name


def _scaled(frames: Iterable[av.AudioFrame], piece_samples: int) -> Iterator[Floats]:
    """16-bit frames. Setting up FFmpeg's converter takes longer than reading a short file."""
    data, samples = bytearray(), 0
    for frame in frames:
        data += memoryview(frame.planes[0])[: 2 * frame.samples * frame.layout.nb_channels]
        if (samples := samples + frame.samples) >= piece_samples:
            yield _SIXTEEN_BITS.decode(data)
            data, samples = bytearray(), 0
    if data:
        yield _SIXTEEN_BITS.decode(data)


def _converted(frames: Iterable[av.AudioFrame], rate: int, piece_samples: int) -> Iterator[Floats]:
    converter = av.AudioResampler("flt", rate=rate, frame_size=piece_samples)
    for frame in chain(frames, [None]):
        if frame is not None:
            frame.pts = None
        for converted in converter.resample(frame):
            require_sound_samples(samples := np.asarray(converted.to_ndarray(), np.float32))
            yield samples


def array_pieces(array: NDArray[Any], stated: Headerless, piece_samples: int) -> Iterator[Piece]:
    """Of integers or floats; channels lie along the shorter axis."""
    if stated.sample_rate is None:
        raise AudioError("an array needs its sample_rate")
    if array.dtype.kind not in "iuf" or array.ndim not in (1, 2):
        raise AudioError(
            f"an array must be of integers or floats, in 1 or 2 axes, not {array.dtype}{list(array.shape)}"
        )
    if not array.size:
        return
    if array.ndim == 1:
        array = array[: len(array) - len(array) % (stated.channels or 1)].reshape(-1, stated.channels or 1)
    elif len(array) < array.shape[1]:
        array = array.T
    rate = AudioFormat(stated.sample_rate, channels=array.shape[1]).sample_rate
    if stated.encoding in ("mulaw", "alaw") and array.dtype == np.uint8:
        companded = AudioFormat(rate, cast(Encoding, stated.encoding))
        array = companded.decode(array.tobytes()).reshape(array.shape)
    centre, scale = 0.0, 1.0
    if array.dtype.kind != "f":
        # A list of 16-bit values becomes an array of 64-bit ones, so the type does not give the scale.
        bits = 8 * array.itemsize
        centre = 2.0 ** (bits - 1) if array.dtype.kind == "u" else 0.0
        peak = max(float(array.max()) - centre, centre - float(array.min()))
        scale = 1 / max(peak, 2.0 ** (min(bits, 16) - 1))
    for start in range(0, len(array), piece_samples):
        samples = (array[start : start + piece_samples].astype(np.float64) - centre) * scale
        require_sound_samples(samples)
        yield Piece(np.ascontiguousarray(samples, np.float32), rate)


def side_by_side(tracks: list[Iterator[Piece]]) -> Iterator[Piece]:
    """Tracks of one rate as the channels of one. Those that end early go on as silence."""
    started = [(first, track) for track in tracks if (first := next(track, None))]
    held, rate = [first.samples for first, _ in started], started[0][0].rate
    if sum(samples.shape[1] for samples in held) > MOST_CHANNELS:
        raise AudioError(f"its audio tracks have more than {MOST_CHANNELS} channels in all")
    while lengths := [len(samples) for samples in held if len(samples)]:
        count = min(lengths)
        parts = [own[:count] if len(own) else np.zeros((count, own.shape[1]), np.float32) for own in held]
        yield Piece(np.concatenate(parts, axis=1), rate)
        for number, (_, track) in enumerate(started):
            rest = held[number][count:]
            held[number] = rest if len(rest) else next(track, Piece(rest, rate)).samples
