"""Cuts a long turn at its pauses, into parts that can be shown, played or corrected one by one."""

from collections.abc import Iterator

import numpy as np

from streamid.compute.arrays import Bools, Ints
from streamid.models.segmenter import STEP_SECONDS

_LONGEST_STEPS = round(7 / STEP_SECONDS)  # that a subtitle should stay on the screen
_SHORTEST_STEPS = round(1.5 / STEP_SECONDS)
_PAUSE_STEPS = 2


def runs(flags: Bools) -> Ints:
    """[runs, 2]: where each run of true starts and ends."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


class Pauses:
    def __init__(self, quiet: Bools) -> None:
        """For each step."""
        starts, ends = runs(quiet).T
        long_enough = ends - starts >= _PAUSE_STEPS
        self._ends, self._lengths = ends[long_enough], (ends - starts)[long_enough]

    def cut(self, start: int, end: int) -> Iterator[tuple[int, int]]:
        """Each part starts where speech resumes, and keeps the pause after it. No word is cut."""
        while end - start > _LONGEST_STEPS:
            limits = start + _SHORTEST_STEPS, start + _LONGEST_STEPS, end - _SHORTEST_STEPS
            first, due, last = np.searchsorted(self._ends, limits, "right").tolist()
            if first >= last:
                break
            # The longest pause that comes in time, or else the next.
            in_time = self._lengths[first : max(min(due, last), first + 1)]
            cut = int(self._ends[first + in_time.argmax()])
            yield start, cut
            start = cut
        yield start, end
