"""How alike two stretches of speech are within one meeting.

The shipped calibration compares recordings from different days. In one room everyone sounds more
alike than that, so the meeting measures its own scale: how well a voice agrees with itself.
"""

import math
from itertools import accumulate

import numpy as np

from streamid.compute.arrays import Doubles, Floats, Ints
from streamid.compute.jit import kernel
from streamid.errors import UsageError
from streamid.frontend.bands import Band
from streamid.frontend.framing import BLOCK_SECONDS
from streamid.meeting.embeddings import product_of_sums
from streamid.scoring.fusion import Ensemble
from streamid.scoring.statistics import Statistics

_LEAST_SECONDS = 0.03
_REMEMBERED_WEIGHT = 1000.0  # of pairs: about ten minutes of speech
_FIRST_GUESS_WEIGHT = 20.0
SCALE_SIZE = 5
_NOISE, _WARM_UP, _SELVES, _STRANGERS, _SHARPNESS = range(SCALE_SIZE)


class Similarity:
    """A stretch is its speaker's embedding plus noise that shrinks with its length."""

    def __init__(self, ensemble: Ensemble) -> None:
        self._ensemble = ensemble
        self._used = [number for number, model in enumerate(ensemble.models) if model.traits]
        if not self._used:
            raise UsageError("these models cannot follow voices through a meeting; use the default preset")
        self._traits = [model.traits for model in ensemble.models if model.traits]
        self.context = max(traits.context for traits in self._traits)
        # Models that hear the same speech partly make the same mistakes.
        share = len(self._used) ** -0.5
        self.scales = np.array(
            [(0, t.warm_up, 1 - t.drift, t.strangers, share * t.sharpness) for t in self._traits]
        )
        """A row for each model, for `llr` and `sameness`."""
        # A model may describe its bands with different numbers of values.
        sizes = np.max([[len(part) for part in self._blank_embeddings(band)] for band in Band], 0)
        self.part_edges = np.array(list(accumulate(sizes.tolist(), initial=0)))
        self._weight = _FIRST_GUESS_WEIGHT * self.context**0.5
        self._agreements = [traits.agreement for traits in self._traits]
        self._span = self.context * BLOCK_SECONDS
        self._measure_noise()

    def embedding(self, statistics: Statistics) -> list[Floats]:
        """A part for each model."""
        return self._embeddings(statistics.vectors[statistics.band], statistics.band)

    def learn(self, products: Doubles, one: int, others: list[int], span: float, weight: float) -> None:
        """Take the slots of an embedding and of others from its turn, each of `span` seconds."""
        self._weight = min(self._weight + weight, _REMEMBERED_WEIGHT)
        ones, partners = np.array([one]), np.array(others)
        for model, agreement in enumerate(self._agreements):
            measured = product_of_sums(products[model], ones, partners)
            self._agreements[model] += (measured - agreement * weight) / self._weight
        self._span += (span - self._span) * weight / self._weight
        self._measure_noise()

    def _measure_noise(self) -> None:
        """The seconds of speech at which an embedding is half its speaker and half noise."""
        for model, traits in enumerate(self._traits):
            agreement = min(max(self._agreements[model], traits.agreement / 4), 0.95)
            useful = max(self._span - traits.warm_up, _LEAST_SECONDS)
            self.scales[model, _NOISE] = useful * (1 - agreement) / agreement

    def _blank_embeddings(self, band: Band) -> list[Floats]:
        return self._embeddings(np.ones(self._ensemble.spans[band][-1].stop, np.float32), band)

    def _embeddings(self, statistics: Floats, band: Band) -> list[Floats]:
        models, spans = self._ensemble.models, self._ensemble.spans[band]
        return [models[number].embeddings(statistics[None, spans[number]], band)[0] for number in self._used]


@kernel
def llr(scale: Doubles, cosine: float, seconds: float, other_seconds: float) -> float:
    """One model's log-likelihood ratio of one speaker against two."""
    best = _purity(scale, seconds) * _purity(scale, other_seconds)
    one, two = math.atanh(best * scale[_SELVES]), math.atanh(best * scale[_STRANGERS])
    seen = math.atanh(min(max(cosine, -0.999), 0.999))
    return float(scale[_SHARPNESS] * (one - two) * (seen - (one + two) / 2))


@kernel
def sameness(scales: Doubles, products: Doubles, slots: Ints, seconds: Doubles) -> Doubles:
    """From 0 for two people to 1 for one, for each voice against those after it."""
    same = np.zeros((len(slots), len(slots)))
    for model in range(len(scales)):
        scale, table = scales[model], products[model]
        for i, one in enumerate(slots):
            for j in range(i + 1, len(slots)):
                lengths = math.sqrt(table[one, one] * table[slots[j], slots[j]] + 1e-24)
                best = _purity(scale, seconds[i]) * _purity(scale, seconds[j])
                above = table[one, slots[j]] / lengths / best - scale[_STRANGERS]
                same[i, j] += above / (scale[_SELVES] - scale[_STRANGERS]) / len(scales)
    return same


@kernel
def _purity(scale: Doubles, seconds: float) -> float:
    """The expected cosine of this much speech with its speaker's true embedding."""
    useful = max(seconds - scale[_WARM_UP], _LEAST_SECONDS)
    return math.sqrt(useful / (useful + scale[_NOISE]))
