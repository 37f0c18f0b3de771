"""Scoring some of a gallery's people in one band."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from streamid.compute.arrays import Floats, Ints
from streamid.frontend.bands import Band
from streamid.scoring.calibration import BandCalibration, enrollment_term
from streamid.scoring.fusion import Ensemble
from streamid.scoring.statistics import Statistics
from streamid.scoring.voiceprint import Voiceprint

PairRatios = Callable[[Ints, Ints], Floats]
"""The ratio of each pair of a voice, by its number, and a person, by their column in the panel."""


class Panel:
    """With `shortlisted`, only the first model scores everyone, and the others score chosen pairs."""

    def __init__(
        self, ensemble: Ensemble, calibration: BandCalibration, band: Band, prints: Sequence[Voiceprint],
        members: Sequence[bool], *, shortlisted: bool,
    ) -> None:  # fmt: skip
        self.band, self._calibration = band, calibration
        self.positions = np.flatnonzero(members)
        """Of each column's person in the gallery."""
        self.columns = np.full(len(prints), -1)
        self.columns[self.positions] = np.arange(len(self.positions))
        seconds, packed = zip(*(prints[i].bands[band] for i in self.positions.tolist()), strict=True)
        self._enrollment = enrollment_term(np.array(seconds, np.float32))
        models = list(zip(ensemble.models, ensemble.spans[band], zip(*packed, strict=True), strict=True))
        sweeping, self._pairing = (models[:1], models[1:]) if shortlisted else (models, [])
        self._scorers = [(model.scorer(model.unpack(own, band), band), span) for model, span, own in sweeping]

    def place(self, rows: list[int]) -> Any:
        """The index of this panel's scores of these voices in an array of [voices, everyone]."""
        everyone = len(self.positions) == len(self.columns)
        return rows if everyone else (np.array(rows)[:, None], self.positions)

    def llrs(self, voices: Sequence[Statistics]) -> Floats:
        """[voices, people]. Not for a shortlisted panel."""
        scores = [score(self._stacked(voices, span)) for score, span in self._scorers]
        return self._calibration.llrs(scores, self._seconds(voices), self._enrollment)

    def sweep(self, voices: Sequence[Statistics]) -> tuple[Floats, PairRatios]:
        """The first model's raw scores [voices, people], and the way to any of their ratios."""
        ((score, span),) = self._scorers
        rough, seconds = score(self._stacked(voices, span)), self._seconds(voices)
        pairing = [
            (model.pair_scorer(self._stacked(voices, span), self.band), own)
            for model, span, own in self._pairing
        ]

        def ratios(rows: Ints, columns: Ints) -> Floats:
            people = columns.tolist()
            scores = [
                rough[rows, columns],
                *(score(rows, [own[i] for i in people]) for score, own in pairing),
            ]
            enrollment = self._enrollment[columns, None]
            return self._calibration.llrs([own[:, None] for own in scores], seconds[rows], enrollment)[:, 0]

        return rough, ratios

    def _stacked(self, voices: Sequence[Statistics], span: slice) -> Floats:
        return np.concatenate([voice.vectors[self.band][span] for voice in voices]).reshape(len(voices), -1)

    def _seconds(self, voices: Sequence[Statistics]) -> Floats:
        return np.array([voice.band_seconds[self.band] for voice in voices], np.float32)
