"""What the enrolled people show about impostors, since each is an impostor to all the others."""

import math
from collections.abc import Sequence
from functools import cache
from statistics import NormalDist

import numpy as np

from streamid.compute.arrays import Bools, Floats, Ints
from streamid.compute.jit import kernel
from streamid.compute.order import highest

_NEAREST_SHARE = 0.2
_MOST_NEAREST = 8
_SCORE_LEAD, _LIKENESS_LEAD = 2.0, 5.0  # the most that one peer counts above the next
_LIKENESS_SPREAD = 1.5  # of ordinary strangers, against a cohort's
_HALF_SURE_PEERS = 8
_USUAL_SPREAD = 2.5  # of true Gaussian ratios at an equal error rate of a tenth
_TAIL_SHARE, _LONGEST_TAIL = 0.4, 16
_COPY_SHARE = 0.85  # of a profile's likeness to itself; only the same recording comes this close
_TWIN_LIKENESS, _TWIN_LEAD, _FAMILIAR = 11.5, 4.0, 1.5


class Peers:
    """Immutable. Every measure is in deviations above what ordinary strangers would show."""

    def __init__(self, unfamiliarity: Floats, among: Sequence[Floats] = ()) -> None:
        """For each enrolment, with each model's `Likeness.among`."""
        people = len(unfamiliarity)
        self._distinct: Ints | slice = slice(None)
        self._voice_of: Ints | slice = slice(None)
        self.count = people - 1
        """Of each person's peers. A voice that is enrolled under several names counts once."""
        self.nearest = np.zeros(people, np.float32)
        """How like each person their nearest peers are."""
        self.overall = 0.0
        """How alike everyone is."""
        if not among or people < 2:
            return
        same = _same_voice(np.mean(among, axis=0), unfamiliarity)
        if same.sum() > people:
            self._distinct, self._voice_of = np.unique(same.argmax(1), return_inverse=True)
            self.count = len(self._distinct) - 1
        if self.count:
            pairs = self._pooled(among)[self._distinct]
            self.overall = float(pairs[np.triu_indices(len(pairs), 1)].mean())
            self.nearest = self._excess(pairs, _LIKENESS_LEAD).diagonal()[self._voice_of]

    @property
    def sureness(self) -> np.float32:
        """From 0 with no peers, towards 1."""
        return np.float32(self.count / (self.count + _HALF_SURE_PEERS))

    def tail_spread(self, llrs: Floats) -> Floats:
        """[tests]: the deviation of impostors' ratios, from the upper part of each row."""
        last = min(int(_TAIL_SHARE * self.count), _LONGEST_TAIL, llrs.shape[1] - 1)
        if last < 4:
            return np.full(len(llrs), _USUAL_SPREAD, np.float32)
        # Half a rank, since the highest of all may or may not be an impostor's.
        ranked, expected = -np.sort(-llrs, axis=1), _blom(2.5, self.count) - _blom(last + 0.5, self.count)
        shown = (ranked[:, 2] - ranked[:, last]) / expected
        return np.asarray(self.sureness * shown + (1 - self.sureness) * _USUAL_SPREAD, np.float32)

    def score_excess(self, deviations: Floats) -> Floats:
        """[tests, people]: how high each person's peers score. In a crowd, the best few columns will do."""
        return self._excess(deviations[:, self._distinct], _SCORE_LEAD)[:, self._voice_of]

    def likeness_excess(self, likeness: Sequence[Floats]) -> Floats:
        """[tests, people]: how like the test each person's peers are, from each model's likeness."""
        return self._excess(self._pooled(likeness), _LIKENESS_LEAD)[:, self._voice_of]

    def _pooled(self, likeness: Sequence[Floats]) -> Floats:
        unit = np.float32(_LIKENESS_SPREAD * math.sqrt(len(likeness)))
        return sum(likeness[1:], likeness[0])[:, self._distinct] / unit

    def _excess(self, values: Floats, lead: float) -> Floats:
        excess = np.zeros(values.shape, np.float32)
        if self.count:
            _nearest_excess(np.ascontiguousarray(values), _expected(self.count), np.float32(lead), excess)
        return excess


def _same_voice(likeness: Floats, unfamiliarity: Floats) -> Bools:
    """In a harsh condition many are as alike as one voice, so a pair must stand out, in familiar audio."""
    itself = np.eye(len(likeness), dtype=np.bool_)
    runner_up = np.sort(np.where(itself, 0, likeness), axis=1)[:, -2]
    twin = (likeness > np.maximum(runner_up + _TWIN_LEAD, _TWIN_LIKENESS)) & (unfamiliarity < _FAMILIAR)
    same: Bools = itself | (twin & twin.T) | (likeness > _COPY_SHARE * likeness.diagonal())
    return same


@cache
def _expected(peers: int) -> Floats:
    """The highest few of so many standard normal values."""
    ranks = range(1, 1 + min(_MOST_NEAREST, math.ceil(_NEAREST_SHARE * peers)))
    return np.array([_blom(rank, peers) for rank in ranks], np.float32)


def _blom(rank: float, count: int) -> float:
    return -NormalDist().inv_cdf((rank - 0.375) / (count + 0.25))


@kernel
def _nearest_excess(values: Floats, expected: Floats, lead: np.float32, out: Floats) -> None:
    """For each column, the mean of the row's highest other values, less `expected`."""
    for row in range(len(values)):
        best = highest(values[row], len(expected) + 1)
        for left_out in range(len(best) - 1, -1, -1):
            first = second = total = np.float32(0)
            for rank in range(len(expected)):
                excess = values[row, best[rank + (rank >= left_out)]] - expected[rank]
                if rank == 0:
                    first = excess
                else:
                    second, total = max(second, excess), total + excess
            mean = (total + min(first, second + lead)) / np.float32(len(expected))
            if left_out == len(best) - 1:
                out[row] = mean
            else:
                out[row, best[left_out]] = mean
