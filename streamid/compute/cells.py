"""Frames kept in a table of fixed size, which can be summed and faded.

A fine quantiser sends each frame to a cell, which keeps the count, sum and sum of squares of its
frames. Seconds of speech leave a frame or two in each occupied cell, so little is lost.
"""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from streamid.compute.affine import Affine
from streamid.compute.arrays import Floats, Ints
from streamid.compute.jit import kernel

_FADED = 1e-2  # of a frame; such cells are not worth scoring
_FRAMES_A_PASS = 1024


class Cells(NamedTuple):
    """Groups of frames."""

    counts: Floats
    moments: Floats
    """[cells, 2 * size]: the mean, then the mean square."""

    @property
    def means(self) -> Floats:
        return self.moments[:, : self.moments.shape[1] // 2]

    def average(self, values: Floats) -> Floats:
        """Over the frames, of a row of values for each cell; zeros if there are none."""
        average: Floats = np.einsum("i,ij->j", self.counts, values) / max(
            self.counts.sum(), np.float32(_FADED)
        )
        return average

    def centred(self) -> Cells:
        """As if the mean of all the frames had been taken from each."""
        return Cells(self.counts, shifted(np.float32(1), self.moments, self.average(self.means)))


def shifted(counts: Floats | np.float32, sums: Floats, shift: Floats) -> Floats:
    """Sums of frames, then perhaps of their squares, as if `shift` had been taken from each frame."""
    firsts, squares = np.split(sums, [shift.shape[-1]], axis=-1)
    moved = firsts - counts * shift
    return (
        np.concatenate([moved, squares - shift * (firsts + moved)], axis=-1) if squares.shape[-1] else moved
    )


class Quantiser:
    def __init__(self, centres: Floats) -> None:
        self._closeness = Affine(centres, -0.5 * np.square(centres).sum(1))
        self._shape = len(centres), 1 + 2 * centres.shape[1]
        self.table_size: int = self._shape[0] * self._shape[1]

    def nearest(self, frames: Floats) -> Ints:
        starts = range(0, len(frames), _FRAMES_A_PASS)
        return np.concatenate([self._closeness(frames[i : i + _FRAMES_A_PASS]).argmax(1) for i in starts])

    def tables(self, frames: Floats, lengths: Ints) -> Floats:
        """[runs, table_size]. The frames are consecutive runs of these lengths."""
        tables = np.zeros((len(lengths), *self._shape), np.float32)
        _tabulate(frames, np.arange(len(lengths)).repeat(lengths), self.nearest(frames), tables)
        return tables.reshape(len(lengths), -1)

    def occupied(self, table: Floats) -> Cells:
        rows = table.reshape(self._shape)
        rows = rows[rows[:, 0] > _FADED]
        return Cells(rows[:, 0], np.divide(rows[:, 1:], rows[:, :1]))

    def cells(self, frames: Floats) -> Cells:
        return self.occupied(self.tables(frames, np.array([len(frames)])))


def fit_centres(frames: Floats, count: int, rng: Generator, rounds: int = 6) -> Floats:
    """Lloyd's algorithm, from frames drawn at random."""
    centres = frames[rng.permutation(len(frames))[:count]]
    for _ in range(rounds):
        centres = Quantiser(centres).cells(frames).means
    return centres


@kernel
def _tabulate(frames: Floats, runs: Ints, cells: Ints, tables: Floats) -> None:
    size = frames.shape[1]
    for frame in range(len(frames)):
        sums = tables[runs[frame], cells[frame]]
        sums[0] += 1
        for i in range(size):
            sums[1 + i] += frames[frame, i]
            sums[1 + size + i] += frames[frame, i] ** 2
