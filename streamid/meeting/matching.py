"""Which enrolled person a voice is, given who has been found in the meeting already.

A guest has a chance of passing for each enrolled person, so those chances share `false_name_rate`.
People who have been found get a small share between them, since one voice may be split in two.
Every look holds that rate, and a name goes when its evidence does, so the rate is a share of guests' speech.
"""

import copy
import math
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from streamid.config.decisions import DecisionSettings
from streamid.meeting.relief import Mismatches, relief, relief_for_name
from streamid.scoring.gallery import Gallery, Scores
from streamid.scoring.shortlist import UNSCORED
from streamid.scoring.statistics import Statistics
from streamid.tasks.ranking import LEAD, Candidates

_FOUND_SHARE = 0.1
_TWO_SITTINGS = 0.6  # of one person have about this cosine, or more
_TWINS = 0.75  # one pair of training speakers in ten has this cosine, in one room
_TWIN_SHARE = 0.5  # so few guests get this chance that it uses little of the rate
_HELD_ALLOWANCE = 0.5  # a name, once given, does not flicker at the threshold
_RIVALRY = 5.0  # a name that fits another voice this much better is out of the question
_CERTAIN = 3.5  # over the threshold without relief: room for all of a meeting's looks
_IN_DOUBT = 2.5  # under it
_DOUBT_SECONDS = 2.0
# Words are not put down to a name if they score far under a share of the voice's usual ratio, as 3% of
# training speakers' own do. They have the whole share at so many seconds.
_UNLIKE, _WORDS_SHARE, _WORDS_SECONDS = 2.5, 0.3, 2.0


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
        heard: Iterable[Mismatches] = (), twins: Collection[str] = (),
    ) -> Match | None:  # fmt: skip
        """`held` is the voice's name so far. `holders` has the ratio of each name that other voices hold.

        `heard` is from the other voices, and `twins` are the names of those that sound much like this one.
        """
        llrs, names = self._candidates.llrs(scores), self._candidates.names
        if not names:
            return None
        # Only the best few can matter, however many are enrolled.
        count = min(len(names), len(holders) + 2)
        best = [i for i in np.argpartition(-llrs, count - 1)[:count].tolist() if llrs[i] > UNSCORED]
        if not best:  # in a crowd, a voice without speech has no shortlist
            return None
        found, plain = sum(name in names for name in holders), self._candidates.llrs(scores.plain)
        whole = relief([Mismatches.of(plain, int(llrs.argmax())), *heard], seconds)

        def weighed(place: int) -> tuple[float, float, str, float]:
            name, llr = names[place], float(llrs[place])
            if name not in holders:
                share = (1 - _FOUND_SHARE * bool(found)) / (len(names) - found)
            elif holders[name] - llr > _RIVALRY:
                return -math.inf, 0.0, name, llr
            else:
                share = _TWIN_SHARE if name in twins else _FOUND_SHARE / found
            threshold = scores.naming_threshold(name, self._settings.false_name_rate * share)
            explained = twins and name not in twins  # it is probably a person who has been found
            own = 0.0 if explained else relief_for_name(whole, share, scores.lowered(name))
            return llr - threshold + own + _HELD_ALLOWANCE * (name == held), own, name, llr

        (margin, relieved, name, llr), *others = sorted(map(weighed, best), reverse=True)
        leads = name == held or not others or margin - others[0][0] >= LEAD
        convincing = margin >= 0 and leads and seconds >= self._settings.min_speech_seconds
        in_doubt = not convincing and margin > -_IN_DOUBT and seconds < _DOUBT_SECONDS
        return Match(name, llr, convincing, convincing and margin - relieved >= _CERTAIN, in_doubt)

    def mismatches(self, scores: Scores, name: str | None) -> Mismatches:
        """What a voice that goes by this name, or none, shows about impostors."""
        plain, names = self._candidates.llrs(scores.plain), self._candidates.names
        return Mismatches.of(plain, names.index(name) if name in names else None)

    def vouches(self, name: str, usual: float, words: Scores, seconds: float, newcomer_odds: float) -> bool:
        """Whether a named voice's latest words may carry its name. A guest can sound like it at first.

        `usual` is the ratio of all of its speech.
        """
        if name not in words.gallery.positions:
            return False
        llr = words.plain.llr(name)
        fits = llr > _WORDS_SHARE * min(seconds / _WORDS_SECONDS, 1) * usual - _UNLIKE
        return fits and newcomer_odds - llr < math.log(self._settings.false_name_rate)

    def assign(
        self, gallery: Gallery, voices: Mapping[int, Statistics], taken: Iterable[str],
        cosine: Callable[[int, int], float],
    ) -> dict[int, str]:  # fmt: skip
        """Names for the voices of a whole meeting, the surest first. The user gave `taken` to others.

        Two voices share a name only if their `cosine` is high.
        """
        scores = dict(zip(voices, gallery.score(list(voices.values())), strict=True))
        names: dict[int, str] = {}
        heard = {who: self.mismatches(own, None) for who, own in scores.items()}

        def match(who: int) -> Match | None:
            holders = dict.fromkeys(taken, math.inf)
            alike, twins = (
                {name for other, name in names.items() if cosine(who, other) >= least}
                for least in (_TWO_SITTINGS, _TWINS)
            )
            holders |= {name: -math.inf if name in alike else math.inf for name in names.values()}
            others = [own for other, own in heard.items() if other != who]
            return self.best(scores[who], voices[who].seconds, None, holders, others, twins)

        while True:
            matches = {
                who: one for who in voices if who not in names and (one := match(who)) and one.convincing
            }
            if not matches:
                return names
            surest = max(matches, key=lambda who: matches[who].llr)
            names[surest] = matches[surest].name
            heard[surest] = self.mismatches(scores[surest], names[surest])
