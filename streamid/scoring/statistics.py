"""What the models have heard of one voice. Sufficient statistics add up."""

from collections.abc import Iterable, Sequence

import numpy as np

from streamid.compute.arrays import Floats
from streamid.compute.jit import kernel
from streamid.frontend.bands import Band


class Statistics:
    """For each band that was analysed, the models' statistics end to end and its seconds of speech."""

    __slots__ = ("band_seconds", "seconds", "vectors")

    def __init__(self) -> None:
        self.seconds = 0.0
        self.band_seconds: dict[Band, float] = {}
        self.vectors: dict[Band, Floats] = {}

    @classmethod
    def total(cls, parts: Iterable[Statistics]) -> Statistics:
        """A sum that shares no memory with its parts."""
        total = cls()
        for part in parts:
            total.add(part)
        return total

    @property
    def band(self) -> Band:
        """The band of most of the speech."""
        wide = self.band_seconds.get(Band.WIDE, 0.0)
        return Band.WIDE if wide > self.seconds / 2 else Band.NARROW

    def add_held_back(self, band: Band, vector: Floats) -> None:
        """In a band that is not here yet. Its seconds were counted when the speech came."""
        self.vectors[band], self.band_seconds[band] = vector, 0.0

    def add(self, other: Statistics, keep: float = 1.0) -> None:
        """Scale what is here by `keep`, then add `other`."""
        self.seconds = keep * self.seconds + other.seconds
        for band, vector in self.vectors.items():
            self.band_seconds[band] *= keep
            if band in other.vectors:
                _scale_and_add(vector, keep, other.vectors[band])
            elif keep != 1:
                vector *= np.float32(keep)
        for band, vector in other.vectors.items():
            if band not in self.vectors:
                self.vectors[band] = vector.copy()
            self.band_seconds[band] = self.band_seconds.get(band, 0.0) + other.band_seconds[band]


def stack(voices: Sequence[Statistics], band: Band, span: slice) -> Floats:
    """[voices, span]"""
    return np.concatenate([voice.vectors[band][span] for voice in voices]).reshape(len(voices), -1)


def seconds_of(voices: Sequence[Statistics], band: Band) -> Floats:
    return np.array([voice.band_seconds[band] for voice in voices], np.float32)


@kernel
def _scale_and_add(total: Floats, keep: float, more: Floats) -> None:
    for i in range(len(total)):
        # Arithmetic on values that have faded into the denormal range is very slow.
        kept = np.float32(keep) * total[i] if abs(total[i]) > np.float32(1e-15) else np.float32(0)
        total[i] = kept + more[i]
