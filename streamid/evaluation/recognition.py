"""The figures of verification and identification, from scored trials."""

from dataclasses import dataclass
from typing import Any, get_args

import numpy as np

from streamid.compute.arrays import Floats, Ints
from streamid.errors import UsageError
from streamid.evaluation.bootstrap import equal_error_interval
from streamid.evaluation.metrics import Tradeoff, cllr
from streamid.evaluation.scoring import TrialScores
from streamid.evaluation.trials import Trials
from streamid.frontend.quality import Flaw

Figures = dict[str, Any]
"""One system's line of the report, as `--json` gives it. Rates are fractions."""

_POPULATION_POINTS = 12
_QUALITIES = "all", "wide", "narrow", "clean", *get_args(Flaw)


@dataclass(frozen=True)
class Ranks:
    """For each test of an enrolled person, how many others scored at least as high."""

    rivals: Ints
    population: int

    def top1(self, size: int | None = None) -> float:
        """Among `size` people: the exact mean over every choice of the others, so none are drawn."""
        left = np.arange(self.population - 1, self.population - (size or self.population), -1)
        rivals, tests = np.unique(self.rivals, return_counts=True)
        return float(np.average(np.maximum(1 - rivals[:, None] / left, 0).prod(1), weights=tests))


def ranks(trials: Trials, llrs: Floats) -> Ranks | None:
    """None unless every test is tried against everyone, and is at most one of them."""
    scored = ~np.isnan(llrs)
    (people, columns), (tests, rows) = (np.unique(s[scored], return_inverse=True) for s in trials.pairs)
    if len(people) < 2 or len(people) * len(tests) > scored.sum():
        return None
    table = np.full((len(tests), len(people)), np.nan, np.float32)
    own = np.zeros(table.shape, np.bool_)
    table[rows, columns], own[rows, columns] = llrs[scored], trials.target[scored]
    if np.isnan(table).any() or own.sum(1).max() != 1:
        return None
    return Ranks((table[own.any(1)] >= table[own][:, None]).sum(1) - 1, len(people))


def require_both_kinds(trials: Trials, llrs: Floats | None = None) -> None:
    target = trials.target if llrs is None else trials.target[~np.isnan(llrs)]
    if not target.any():
        raise UsageError("there are no target trials: no readable test is of an enrolled speaker")
    if target.all():
        raise UsageError("there are no non-target trials: it takes readable speech of two speakers")


def tradeoff(trials: Trials, llrs: Floats) -> Tradeoff | None:
    genuine, impostor = (llrs[kind & ~np.isnan(llrs)] for kind in (trials.target, ~trials.target))
    return Tradeoff.of(genuine, impostor) if len(genuine) and len(impostor) else None


def recognition_figures(trials: Trials, scores: TrialScores, target_prior: float) -> Figures:
    require_both_kinds(trials, scores.llrs)
    scored = ~np.isnan(scores.llrs)
    llrs, target, speakers = scores.llrs[scored], trials.target[scored], trials.speakers[:, scored]
    errors, ranked = Tradeoff.of(llrs[target], llrs[~target]), ranks(trials, scores.llrs)
    return {
        "speakers": len(np.unique(speakers)),
        "target_trials": int(target.sum()),
        "nontarget_trials": int((~target).sum()),
        "trials_left_out": int((~scored).sum()),
        "without_speech": scores.without_speech,
        "eer": errors.equal_error_rate,
        "eer_interval": equal_error_interval(llrs, target, speakers),
        "min_dcf": errors.least_cost(target_prior),
        "target_prior": target_prior,
        "cllr": cllr(llrs[target], llrs[~target]),
        "top1": ranked.top1() if ranked else None,
        "speed": scores.speed,
        "by_population": _by_population(ranked) if ranked else [],
        "by_seconds": _by_seconds(trials, scores),
        "by_quality": _by_quality(trials, scores),
    }


def _by_population(ranked: Ranks) -> list[Figures]:
    sizes = np.unique(np.geomspace(2, ranked.population, _POPULATION_POINTS).round().astype(int))
    return [{"people": size, "top1": ranked.top1(size)} for size in sizes.tolist()]


def _by_quality(trials: Trials, scores: TrialScores) -> list[Figures]:
    """At the set rate, for tests of each band and of each flaw. A test can have several."""
    if not scores.qualities:
        return []
    kinds = [
        {"all", one.band, *one.flaws, *["clean"] * (not one.flaws)} if one else set()
        for one in scores.qualities
    ]
    thresholds = np.array([scores.thresholds[one.band] if one else np.inf for one in scores.qualities])
    accepted, rows = scores.llrs >= thresholds[trials.pairs[1]], []
    for kind in _QUALITIES:
        tests = np.array([kind in own for own in kinds])
        if (chosen := tests[trials.pairs[1]] & ~np.isnan(scores.llrs)).any():
            impostors, genuine = accepted[chosen & ~trials.target], accepted[chosen & trials.target]
            errors = tradeoff(trials, np.where(chosen, scores.llrs, np.float32(np.nan)))
            rows.append(
                {
                    "quality": kind,
                    "tests": int(tests.sum()),
                    "eer": errors and errors.equal_error_rate,
                    "false_accepts": float(impostors.mean()) if len(impostors) else None,
                    "not_accepted": 1 - float(genuine.mean()) if len(genuine) else None,
                }
            )
    return rows


def _by_seconds(trials: Trials, scores: TrialScores) -> list[Figures]:
    points = []
    for seconds, llrs in scores.shortened.items():
        if errors := tradeoff(trials, llrs):
            top1 = ranked.top1() if (ranked := ranks(trials, llrs)) else None
            points.append({"seconds": seconds, "eer": errors.equal_error_rate, "top1": top1})
    return points
