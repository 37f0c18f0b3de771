"""Recordings written by FFmpeg."""

import io
from fractions import Fraction

import av
import numpy as np
import soxr

from tests.support import pieces


def encode(path, samples, codec, rate, layout="mono", **options):
    return encode_tracks(path, [[(0, samples)]], codec, rate, layout, **options)


def encode_tracks(path, tracks, codec, rate, layout="mono", *, default=None, muxer=None, options=None):
    """A track is a list of (start in seconds, samples at 16 kHz)."""
    with av.open(str(path), "w", muxer, options) as container:
        streams = [container.add_stream(codec, rate=rate, layout=layout) for _ in tracks]
        for stream in streams:
            stream.codec_context.bit_rate = 64_000
        if default is not None:
            streams[default - 1].disposition = av.stream.Disposition.default.value
        for stream, stretches in zip(streams, tracks, strict=True):
            for start, samples in stretches:
                for number, piece in enumerate(pieces(soxr.resample(samples, 16_000, rate), 960)):
                    frame = av.AudioFrame.from_ndarray(piece[None], "flt", "mono")
                    frame.sample_rate, frame.time_base = rate, Fraction(1, rate)
                    frame.pts = round(start * rate) + 960 * number
                    container.mux(stream.encode(frame))
            container.mux(stream.encode(None))
    return path


class Pipe(io.RawIOBase):
    """Cannot seek, and gives little at a time."""

    def __init__(self, data):
        self._file = io.BytesIO(data)

    def read(self, size):
        return self._file.read(min(size, 3000))


def in_turns(one, other, seconds=3, rate=16_000):
    """[samples, 2]: a call with a party on each channel, the first one first."""
    length = min(len(one), len(other))
    first = np.arange(length) // int(seconds * rate) % 2 == 0
    return np.stack([one[:length] * first, other[:length] * ~first], axis=1)
