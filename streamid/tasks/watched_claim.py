"""A claim on a call: decided on the speech before it too, and after an accept watched for another speaker."""

import math
from collections.abc import Callable

import numpy as np

from streamid.config.decisions import DecisionSettings
from streamid.errors import NotEnrolledError
from streamid.frontend.quality import QualityMeter
from streamid.scoring.gallery import Scores
from streamid.scoring.statistics import Statistics
from streamid.tasks.claim import Claim, decide
from streamid.tasks.events import Decision, Event, Unheard, Verification
from streamid.tasks.history import History
from streamid.tasks.task import Steps, Task
from streamid.tasks.watchlist import Watchlist

_BREATH_SECONDS = 0.3  # a ratio on less speech than this is chance
_TELLING_SECONDS = (0.6, 1.6)  # newer speech must first not refute an accept, and by the end back it
_CLEAR = 1.0
_DOUBT_ALLOWANCE = 1.0  # mildly negative ratios are common on a poor line, and do not add up
_MOST_DOUBT_A_LOOK = 4.0  # so that no single cough or burst of noise can revoke
_REVOKE_AT = 13.0


class WatchedClaim(Claim):
    def __init__(
        self,
        name: str,
        settings: DecisionSettings,
        watchlist: Watchlist,
        meter: QualityMeter,
        history: History,
        attempt: int,
        test: Task | None = None,
    ) -> None:
        super().__init__(name, settings, watchlist, meter, attempt=attempt)
        self._history, self.test = history, test
        self._statistics = Statistics()
        self._doubt = 0.0
        self._reassured = False

    @property
    def is_settled(self) -> bool:
        return self._reassured if self.outcome == "accept" else not self.is_open

    def open(self, time: float, refusal: Unheard | None) -> Steps:
        """The sequential test, run backwards from now, so that the present speaker is heard first."""
        if refusal:
            return [self._emit(time, refusal)]
        if self._watchlist.alerted:
            return self.overrule(time)
        if self.test or not (stretches := self._history.backwards()):
            return [self._emit(time, "undecided")]
        scored = yield stretches
        if self.name not in scored[0].gallery.positions:
            return [self._emit(time, "not_enrolled")]
        if self._may_be_a_newcomer(stretches, scored):
            del stretches[self._history.pieces_since_pause :], scored[self._history.pieces_since_pause :]
        llrs = [scores.plain.llr(self.name) for scores in scored]
        likeliest = -math.inf  # of the stretches that only caution kept from an accept
        for count, (stretch, scores) in enumerate(zip(stretches, scored, strict=True), 1):
            if llrs[count - 1] < likeliest - _CLEAR:
                break  # the older speech is someone else's, and would spoil what is to come
            decision = decide(self.name, scores, stretch.seconds, self._settings)
            if _is_contradicted(decision, stretches, llrs[:count]):
                # The older speech may be someone else's, so the test goes on without it.
                self._statistics = stretches[0]
                self._note(scored[0], stretches[0].seconds)
                return [self._emit(time, "undecided")]
            self._statistics = stretch
            if (verification := self.judge(time, scores, stretch.seconds)).final:
                break
            if decide(self.name, scores.plain, stretch.seconds, self._settings) == "accept":
                likeliest = max(likeliest, llrs[count - 1])
        return [verification]

    def hear(self, time: float, heard: Statistics, *, whole_piece: bool) -> Steps:
        try:
            if self.is_open and not self.test:
                self._statistics.add(heard)
                if heard.seconds:
                    (scores,) = yield [self._statistics]
                    return [self.judge(time, scores, self._statistics.seconds)]
            elif self.outcome == "accept" and whole_piece:
                (scores,) = yield [recent := self._history.recent()]
                return self._watch(time, scores, recent.seconds)
        except NotEnrolledError:  # removed during the call
            self._reason = None
            return [self._emit(time, "not_enrolled")]
        return []

    def step_test(self, step: Callable[[Task], Steps], time: float) -> Steps:
        assert self.test is not None
        try:
            yield from step(self.test)
        except NotEnrolledError:
            return [self._emit(time, "not_enrolled")]
        if not isinstance(result := self.test.result, Verification):
            return []
        self._llr, self._seconds, self._reason = result.llr, result.speech_seconds, result.reason
        self._quality = result.quality
        verification = self._emit(result.time, result.decision, closing=True)
        self._reason = None
        return [verification]

    def overrule(self, time: float) -> list[Event]:
        """A voice on the watchlist has been heard on this call."""
        if not (self.is_open or self.outcome == "accept"):
            return []
        self._reason = "watchlist"
        return [self._emit(time, "revoked" if self.outcome == "accept" else "reject")]

    def _may_be_a_newcomer(self, stretches: list[Statistics], scored: list[Scores]) -> bool:
        """Whoever speaks after a long pause must pass by themselves. Older speech only makes up the time."""
        if not 0 < (pieces := self._history.pieces_since_pause) < len(stretches):
            return False
        seconds, scores = stretches[pieces - 1].seconds, scored[pieces - 1]
        passes = scores.plain.llr(self.name) >= scores.threshold(self._settings.false_accept_rate)
        return seconds >= _BREATH_SECONDS and not passes

    def _watch(self, time: float, scores: Scores, seconds: float) -> list[Event]:
        """Page's cumulative sum: doubt builds over several seconds, and the right voice clears it."""
        self._note(scores, seconds)
        llr = scores.plain.llr(self.name)
        self._doubt = max(0.0, self._doubt + min(-llr - _DOUBT_ALLOWANCE, _MOST_DOUBT_A_LOOK))
        self._reassured = not self._doubt and llr > _CLEAR
        return [self._emit(time, "revoked")] if self._doubt >= _REVOKE_AT else []


def _is_contradicted(decision: Decision, stretches: list[Statistics], llrs: list[float]) -> bool:
    """Whether newer speech points the other way from a decision on the longest stretch."""
    if decision == "accept":
        return any(
            llr < np.interp(stretch.seconds, _TELLING_SECONDS, (-_CLEAR, _CLEAR))
            for stretch, llr in zip(stretches, llrs, strict=False)
            if stretch.seconds >= _BREATH_SECONDS
        )
    return decision == "reject" and max(llrs) > _CLEAR
