"""The supervector SVM: a background mixture's means, MAP-adapted, scaled by weight and variance."""

import numpy as np

from streamid.compute.arrays import Floats
from streamid.config.recognition import RecognitionSettings
from streamid.models.classic.discriminant import Expansion, SupportVectorMachines

RELEVANCE = np.float32(16)


def load(settings: RecognitionSettings) -> SupportVectorMachines:
    return SupportVectorMachines("svm", Supervectors, settings)


class Supervectors(Expansion):
    def expand(self, counts: Floats, sums: Floats) -> Floats:
        mixture = self.mixture
        shifts = (sums - counts * mixture.means) / (counts + RELEVANCE)
        scaled: Floats = shifts * np.sqrt(mixture.weights[:, None] / mixture.variances)
        return scaled
