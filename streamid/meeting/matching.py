"""Which enrolled person a voice is, given who has been found in the meeting already."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from streamid.scoring.gallery import Scores
from streamid.tasks.ranking import Candidates

_ALLOWANCE = 1.0  # a wrong name is withdrawn as the voice goes on, which a caller's acceptance is not
_RIPE_SECONDS = 3.0
_RIPE_ALLOWANCE = 5.3
_HELD_ALLOWANCE = 0.5  # a name, once given, does not flicker at the threshold
_SHARED = 3.0  # against a name that another voice fits better
_RIVALRY = 5.0  # by this much better, and it is out of the question
_LEAD = 0.5  # over the runner-up
_IN_DOUBT = 2.0  # under the threshold
_DOUBT_SECONDS = 2.0


@dataclass(frozen=True, slots=True, repr=False)
class Match:
    name: str
    llr: float
    convincing: bool
    """Enough to label the voice's turns."""
    certain: bool
    """Enough to identify a caller."""
    in_doubt: bool
    """Not convincing, but a little more speech may make it so."""


class Matcher:
    def __init__(self, candidates: Candidates, false_name_rate: float) -> None:
        self._candidates, self._rate = candidates, false_name_rate

    def best(
        self, scores: Scores, seconds: float, held: str | None, holders: Mapping[str, float], guests: float
    ) -> Match | None:
        """`held` is the voice's name so far. `holders` has the ratio of each name that others hold, and
        `guests` is how many others have none."""
        llrs, names = self._candidates.llrs(scores), self._candidates.names
        if not names:
            return None
        # Only the best few can matter, however many are enrolled.
        count = min(len(names), len(holders) + 2)
        best = {names[i]: float(llrs[i]) for i in np.argpartition(-llrs, count - 1)[:count]}
        # A guest gets one chance for each person not yet found, so those share the rate.
        found = sum(name in names for name in holders)
        rate = self._rate / max(1, len(names) - found)
        # Where most people so far were enrolled, the next is likelier to be; among guests, less so.
        rate *= (found + 1) / (guests + 1)
        threshold = _threshold(scores.threshold(rate, single_look=True), seconds)

        def margin(name: str) -> float:
            behind = holders.get(name, -math.inf) - best[name]
            rivalry = math.inf if behind > _RIVALRY else _SHARED * (behind > 0)
            return best[name] - threshold - rivalry + _HELD_ALLOWANCE * (name == held)

        name, *others = sorted(best, key=margin, reverse=True)
        leads = name == held or not others or margin(name) - margin(others[0]) >= _LEAD
        convincing = margin(name) >= 0 and leads
        certain = best[name] >= scores.threshold(self._rate / len(names))
        in_doubt = not convincing and margin(name) > -_IN_DOUBT and seconds < _DOUBT_SECONDS
        return Match(name, best[name], convincing, certain, in_doubt)


def _threshold(cautious: float, seconds: float) -> float:
    """With more speech, guests' ratios sink and spread out, so a lower one holds the same rate."""
    ripe = seconds**2 / (seconds**2 + _RIPE_SECONDS**2)
    return cautious - ripe * (_ALLOWANCE + max(0.0, _RIPE_ALLOWANCE - cautious))
