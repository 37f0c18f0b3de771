"""A linear SVM for each speaker, on one long vector of their speech against those of background speakers."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from streamid.compute.affine import Affine
from streamid.compute.arrays import Arrays, Floats, load_arrays, unit_rows
from streamid.compute.cells import shifted
from streamid.compute.mixture import Mixture
from streamid.compute.states import stacked
from streamid.config.recognition import RecognitionSettings
from streamid.extras import require_extra
from streamid.frontend.analysis import Blocks
from streamid.frontend.bands import Band
from streamid.frontend.cepstra import Cepstra
from streamid.models.protocol import Pace, Scorer, SpeakerModel, fingerprint

_HARD_MARGIN = 100.0  # with far more dimensions than speakers, the two sides always separate


class Expansion(ABC):
    """From one band's frames, through their statistics on a background mixture, to a vector."""

    PARTS = ("prior_mean", "weights", "means", "variances")
    moments = 1
    """The highest power of the frames that is summed."""

    def __init__(self, band: Band, arrays: Arrays) -> None:
        prior_mean, *mixture = (arrays[f"{band}.{part}"] for part in self.PARTS)
        self._band = band
        self.cepstra, self.mixture = Cepstra(band, prior_mean), Mixture(*mixture)
        self.statistics_size = len(self.mixture.weights) * (1 + self.moments * self.cepstra.size)

    def statistics(self, blocks: Blocks, states: Sequence[Floats]) -> Floats:
        with stacked(states) as state:
            frames = self.cepstra(blocks.spectra, blocks.speech, blocks.owners, state)
        powers = np.hstack([frames ** (1 + i) for i in range(self.moments)])
        return self.mixture.statistics(frames, blocks.speech.sum(1), powers).reshape(-1, self.statistics_size)

    def vectors(self, statistics: Floats) -> Floats:
        """Of length one, so that the amount of speech does not count."""
        by_component = statistics.reshape(len(statistics), len(self.mixture.weights), -1)
        counts, sums = by_component[..., :1], by_component[..., 1:]
        if self._band is Band.NARROW:
            sums = shifted(counts, sums, self._line(counts, sums[..., : self.cepstra.size]))
        return unit_rows(self.expand(counts, sums).reshape(len(statistics), -1))

    def _line(self, counts: Floats, sums: Floats) -> Floats:
        """The likeliest shift of all the frames, which is mostly the telephone's doing."""
        means, variances = self.mixture.means, self.mixture.variances
        precision = (counts / variances).sum(1, keepdims=True) + np.float32(1e-6)
        return np.asarray(((sums - counts * means) / variances).sum(1, keepdims=True) / precision, np.float32)

    @abstractmethod
    def expand(self, counts: Floats, sums: Floats) -> Floats:
        """All three are [rows, components, values]."""


class SupportVectorMachines(SpeakerModel):
    """A profile is the discriminant's weights, then its bias."""

    has_embeddings = False

    def __init__(self, name: str, expansion: type[Expansion], settings: RecognitionSettings) -> None:
        require_extra("sklearn", "classic", f"the model {name}")
        arrays = load_arrays(settings.file(f"{name}.npz"))
        self._expansions = {band: expansion(band, arrays) for band in Band}
        self._others = {band: unit_rows(arrays[f"{band}.others"].astype(np.float32)) for band in Band}
        self._kernels = {band: others @ others.T for band, others in self._others.items()}
        self.statistics_key = fingerprint(
            name, (arrays[f"{b}.{part}"] for b in Band for part in Expansion.PARTS)
        )
        self.score_key = fingerprint(name, arrays.values())

    def statistics_size(self, band: Band) -> int:
        return self._expansions[band].statistics_size

    def new_state(self, band: Band, pace: Pace) -> Floats:
        return np.zeros(self._expansions[band].cepstra.state_size, np.float32)

    def observe(self, blocks: Blocks, band: Band, states: Sequence[Floats]) -> Floats:
        return self._expansions[band].statistics(blocks, states)

    def profiles(self, statistics: Floats, band: Band) -> Floats:
        return np.stack([self._fit(vector, band) for vector in self._expansions[band].vectors(statistics)])

    def scorer(self, profiles: Floats, band: Band) -> Scorer:
        discriminants, vectors = Affine(profiles[:, :-1], profiles[:, -1]), self._expansions[band].vectors
        return lambda statistics: discriminants(vectors(statistics))

    def _fit(self, vector: Floats, band: Band) -> Floats:
        from sklearn.svm import SVC

        everyone = np.vstack([vector, self._others[band]])
        kernel = np.pad(self._kernels[band], (1, 0))
        kernel[0] = kernel[:, 0] = everyone @ vector
        machine = SVC(C=_HARD_MARGIN, kernel="precomputed").fit(kernel, np.arange(len(kernel)) == 0)
        weights = machine.dual_coef_[0].astype(np.float32) @ everyone[machine.support_]
        # Scaled to the distance from the boundary, which varies less between speakers.
        return np.asarray(np.append(weights, machine.intercept_) / np.linalg.norm(weights), np.float32)
