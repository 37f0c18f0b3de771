"""Figures of merit for genuine and impostor scores."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray


class Tradeoff(NamedTuple):
    """The two error rates at each distinct score, rising, and then beyond the highest."""

    missed: NDArray[np.float64]
    passed: NDArray[np.float64]

    @classmethod
    def of(cls, genuine: ArrayLike, impostor: ArrayLike) -> Tradeoff:
        genuine, impostor = np.sort(genuine), np.sort(impostor)
        thresholds = np.append(np.union1d(genuine, impostor), np.inf)
        return cls(
            genuine.searchsorted(thresholds) / len(genuine),
            1 - impostor.searchsorted(thresholds) / len(impostor),
        )

    @property
    def equal_error_rate(self) -> float:
        closest = np.abs(self.missed - self.passed).argmin()
        return float(self.missed[closest] + self.passed[closest]) / 2

    def least_cost(self, target_prior: float) -> float:
        """NIST's minimum detection cost, with equal costs: 1 is no better than a fixed answer."""
        costs = target_prior * self.missed + (1 - target_prior) * self.passed
        return float(costs.min()) / min(target_prior, 1 - target_prior)


def equal_error_rate(genuine: ArrayLike, impostor: ArrayLike) -> float:
    """A fraction, at the one threshold where misses and false accepts come closest."""
    return Tradeoff.of(genuine, impostor).equal_error_rate


def cllr(genuine: ArrayLike, impostor: ArrayLike) -> float:
    """The cost of log-likelihood ratios in bits: 0 is perfect, and always saying 0 costs 1."""
    nats = np.logaddexp(0, np.negative(genuine)).mean() + np.logaddexp(0, impostor).mean()
    return float(nats / (2 * np.log(2)))
