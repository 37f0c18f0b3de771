"""The error rates of a population's stores under a policy."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from streamid.config.decisions import DecisionSettings
from streamid.scoring.caution import Policy, single_look_surcharge
from streamid.training.caution.populations import Population


class Rates(NamedTuple):
    """In percent. A claim is accepted if any look passes, and a name needs the last look."""

    false_accepts: float
    not_accepted: float
    strangers_named: float
    named_right: float


def rates(population: Population, policy: Policy, rng: Generator, people: int) -> Rates | None:
    """At the default settings. None if the population is too small for such a store."""
    settings, calibration, counts = DecisionSettings(), population.calibration, np.zeros((4, 2))
    starts = population.first_looks
    ends = np.append(starts[1:], len(population.tests)) - 1
    for store in population.stores(people, rng):
        target = population.target[:, store]
        llrs, known = population.judged(store, policy)[1], target.any(1)
        accepted = np.maximum.reduceat(llrs, starts) >= calibration.threshold(settings.false_accept_rate)
        best = llrs[ends].argmax(1)
        lowered = population.looks.llrs[ends, store[best]] - llrs[ends, best]
        least = calibration.threshold(settings.false_name_rate / len(store), single_look=True)
        named = llrs[ends, best] >= least + single_look_surcharge(lowered, calibration.single_look_discount)
        right = named & target[np.arange(len(target)), best]
        outcomes = accepted[~target], ~accepted[target], named[~known], right[known]
        counts += [(int(own.sum()), len(own)) for own in outcomes]
    return Rates(*(100 * counts[:, 0] / np.maximum(counts[:, 1], 1)).tolist()) if counts.any() else None
