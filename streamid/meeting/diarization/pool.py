"""A meeting's speech as a bounded number of pieces, each of one voice. Nothing here reaches the store."""

import copy

import numpy as np

from streamid.compute.arrays import Doubles, Floats, Ints
from streamid.meeting.diarization.clustering import cluster, totals
from streamid.meeting.diarization.priors import Priors
from streamid.scoring.statistics import Statistics

_MOST_PIECES = 160
_COMPACT_PIECES = 120


class Pool:
    """A row for each piece. Its arrays and statistics are replaced, never changed, so copies are cheap."""

    def __init__(self, size: int, models: int) -> None:
        self.sums: Floats = np.empty((0, size), np.float32)
        self.weights: Floats = np.empty((0, models), np.float32)
        self.owners: Ints = np.empty(0, np.int64)
        self.statistics: tuple[Statistics, ...] = ()

    @property
    def full(self) -> bool:
        return len(self.owners) >= _MOST_PIECES

    def add(self, total: Floats, weights: Floats, owner: int, statistics: Statistics) -> None:
        self.sums, self.weights = np.vstack([self.sums, total]), np.vstack([self.weights, weights])
        self.owners, self.statistics = np.append(self.owners, owner), (*self.statistics, statistics)

    def compact(self, scales: Doubles, priors: Priors) -> Ints:
        """Join the most alike pieces of each voice. Gives each piece's new row."""
        count = _COMPACT_PIECES
        rows = cluster(self.sums, self.weights, scales, priors, fewest=count, most=count, groups=self.owners)
        members = [np.flatnonzero(rows == row) for row in range(count)]
        self.sums, self.weights = totals(self.sums, rows, count), totals(self.weights, rows, count)
        self.owners = self.owners[[own[0] for own in members]]
        self.statistics = tuple(
            self.total(own) if len(own) > 1 else self.statistics[own[0]] for own in members
        )
        return rows

    def total(self, rows: Ints) -> Statistics:
        return Statistics.total(self.statistics[row] for row in rows)

    def copy(self) -> Pool:
        return copy.copy(self)
