"""Z-norm, T-norm and H-norm: any model's scores, in deviations above those of a cohort of impostors.

Z-norm scores the cohort's speech against the profile, T-norm the test against the cohort's profiles.
H-norm is Z-norm with only the cohort speech whose channel is of the same type as the test's.
"""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from streamid.compute.arrays import Arrays, Floats, Ints, load_arrays
from streamid.config.recognition import Normalization, RecognitionSettings
from streamid.frontend.analysis import Blocks
from streamid.frontend.bands import Band
from streamid.frontend.spectra import MEL_BINS
from streamid.models.protocol import Pace, Scorer, SpeakerModel, fingerprint

CHANNEL_SIZE = 1 + MEL_BINS
"""Statistics end with the count and the sum of the speech's log spectra."""


def cohort_path(model: SpeakerModel, settings: RecognitionSettings) -> Path:
    return settings.own_folder / f"impostors-{model.score_key}.npz"


def normalized(model: SpeakerModel, settings: RecognitionSettings) -> Normalized:
    """Until `streamid calibrate` has gathered a cohort, it can listen but has no calibration."""
    assert settings.normalization
    path = cohort_path(model, settings)
    return Normalized(model, settings.normalization, load_arrays(path) if path.exists() else {})


def channel_shapes(statistics: Floats, band: Band) -> Floats:
    """The mean log spectrum of each row, less its level: mostly the handset's response."""
    spectra = (statistics[:, -MEL_BINS:] / np.maximum(statistics[:, -CHANNEL_SIZE, None], 1e-6))[:, band.bins]
    return np.asarray(spectra - spectra.mean(1, keepdims=True), np.float32)


def channel_types(shapes: Floats, centres: Floats) -> Ints:
    types: Ints = np.square(shapes[:, None] - centres).sum(2).argmin(1)
    return types


class Normalized(SpeakerModel):
    """`cohort` has, for each band, impostors' statistics and the centres of the types of channel."""

    def __init__(self, model: SpeakerModel, kind: Normalization, cohort: Arrays) -> None:
        self.model, self.kind, self._cohort = model, kind, cohort
        self.has_embeddings, self.traits = model.has_embeddings, model.traits
        self.statistics_key = f"{model.statistics_key}+channel"
        settings = np.frombuffer(f"{kind} {model.score_key}".encode(), np.uint8)
        self.score_key = fingerprint(model.score_key.rpartition("-")[0], [settings, *cohort.values()])
        self._cohort_scorer = cache(lambda band: model.scorer(self.profiles(self._takes(band), band), band))

    def statistics_size(self, band: Band) -> int:
        return self.model.statistics_size(band) + CHANNEL_SIZE

    def new_state(self, band: Band, pace: Pace) -> Any:
        return self.model.new_state(band, pace)

    def observe(self, blocks: Blocks, band: Band, states: Sequence[Any]) -> Floats:
        speech = blocks.speech[..., None].astype(np.float32)
        channel = [speech.sum(1), (blocks.spectra * speech).sum(1)]
        return np.hstack([self.model.observe(blocks, band, states), *channel])

    def flush(self, state: Any, band: Band) -> Floats | None:
        held = self.model.flush(state, band)
        return None if held is None else np.pad(held, (0, CHANNEL_SIZE))

    def profiles(self, statistics: Floats, band: Band) -> Floats:
        return self.model.profiles(statistics[:, :-CHANNEL_SIZE], band)

    def embeddings(self, statistics: Floats, band: Band) -> Floats:
        return self.model.embeddings(statistics[:, :-CHANNEL_SIZE], band)

    def pack(self, profiles: Floats, band: Band) -> list[bytes]:
        return self.model.pack(profiles, band)

    def unpack(self, packed: Sequence[bytes], band: Band) -> Floats:
        return self.model.unpack(packed, band)

    def scorer(self, profiles: Floats, band: Band) -> Scorer:
        raw = self.model.scorer(profiles, band)
        if self.kind == "t":
            return self._by_test(raw, self._cohort_scorer(band))
        centres = self._cohort[f"{band}.channels"][: None if self.kind == "h" else 1]
        takes = self._takes(band)
        impostors = raw(takes[:, :-CHANNEL_SIZE])
        types = channel_types(channel_shapes(takes, band), centres)
        means, deviations = np.stack([_moments(impostors[types == i], 0) for i in range(len(centres))], 1)

        def score(statistics: Floats) -> Floats:
            own = channel_types(channel_shapes(statistics, band), centres)
            scores: Floats = (raw(statistics[:, :-CHANNEL_SIZE]) - means[own]) / deviations[own]
            return scores

        return score

    def _takes(self, band: Band) -> Floats:
        return self._cohort[f"{band}.evidence"]

    @staticmethod
    def _by_test(raw: Scorer, cohort: Scorer) -> Scorer:
        def score(statistics: Floats) -> Floats:
            own = statistics[:, :-CHANNEL_SIZE]
            means, deviations = _moments(cohort(own), 1)[..., None]
            scores: Floats = (raw(own) - means) / deviations
            return scores

        return score


def _moments(scores: Floats, axis: int) -> Floats:
    return np.stack([scores.mean(axis), scores.std(axis) + np.float32(1e-6)])
