"""A Gaussian mixture for each speaker, by EM, scored against a cohort of background speakers.

After Reynolds, "Automatic Speaker Recognition Using Gaussian Mixture Speaker Models" (1995).
"""

import numpy as np

from streamid.compute.arrays import Floats, Ints, load_arrays
from streamid.compute.cell_mixtures import Mixtures, as_cells, fit_cells
from streamid.compute.cells import Cells
from streamid.compute.mixture import Mixture
from streamid.config.recognition import Cohort, CohortMean, RecognitionSettings
from streamid.frontend.bands import Band
from streamid.models.classic.cells import CellModel, CellScorer, Spectra, mel_spectra
from streamid.models.protocol import fingerprint

COHORT_SIZE = 10
POOL_COMPONENTS = 32

_SHORTLIST = 20
_ODD_SHARE, _ODD_VARIANCE = np.float32(0.02), 2
_MOST_COMPONENTS = 64
_FRAMES_FOR_COMPONENTS = ((9000, _MOST_COMPONENTS), (800, 32), (0, 16))


def load(settings: RecognitionSettings) -> SpeakerMixtures:
    return SpeakerMixtures("reynolds", mel_spectra, settings)


def fit_speaker(cells: Cells) -> Mixture:
    return fit_cells(cells, next(n for least, n in _FRAMES_FOR_COMPONENTS if cells.counts.sum() >= least))


def packed(mixture: Mixture) -> Floats:
    """A row for each component: weight, means, variances."""
    return np.column_stack([mixture.weights, mixture.means, mixture.variances])


def unpacked(rows: Floats) -> Mixture:
    """Rows of no weight are padding."""
    rows = rows[rows[:, 0] > 0]
    return Mixture(rows[:, 0], *np.hsplit(rows[:, 1:], 2))


def tolerant(mixture: Mixture) -> Mixture:
    """With a broad component that all models share, so that a frame unlike any speech favours nobody."""
    return Mixture(
        np.append(mixture.weights * (1 - _ODD_SHARE), _ODD_SHARE),
        np.pad(mixture.means, ((0, 1), (0, 0))),
        np.pad(mixture.variances, ((0, 1), (0, 0)), constant_values=_ODD_VARIANCE),
    )


def spread_out(shortlist: Ints, between: Floats, count: int) -> list[int]:
    """The first, then each time whoever is on average farthest from those chosen."""
    chosen: list[int] = shortlist[:1].tolist()
    left = shortlist[1:].tolist()
    while left and len(chosen) < count:
        chosen.append(left.pop(between[np.ix_(left, chosen)].sum(1).argmax()))
    return chosen


class Pool:
    """One band's background speakers. None of their speech is shipped: components stand in for it."""

    def __init__(self, rows: Floats) -> None:
        self.mixtures = [unpacked(own) for own in rows]
        self._together = Mixtures(self.mixtures)
        self._speech = [as_cells(mixture) for mixture in self.mixtures]
        fits = np.stack([self._together.log_likelihoods(cells) for cells in self._speech])
        self._own_fits = fits.diagonal()
        losses = self._own_fits[:, None] - fits
        self._between = losses + losses.T

    def distances(self, mixture: Mixture) -> Floats:
        """How much worse each side's speech fits the other's model than its own, summed."""
        alone, speech = Mixtures([mixture]), as_cells(mixture)
        theirs = self._own_fits - np.concatenate([alone.log_likelihoods(cells) for cells in self._speech])
        distances: Floats = theirs + alone.log_likelihoods(speech) - self._together.log_likelihoods(speech)
        return distances

    def cohort(self, mixture: Mixture, kind: Cohort) -> list[int]:
        if kind == "all":
            return list(range(len(self.mixtures)))
        nearest = np.argsort(self.distances(mixture), kind="stable")
        if kind == "close":
            return spread_out(nearest[:_SHORTLIST], self._between, COHORT_SIZE)
        most = min(_SHORTLIST, len(nearest) // 2)
        ends = (nearest[:most], nearest[::-1][:most])
        return [i for end in ends for i in spread_out(end, self._between, COHORT_SIZE // 2)]


class SpeakerMixtures(CellModel):
    """A profile is the packed mixture, padded, then its cohort's positions in the pool."""

    def __init__(self, name: str, spectra: Spectra, settings: RecognitionSettings) -> None:
        arrays = load_arrays(settings.file(f"{name}.npz"))
        super().__init__(arrays, spectra)
        self._cohort, self._mean = settings.cohort, settings.cohort_mean
        self._pools = {band: Pool(arrays[f"{band}.pool"]) for band in Band}
        self._widths = {band: arrays[f"{band}.pool"].shape[2] for band in Band}
        choices = np.frombuffer(f"{self._cohort} {self._mean}".encode(), np.uint8)
        self.score_key = fingerprint(name, [*arrays.values(), choices])

    def fit(self, cells: Cells, band: Band) -> Floats:
        mixture = fit_speaker(cells)
        rows = np.pad(packed(mixture), ((0, _MOST_COMPONENTS - len(mixture.weights)), (0, 0)))
        return np.append(rows, np.array(self._pools[band].cohort(mixture, self._cohort), np.float32))

    def cell_scorer(self, profiles: Floats, band: Band) -> CellScorer:
        rows, cohorts = np.hsplit(profiles, [_MOST_COMPONENTS * self._widths[band]])
        # Only those who are in someone's cohort are scored.
        needed, places = np.unique(cohorts.astype(np.int64), return_inverse=True)
        speakers = [unpacked(own.reshape(_MOST_COMPONENTS, -1)) for own in rows]
        mixtures = Mixtures(
            [tolerant(own) for own in [self._pools[band].mixtures[i] for i in needed] + speakers]
        )

        def score(cells: Cells) -> Floats:
            fits = mixtures.log_likelihoods(cells)
            ratios = fits[len(needed) :] - log_mean(fits[places], self._mean)
            # The order is kept, but the long tails would swamp the calibration.
            scores: Floats = np.where(ratios < 0, np.tanh(ratios), np.arcsinh(ratios))
            return scores

        return score


def log_mean(logs: Floats, kind: CohortMean) -> Floats:
    """Of the likelihoods whose logarithms are in each row."""
    power = {"arithmetic": 1, "geometric": 0, "harmonic": -1}[kind]
    count = np.float32(logs.shape[1])
    mean: Floats = power * (np.logaddexp.reduce(power * logs, 1) - np.log(count)) if power else logs.mean(1)
    return mean
