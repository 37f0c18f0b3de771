"""Cosine scoring of embeddings, with centring, whitening and adaptive score normalisation."""

import numpy as np

from streamid.compute.affine import Affine
from streamid.compute.arrays import Arrays, Floats, unit_rows
from streamid.compute.jit import kernel
from streamid.frontend.bands import Band
from streamid.models.protocol import Scorer

NEAREST_SHARE = 0.1


class CosineBackEnd:
    """Scores are in deviations above each side's nearest cohort voices."""

    def __init__(self, centre: Floats, whitening: Floats, cohort: Floats) -> None:
        self._whiten = Affine(whitening, -whitening @ centre)
        self._cohort = Affine(cohort, coarse=True)
        self._farther = len(cohort) - max(min(len(cohort), 20), int(NEAREST_SHARE * len(cohort)))

    @classmethod
    def of(cls, arrays: Arrays, band: Band) -> "CosineBackEnd":
        return cls(*(arrays[f"{band}.{part}"] for part in ("centre", "whitening", "cohort")))

    def whitened(self, embeddings: Floats) -> Floats:
        """Unit vectors."""
        return unit_rows(self._whiten(unit_rows(embeddings)))

    def profiles(self, embeddings: Floats) -> Floats:
        """Each row is a unit vector, then the mean and deviation of its nearest cohort scores."""
        vectors = self.whitened(embeddings)
        nearest = np.partition(self._cohort(vectors), self._farther, axis=1)[:, self._farther :]
        mean = nearest.mean(1)
        deviation = np.sqrt(np.square(nearest - mean[:, None]).mean(1)) + np.float32(1e-4)
        return np.column_stack([vectors, mean, deviation])


def cosine_scorer(profiles: Floats) -> Scorer:
    """Both sides are `CosineBackEnd.profiles`."""
    cosines = Affine(profiles[:, :-2])
    scales, shifts = 0.5 / profiles[:, -1], 0.5 * profiles[:, -2] / profiles[:, -1]
    return lambda tests: _normalised(cosines(tests[:, :-2]), tests, scales, shifts)


@kernel
def _normalised(cosines: Floats, tests: Floats, scales: Floats, shifts: Floats) -> Floats:
    scores = np.empty(cosines.shape, np.float32)
    for test in range(len(tests)):
        scale = np.float32(0.5) / tests[test, -1]
        shift = scale * tests[test, -2]
        for person in range(len(scales)):
            scores[test, person] = cosines[test, person] * (scale + scales[person]) - shifts[person] - shift
    return scores
