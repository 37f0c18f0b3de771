"""In a large gallery, the first model picks the few people who are worth every model's time."""

from collections.abc import Iterable, Sequence

import numpy as np

from streamid.compute.arrays import Floats, Ints
from streamid.compute.order import highest
from streamid.scoring.caution import Comparison, Signs
from streamid.scoring.panels import Panel
from streamid.scoring.statistics import Statistics, seconds_of

LARGEST_EXHAUSTIVE = 256
SHORTLIST = 16
UNSCORED = np.float32(-np.inf)
_PAIRS_A_PASS = 256


class Shortlists:
    """For one batch of voices. Ratios [voices, people] are `UNSCORED` where none was asked for."""

    def __init__(
        self, voices: Sequence[Statistics], people: int, comparisons: Iterable[tuple[Panel, list[int]]]
    ) -> None:
        self.llrs, self.plain_llrs = np.full((2, len(voices), people), UNSCORED)
        self.unfamiliarity = np.zeros(len(voices), np.float32)
        self._sweeps = [_Sweep(panel, voices, rows) for panel, rows in comparisons]
        for sweep in reversed(self._sweeps):
            self.unfamiliarity[sweep.voices] = sweep.unfamiliarity
            self._record(sweep, sweep.voices, sweep.best, sweep.llrs, sweep.signs)

    def extend(self, voice: int, positions: Ints, most: int) -> None:
        """Have ratios for the `most` likeliest of these people in each band."""
        compared = np.zeros(len(positions), np.bool_)
        for sweep in self._sweeps:
            if (row := sweep.rows.get(voice)) is None:
                continue
            columns = sweep.panel.columns[positions]
            compared |= columns >= 0
            columns = columns[columns >= 0]
            if len(columns) > most:
                columns = columns[np.argpartition(sweep.rough[row, columns], -most)[-most:]]
            lacking = columns[self.llrs[voice, sweep.panel.positions[columns]] == UNSCORED][None]
            if lacking.size:
                llrs, signs = sweep.ratios(np.array([row]), lacking), sweep.signs_beyond(row, lacking.size)
                self._record(sweep, np.array([voice]), lacking, llrs, signs)
        self.llrs[voice, positions[~compared]] = self.plain_llrs[voice, positions[~compared]] = 0

    def _record(self, sweep: _Sweep, voices: Ints, columns: Ints, llrs: Floats, signs: Signs) -> None:
        where = voices[:, None], sweep.panel.positions[columns]
        self.plain_llrs[where], self.llrs[where] = llrs, sweep.panel.caution(llrs, signs, columns)


class _Sweep:
    """One panel's rough scores of some of the batch's voices, and the ratios of each one's `best`."""

    def __init__(self, panel: Panel, voices: Sequence[Statistics], chosen: list[int]) -> None:
        self.panel, self.voices = panel, np.array(chosen)
        self.rows = {voice: row for row, voice in enumerate(chosen)}
        self.rough, self.unfamiliarity, self._ratios = panel.sweep(own := [voices[i] for i in chosen])
        self.best = np.array([highest(row, SHORTLIST) for row in self.rough])
        self.llrs = self.ratios(np.arange(len(chosen)), self.best)
        self.signs = panel.caution.signs(
            Comparison(self.llrs, seconds_of(own, panel.band), self.unfamiliarity)
        )

    def ratios(self, rows: Ints, columns: Ints) -> Floats:
        """`columns` is [rows, some]."""
        pairs = rows.repeat(columns.shape[1]), columns.ravel()
        passes = (slice(start, start + _PAIRS_A_PASS) for start in range(0, columns.size, _PAIRS_A_PASS))
        return np.concatenate([self._ratios(pairs[0][s], pairs[1][s]) for s in passes]).reshape(columns.shape)

    def signs_beyond(self, row: int, count: int) -> Signs:
        """For people who are not among the best, and so have the same peers as the last of those."""
        voices, people, spread, pairs = self.signs
        last = pairs[:, row, None, self.llrs[row].argmin(), None]
        return Signs(voices[row, None], people, spread[row, None], last.repeat(count, 2))
