"""Cosine scoring of embeddings, with centring, whitening and adaptive score normalisation."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from streamid.compute.affine import Affine
from streamid.compute.arrays import Arrays, Floats, unit_rows
from streamid.compute.jit import kernel
from streamid.frontend.bands import Band
from streamid.models.protocol import Likeness

NEAREST_SHARE = 0.1
SCORE_SPREAD = 2.4
"""The nearest tenth sets the unit, so all impostors together spread this wide."""

_RIDGE = 0.05
_MEASURED_MEMBERS = 256


class CosineBackEnd:
    """Scores are in deviations above each side's nearest cohort voices."""

    def __init__(self, centre: Floats, whitening: Floats, cohort: Floats) -> None:
        self._whiten = Affine(whitening, -whitening @ centre, coarse=True)
        self._members = cohort
        self._cohort = Affine(cohort, coarse=True)
        self._farther = len(cohort) - max(min(len(cohort), 20), int(NEAREST_SHARE * len(cohort)))

    @classmethod
    def of(cls, arrays: Arrays, band: Band) -> CosineBackEnd:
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

    def likeness(self, profiles: Floats) -> Likeness | None:
        """None if the cohort is too small to show the directions of voices."""
        if len(self._members) < 2 * self._members.shape[1]:
            return None
        vectors = unit_rows(self._sphere.whiten(profiles[:, :-2]))
        cosines = Affine(vectors * np.float32(vectors.shape[1] ** 0.5))
        return Likeness(
            cosines(vectors), lambda tests, _: cosines(unit_rows(self._sphere.whiten(tests[:, :-2])))
        )

    def remoteness(self, profiles: Floats) -> Floats:
        """How far each lies from the cohort's centre, plus how far from its nearest members.

        Both are in deviations above those of the members themselves.
        """
        sphere = self._sphere
        whitened = sphere.whiten(profiles[:, :-2])
        distances = np.sqrt(np.einsum("ij,ij->i", whitened, whitened))
        far, near = sphere.distance, sphere.nearness
        remoteness: Floats = (distances - far[0]) / far[1] + (near[0] - profiles[:, -2]) / near[1]
        return remoteness

    @cached_property
    def _sphere(self) -> _Sphere:
        return _Sphere(self._members, self._cohort, self._farther)


class _Sphere:
    """The cohort with equal variance in every direction, and the mean and deviation of two measures of it."""

    def __init__(self, members: Floats, cosines: Affine, farther: int) -> None:
        centred = members - (centre := members.mean(0))
        variances, directions = np.linalg.eigh(Affine(centred.T)(centred.T) / len(members))
        whitening = (directions / np.sqrt(variances + _RIDGE * variances.mean())).T.astype(np.float32)
        self.whiten = Affine(whitening, -whitening @ centre)
        # Each member as if it had been left out of the cohort.
        squares = np.square(self.whiten(members)).sum(1)
        distances = np.sqrt(squares / np.maximum(1 - squares / len(members), 0.1))
        nearness = np.sort(cosines(members[:_MEASURED_MEMBERS]), axis=1)[:, max(farther - 1, 0) : -1].mean(1)
        self.distance, self.nearness = ((own.mean(), own.std() + 1e-6) for own in (distances, nearness))


def cosine_scorer(profiles: Floats) -> Callable[[Floats], Floats]:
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
