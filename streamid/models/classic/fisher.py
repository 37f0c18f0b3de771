"""The Fisher-kernel SVM: the gradient of a background mixture's log-likelihood in all its parameters."""

import numpy as np

from streamid.compute.arrays import Floats
from streamid.compute.cells import shifted
from streamid.config.recognition import RecognitionSettings
from streamid.models.classic.discriminant import Expansion, SupportVectorMachines


def load(settings: RecognitionSettings) -> SupportVectorMachines:
    return SupportVectorMachines("fisher", FisherVectors, settings)


class FisherVectors(Expansion):
    moments = 2

    def gradients(self, counts: Floats, sums: Floats) -> Floats:
        """In each weight's logit, mean and deviation, over the root of its Fisher information."""
        weights, means, variances = self.mixture.weights[:, None], self.mixture.means, self.mixture.variances
        offsets, scatter = np.split(shifted(counts, sums, means), 2, axis=2)
        parts = [
            counts - counts.sum(1, keepdims=True) * weights,
            offsets / np.sqrt(variances),
            (scatter / variances - counts) * np.float32(0.5**0.5),
        ]
        gradients: Floats = np.concatenate(parts, axis=2) / np.sqrt(weights)
        return gradients

    def expand(self, counts: Floats, sums: Floats) -> Floats:
        """Signed roots, so that a few sounds said often do not outweigh the rest."""
        gradients = self.gradients(counts, sums)
        roots: Floats = np.copysign(np.sqrt(np.abs(gradients)), gradients)
        return roots
