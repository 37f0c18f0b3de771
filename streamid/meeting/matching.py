"""Which enrolled person a voice is, given who has been found in the meeting already.

A guest has a chance of passing for each enrolled person, so those chances share `false_name_rate`.
People who have been found get a small share between them, since one voice may be split in two.
Every look holds that rate, and a name goes when its evidence does, so the rate is a share of guests' speech.
"""

import copy
import math
from collections.abc import Callable, Container, Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from streamid.config.decisions import DecisionSettings
from streamid.scoring.gallery import Gallery, Scores
from streamid.scoring.statistics import Statistics
from streamid.tasks.ranking import LEAD, Candidates

_FOUND_SHARE = 0.1
_TWO_SITTINGS = 0.6  # of one person have about this cosine, or more
_TWINS = 0.75  # one pair of training speakers in ten has this cosine, in one room
_TWIN_SHARE = 0.5  # so few guests get this chance that it uses little of the rate
_HELD_ALLOWANCE = 0.5  # a name, once given, does not flicker at the threshold
_RIVALRY = 5.0  # a name that fits another voice this much better is out of the question
_CERTAIN = 3.5  # over the threshold: room for all of a meeting's looks
_IN_DOUBT = 2.5  # under it
_DOUBT_SECONDS = 2.0
_UNLIKE = -2.0  # words that score under this are not put down to a name, whoever seems to say them


@dataclass(frozen=True, slots=True, repr=False)
class Match:
    name: str
    llr: float
    convincing: bool
    """Enough to label the voice's turns."""
    certain: bool
    """Enough to relabel its earlier ones, which cannot be undone."""
    in_doubt: bool
    """Not convincing, but a little more speech may make it so."""


class Matcher:
    def __init__(self, candidates: Iterable[str] | None) -> None:
        self._candidates = Candidates(candidates)

    def start(self, gallery: Gallery, settings: DecisionSettings) -> None:
        self._candidates.require_enrolled(gallery)
        self._settings = settings

    def copy(self) -> Matcher:
        """For another thread."""
        twin = copy.copy(self)
        twin._candidates = copy.copy(self._candidates)
        return twin

    def best(
        self, scores: Scores, seconds: float, held: str | None, holders: Mapping[str, float],
        twins: Container[str] = (),
    ) -> Match | None:  # fmt: skip
        """`held` is the voice's name so far. `holders` has the ratio of each name that other voices hold.

        `twins` are the names of those that sound much like this one.
        """
        llrs, names = self._candidates.llrs(scores), self._candidates.names
        if not names:
            return None
        # Only the best few can matter, however many are enrolled.
        count = min(len(names), len(holders) + 2)
        best = {names[i]: float(llrs[i]) for i in np.argpartition(-llrs, count - 1)[:count]}
        found, rate = sum(name in names for name in holders), self._settings.false_name_rate

        def margin(name: str) -> float:
            if name not in holders:
                share = (1 - _FOUND_SHARE * bool(found)) / (len(names) - found)
            elif holders[name] - best[name] > _RIVALRY:
                return -math.inf
            else:
                share = _TWIN_SHARE if name in twins else _FOUND_SHARE / found
            threshold = scores.threshold(rate * share, single_look=True)
            return best[name] - threshold + _HELD_ALLOWANCE * (name == held)

        name, *others = sorted(best, key=margin, reverse=True)
        leads = name == held or not others or margin(name) - margin(others[0]) >= LEAD
        convincing = margin(name) >= 0 and leads and seconds >= self._settings.min_speech_seconds
        in_doubt = not convincing and margin(name) > -_IN_DOUBT and seconds < _DOUBT_SECONDS
        return Match(name, best[name], convincing, convincing and margin(name) >= _CERTAIN, in_doubt)

    def vouches(self, name: str, words: Scores, newcomer_odds: float) -> bool:
        """Whether a named voice's latest words may carry its name. A guest can sound like it at first."""
        if name not in words.gallery.positions:
            return False
        llr = words.plain.llr(name)
        return llr > _UNLIKE and newcomer_odds - llr < math.log(self._settings.false_name_rate)

    def assign(
        self, gallery: Gallery, voices: Mapping[int, Statistics], taken: Iterable[str],
        cosine: Callable[[int, int], float],
    ) -> dict[int, str]:  # fmt: skip
        """Names for the voices of a whole meeting, the surest first. The user gave `taken` to others.

        Two voices share a name only if their `cosine` is high.
        """
        scores = dict(zip(voices, gallery.score(list(voices.values())), strict=True))
        names: dict[int, str] = {}

        def match(who: int) -> Match | None:
            holders = dict.fromkeys(taken, math.inf)
            alike, twins = (
                {name for other, name in names.items() if cosine(who, other) >= least}
                for least in (_TWO_SITTINGS, _TWINS)
            )
            holders |= {name: -math.inf if name in alike else math.inf for name in names.values()}
            return self.best(scores[who], voices[who].seconds, None, holders, twins)

        while True:
            matches = {
                who: one for who in voices if who not in names and (one := match(who)) and one.convincing
            }
            if not matches:
                return names
            surest = max(matches, key=lambda who: matches[who].llr)
            names[surest] = matches[surest].name
