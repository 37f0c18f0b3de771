"""A pretrained model in the engine. Statistics are the sum of unit embeddings, weighted by their speech."""

from collections.abc import Sequence

import numpy as np

from streamid.compute.arrays import Floats
from streamid.errors import ConfigError
from streamid.frontend.analysis import Blocks
from streamid.frontend.bands import Band
from streamid.models.cosine import SCORE_SPREAD, CosineBackEnd, cosine_scorer
from streamid.models.pretrained.cohort import Cohort
from streamid.models.pretrained.embedder import Embedder
from streamid.models.protocol import Likeness, Pace, ProbingModel, Scorer, Traits, fingerprint

_NOTHING = 1e-8


class PretrainedModel(ProbingModel):
    score_spread = SCORE_SPREAD
    traits = Traits(context=6, agreement=0.47, strangers=0.27, drift=0.04, sharpness=124, evidence=23)

    def __init__(self, embedder: Embedder, cohort: Cohort) -> None:
        self.embedder, self.cohort = embedder, cohort
        self.statistics_key = cohort.key
        # As `load_arrays` widens them, so that a cohort has one key before and after it is saved.
        arrays = {name: array.astype(np.float32) for name, array in (cohort.back_ends or {}).items()}
        self._back_ends = {band: CosineBackEnd.of(arrays, band) for band in Band if arrays}
        self.score_key = fingerprint("pretrained", [arrays[name] for name in sorted(arrays)])

    def statistics_size(self, band: Band) -> int:
        return int(self.cohort.probe.shape[1])

    def new_state(self, band: Band, pace: Pace) -> None:
        return None

    def observe(self, blocks: Blocks, band: Band, states: Sequence[None]) -> Floats:
        """Only room for them. A `Listener` gives the statistics later, if the stream's task needs them."""
        return np.zeros((len(blocks.owners), self.statistics_size(band)), np.float32)

    def profiles(self, statistics: Floats, band: Band) -> Floats:
        return self._back_end(band).profiles(statistics)

    def embeddings(self, statistics: Floats, band: Band) -> Floats:
        return self._back_end(band).whitened(statistics)

    def probes(self, statistics: Floats, band: Band) -> Floats:
        probes = self.profiles(statistics, band)
        probes[np.abs(statistics).max(1) < _NOTHING, :-2] = 0
        return probes

    def probe_scorer(self, profiles: Floats, band: Band) -> Scorer:
        normalised = cosine_scorer(profiles)

        def score(probes: Floats) -> Floats:
            scores = normalised(probes)
            # Before the first embedding, everyone is just as alike as the nearest strangers.
            scores[~probes[:, :-2].any(1)] = 0
            return scores

        return score

    def likeness(self, profiles: Floats, band: Band) -> Likeness | None:
        return self._back_end(band).likeness(profiles)

    def _back_end(self, band: Band) -> CosineBackEnd:
        if not self._back_ends:
            raise ConfigError("this model has no cohort to score against; run `streamid calibrate`")
        return self._back_ends[band]
