"""A recording in place of a microphone."""

from collections.abc import Iterator
from itertools import chain

import av

RATE = 16_000


def chunks(path: str, seconds: float) -> Iterator[bytes]:
    """Of 16-bit mono."""
    resampler = av.AudioResampler("s16", "mono", RATE, frame_size=round(RATE * seconds))
    with av.open(path) as file:
        for frame in chain(file.decode(audio=0), [None]):
            yield from (piece.to_ndarray().tobytes() for piece in resampler.resample(frame))
