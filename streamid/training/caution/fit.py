"""The weights that refuse the fewest genuine claims while impostors stay near the set rate everywhere."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator, default_rng
from scipy.optimize import minimize
from scipy.special import expit

from streamid.compute.arrays import Bools, Doubles, Floats, Ints
from streamid.config.decisions import DecisionSettings
from streamid.scoring.caution import (
    PIVOT_RATE,
    SIGNS,
    Policy,
    View,
    Weights,
    single_look_surcharge,
    unstretched,
)
from streamid.training.caution.populations import Population


class _StoreKind(NamedTuple):
    people: int
    aim: float
    """The share of impostors over which a population starts to cost."""
    short_share: float = 0.15
    """Of genuine claims that end early. Without them, waiting would cost nothing."""


# Each row of a policy is fitted on stores of one kind. Aims lie under the set rate, since a fit leaves
# some populations above them; but one person, or few scores alone, show so little that a
# lower aim would refuse half of all ordinary claims.
_LARGER = _StoreKind(4, 0.007), _StoreKind(10, 0.0065), _StoreKind(37, 0.005)
_KINDS: dict[View, tuple[_StoreKind, ...]] = {
    "network+gmm": (_StoreKind(1, 0.015, 0.03), _StoreKind(2, 0.0045, 0.03), *_LARGER),
    "likeness": (_StoreKind(1, 0.025, 0.05), _StoreKind(2, 0.006, 0.05), *_LARGER),
    "scores": (_StoreKind(1, 0.03), _StoreKind(4, 0.02), _StoreKind(10, 0.01), _StoreKind(37, 0.008)),
}
_MOST_CONSTANT_STRETCH = -0.3
# Simulated stores barely settle these, and larger ones would leave ordinary people unnamed.
# The default's two models find people far more alike than one model does.
_MOST_STRETCH_WEIGHTS = {
    "network+gmm": {"unfamiliar_enrollment": 0.3, "overall_likeness": 0.6},
    "likeness": {"unfamiliar_enrollment": 0.3, "overall_likeness": 1.5},
    "scores": {},
}
_ORDINARY_LIKENESS = 1.3  # which people reach who share only a language and a way of speaking
_MOST_STORES = 16
_MOST_BESIDE_STRANGERS = 19  # a larger store would leave too few of its population to be named wrongly
_NAMING_AIM = 0.015
_COST_OF_EXCESS, _COST_OF_NAMING_EXCESS = 0.6, 1.2
_SHORT_SECONDS = 3.0
_HOPELESS_MARGIN = -1.5
_SHARPNESS, _HINGE = 3, 6  # of the smooth stand-ins for a threshold and for max(x, 0)

NO_CAUTION = Policy(rows=dict.fromkeys(_KINDS, (Weights(peers=0, shift={}, stretch={}),)))


class _Looks(NamedTuple):
    """Those that could pass, in runs of one trial. Shares are of the trials of a kind in the look's case."""

    case: Ints
    trial: Ints
    signs: Floats
    spread: Floats
    margin: Floats
    """Over the threshold of a claim."""
    naming_margin: Floats
    """That which a name needs, for the last look of a test."""
    single_look_discount: Floats
    impostor_share: Floats
    genuine_share: Floats
    stranger_share: Floats
    known_share: Floats


class _Cases(NamedTuple):
    """A case is one population in its stores."""

    looks: _Looks
    aims: Doubles
    worth: Doubles
    """Of each one's genuine claims: the cases that need no caution count as much as all the others."""


def fit_policy(populations: Sequence[Population], views: Iterable[View] = tuple(_KINDS)) -> Policy:
    rng = default_rng(0)
    rows = {view: tuple(_fit_row(populations, one, view, rng) for one in _KINDS[view]) for view in views}
    return Policy(rows=rows)


def _fit_row(populations: Sequence[Population], kind: _StoreKind, view: View, rng: Generator) -> Weights:
    cases, likeness = _cases(populations, kind, kind.people, view, rng), view != "scores"
    usable = np.asarray(cases.looks.signs.any(0))
    shift = _fit_shift(cases, usable, likeness=likeness)
    if kind.people > _MOST_BESIDE_STRANGERS:
        cases = _cases(populations, kind, _MOST_BESIDE_STRANGERS, view, rng)
    stretching = "constant", "unfamiliar_enrollment", "overall_likeness" if likeness else "peer_scores"
    stretch = _fit_stretch(cases, shift, usable & np.isin(SIGNS, stretching), view)
    named = (
        {s: w for s, w in zip(SIGNS, own.round(3).tolist(), strict=True) if w} for own in (shift, stretch)
    )
    return Weights(peers=kind.people - 1, shift=next(named), stretch=next(named))


def _cases(
    populations: Sequence[Population], kind: _StoreKind, people: int, view: View, rng: Generator
) -> _Cases:
    parts: list[_Looks] = []
    aims: list[float] = []
    ordinary = []
    for population in populations:
        for dealt in _deals(population, people, view, rng):
            parts += [_looks(population, one, len(aims), len(dealt), kind, view) for one in dealt]
            aims.append(kind.aim)
            ordinary.append(_holds_unaided(population))
    firsts = np.cumsum([0, *(part.trial.max(initial=0) + 1 for part in parts)])
    parts = [part._replace(trial=part.trial + first) for part, first in zip(parts, firsts, strict=False)]
    worth = np.where(ordinary, 1 / max(1, sum(ordinary)), 1 / max(1, len(aims) - sum(ordinary)))
    return _Cases(_Looks._make(map(np.concatenate, zip(*parts, strict=True))), np.array(aims), worth)


def _deals(population: Population, people: int, view: View, rng: Generator) -> list[list[Ints]]:
    """A shared condition hardly shows between two very different voices, so such pairs are a case apart."""
    dealt = list(population.stores(people, rng))[:_MOST_STORES]
    # Where all pass for one voice, the row for one person applies.
    dealt = [one for one in dealt if len(one) == 1 or population.caution(one, NO_CAUTION, view).peers.count]
    if people != 2:
        return [dealt] if dealt else []
    own = population.target[population.tests].T
    by_speaker = own @ population.looks.llrs / np.maximum(own.sum(1, keepdims=True), 1)
    dealt.sort(key=lambda pair: by_speaker[pair, pair[::-1]].sum())
    return [half for half in (dealt[: len(dealt) // 2], dealt[len(dealt) // 2 :]) if half]


def _holds_unaided(population: Population) -> bool:
    best = np.maximum.reduceat(population.looks.llrs, population.first_looks)[~population.target]
    return bool(np.mean(best >= population.calibration.threshold(PIVOT_RATE)) <= 1.5 * PIVOT_RATE)


def _looks(
    population: Population, store: Ints, case: int, stores: int, kind: _StoreKind, view: View
) -> _Looks:
    """Of one of a case's so many stores."""
    signs, llrs = population.judged(store, NO_CAUTION, view)
    target = population.target[:, store]
    tests, calibration = population.tests, population.calibration
    threshold = calibration.threshold(PIVOT_RATE)
    margins = llrs - threshold
    naming = calibration.threshold(DecisionSettings().false_name_rate / kind.people, single_look=True)

    people, looks = np.nonzero(margins.T > _HOPELESS_MARGIN)
    early = target[tests[looks], people] & (population.looks.seconds[looks] < _SHORT_SECONDS)
    again = np.arange(len(looks) + early.sum()) >= len(looks)
    people, looks = np.append(people, people[early]), np.append(looks, looks[early])
    genuine, known = target[tests[looks], people], np.asarray(target.any(1))
    last = (np.diff(tests, append=-1) != 0)[looks] & ~again
    chances, genuine_trials = kind.people / len(store), max(1, int(target.sum()))
    shares = (
        ~genuine / (~target).sum(),
        genuine * np.where(again, kind.short_share, 1 - kind.short_share) / genuine_trials,
        (last & ~known[tests[looks]]) / max(1, (~known).sum()) * ((~known).mean() > 0.3) * chances,
        (last & genuine) / genuine_trials,
    )
    return _Looks(
        np.full(len(looks), case),
        (again * target.shape[1] + people) * len(target) + tests[looks],
        np.column_stack([signs.voices[looks], signs.people[people], signs.pairs[:, looks, people].T]),
        signs.spread[looks],
        margins[looks, people].astype(np.float32),
        np.full(len(looks), naming - threshold, np.float32),
        np.full(len(looks), calibration.single_look_discount, np.float32),
        *((share / stores).astype(np.float32) for share in shares),
    )


def _fit_shift(cases: _Cases, usable: Bools, *, likeness: bool) -> Doubles:
    looks, count = cases.looks, len(cases.aims)
    first = np.diff(looks.trial, prepend=-1) != 0
    starts, trials, case = np.flatnonzero(first), np.cumsum(first) - 1, looks.case[first]
    impostor, genuine = looks.impostor_share[first], looks.genuine_share[first] * cases.worth[case]

    def cost(weights: Doubles) -> tuple[float, Doubles]:
        rise = _HINGE * (looks.signs @ weights.astype(np.float32))
        margins = looks.margin - looks.spread * np.logaddexp(0, rise) / _HINGE
        odds = np.exp(np.clip(_SHARPNESS * margins, -60, 60))
        total = np.add.reduceat(odds, starts).astype(float)
        accepted = total / (1 + total)
        rates = np.bincount(case, accepted * impostor, count) + 0.001
        excess = np.maximum(np.log(rates / cases.aims), 0)
        by_trial = (2 * _COST_OF_EXCESS / count * np.tanh(excess) / rates)[case] * impostor - genuine
        by_look = (by_trial / (1 + total) ** 2)[trials] * _SHARPNESS * odds * looks.spread * expit(rise)
        return _COST_OF_EXCESS * np.mean(
            2 * np.log(np.cosh(excess))
        ) - accepted @ genuine, -by_look @ looks.signs

    bounds = _bounds(usable)
    if likeness and usable[place := SIGNS.index("peer_scores")]:
        bounds[place] = -3, 3  # likeness says more where the voices themselves are far apart
    weights: Doubles = minimize(cost, _start(usable), jac=True, bounds=bounds, options={"maxiter": 60}).x
    return weights


def _fit_stretch(cases: _Cases, shift: Doubles, usable: Bools, view: View) -> Doubles:
    looks = cases.looks
    margins = looks.margin - looks.spread * np.maximum(looks.signs @ shift, 0)
    with_strangers = np.bincount(looks.case, looks.stranger_share, len(cases.aims)) > 0
    kept = (margins > np.minimum(looks.naming_margin, 0)) & (looks.stranger_share + looks.known_share > 0)
    looks, margins = _Looks._make(part[kept] for part in looks), margins[kept]
    ordinary = _ORDINARY_LIKENESS * np.isin(SIGNS, "overall_likeness")
    signs = looks.signs - ordinary

    def cost(weights: Doubles) -> float:
        stretch = np.logaddexp(0, _HINGE * (signs @ weights)) / _HINGE
        left = unstretched(margins, stretch)
        surcharge = single_look_surcharge(looks.margin - left, looks.single_look_discount)
        named = expit(_SHARPNESS * (left - looks.naming_margin - surcharge))
        rates = np.bincount(looks.case, named * looks.stranger_share, len(cases.aims))[with_strangers]
        excess = np.maximum(np.log(rates + 0.01) - math.log(_NAMING_AIM + 0.01), 0)
        return float(
            _COST_OF_NAMING_EXCESS * np.mean(excess**2)
            - named @ (looks.known_share * cases.worth[looks.case])
        )

    # Among very few, a name needs no more than a claim.
    if not with_strangers.any() or (looks.naming_margin + looks.single_look_discount < 0.1).all():
        return np.zeros(len(SIGNS))
    # Without a sign there is no stretch: the rare rates of a crowd would be out of anyone's reach.
    bounds = [(-3, _MOST_CONSTANT_STRETCH), *_bounds(usable)[1:]]
    for sign, most in _MOST_STRETCH_WEIGHTS[view].items():
        bounds[SIGNS.index(sign)] = 0, most
    weights: Doubles = minimize(cost, _start(usable), bounds=bounds, options={"maxiter": 40}).x
    weights[0] -= weights @ ordinary
    return weights


def _start(usable: Bools) -> Doubles:
    return np.array([-0.3, *(0.2 * usable[1:])])


def _bounds(usable: Bools) -> list[tuple[float, float]]:
    return [(-3, 3), *((0, 3 * own) for own in usable[1:])]
