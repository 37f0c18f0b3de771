"""In a large gallery, the first model picks the few people who are worth every model's time."""

from collections.abc import Iterable, Sequence

import numpy as np

from streamid.compute.arrays import Ints
from streamid.compute.order import highest
from streamid.scoring.panels import Panel
from streamid.scoring.statistics import Statistics

LARGEST_EXHAUSTIVE = 256
SHORTLIST = 16
UNSCORED = np.float32(-np.inf)
_PAIRS_A_PASS = 256


class Shortlists:
    """For one batch of voices. `llrs` [voices, people] is `UNSCORED` where no ratio was asked for."""

    def __init__(
        self, voices: Sequence[Statistics], people: int, comparisons: Iterable[tuple[Panel, list[int]]]
    ) -> None:
        self.llrs = np.full((len(voices), people), UNSCORED)
        self._sweeps = [_Sweep(panel, voices, rows) for panel, rows in comparisons]
        for sweep in self._sweeps:
            best = np.array([highest(row, SHORTLIST) for row in sweep.rough])
            self._score(sweep, np.arange(len(best)).repeat(best.shape[1]), best.ravel())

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
            lacking = columns[self.llrs[voice, sweep.panel.positions[columns]] == UNSCORED]
            self._score(sweep, np.full(len(lacking), row), lacking)
        self.llrs[voice, positions[~compared]] = 0

    def _score(self, sweep: "_Sweep", rows: Ints, columns: Ints) -> None:
        for start in range(0, len(rows), _PAIRS_A_PASS):
            some = slice(start, start + _PAIRS_A_PASS)
            where = sweep.voices[rows[some]], sweep.panel.positions[columns[some]]
            self.llrs[where] = sweep.ratios(rows[some], columns[some])


class _Sweep:
    """One panel's rough scores of some of the batch's voices."""

    def __init__(self, panel: Panel, voices: Sequence[Statistics], chosen: list[int]) -> None:
        self.panel, self.voices = panel, np.array(chosen)
        self.rows = {voice: row for row, voice in enumerate(chosen)}
        self.rough, self.ratios = panel.sweep([voices[i] for i in chosen])
