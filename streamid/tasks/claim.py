"""One claim on a call: decided, and after an accept watched for another speaker."""

from streamid.config.decisions import DecisionSettings
from streamid.errors import NotEnrolledError
from streamid.scoring.gallery import Scores
from streamid.scoring.statistics import Statistics
from streamid.tasks.call_events import Outcome, Refusal, Verdict
from streamid.tasks.events import Event
from streamid.tasks.history import History
from streamid.tasks.task import Steps
from streamid.tasks.verify import decide

_TELLING_SECONDS = 0.9  # the sign of a ratio on less speech than this is mostly chance
_CLEAR = 1.0
_WATCHED_PIECES = 3
_DOUBT_ALLOWANCE = 1.0  # mildly negative ratios are common on a poor line, and do not add up
_MOST_DOUBT_A_LOOK = 4.0  # so that no single cough or burst of noise can revoke
_REVOKE_AT = 13.0


class Claim:
    def __init__(
        self, name: str, attempt: int, refusal: Refusal | None, history: History, settings: DecisionSettings
    ) -> None:
        self.name, self._attempt, self._refusal = name, attempt, refusal
        self._history, self._settings = history, settings
        self._statistics = Statistics()
        self._llr: float | None = None
        self._outcome: Outcome = "undecided"
        self._doubt = 0.0

    @property
    def accepted(self) -> bool:
        return self._outcome == "accept"

    def open(self, time: float) -> Steps:
        """The sequential test, run backwards from now, so that the present speaker is heard first."""
        if self._refusal:
            return self._emit(time, self._refusal)
        stretches = self._history.backwards()
        scored_each = (yield stretches) if stretches else []
        if scored_each and self.name not in scored_each[0].gallery.positions:
            return self._emit(time, "not_enrolled")
        llrs = [scores.llr(self.name) for scores in scored_each]
        for count, (stretch, scores) in enumerate(zip(stretches, scored_each, strict=True), 1):
            decision = decide(self.name, scores, stretch.seconds, self._settings)
            if _is_contradicted(decision, stretches, llrs[:count]):
                # The older speech may be someone else's, so the test goes on without it.
                self._statistics, self._llr = stretches[0], llrs[0]
                break
            self._statistics, self._llr = stretch, llrs[count - 1]
            if decision != "undecided":
                return self._emit(time, decision)
        return self._emit(time, "undecided")

    def hear(self, time: float, heard: Statistics, *, whole_piece: bool) -> Steps:
        try:
            if self._outcome == "undecided":
                self._statistics.add(heard)
                if heard.seconds:
                    (scores,) = yield [self._statistics]
                    return self._judge(time, scores)
            elif self._outcome == "accept" and whole_piece:
                self._statistics = self._history.latest(_WATCHED_PIECES)
                (scores,) = yield [self._statistics]
                return self._watch(time, scores)
        except NotEnrolledError:  # removed during the call
            return self._emit(time, "not_enrolled")
        return []

    def close(self, time: float) -> list[Event]:
        """The call has ended, or another claim takes this one's place."""
        if self._outcome != "undecided":
            return []
        return self._emit(time, "undecided" if self._statistics.seconds else "no_speech", closing=True)

    def _judge(self, time: float, scores: Scores) -> list[Event]:
        self._llr = scores.llr(self.name)
        return self._emit(time, decide(self.name, scores, self._statistics.seconds, self._settings))

    def _watch(self, time: float, scores: Scores) -> list[Event]:
        """Page's cumulative sum: doubt builds over several seconds, and the right voice clears it."""
        self._llr = scores.llr(self.name)
        self._doubt = max(0.0, self._doubt + min(-self._llr - _DOUBT_ALLOWANCE, _MOST_DOUBT_A_LOOK))
        return self._emit(time, "revoked") if self._doubt >= _REVOKE_AT else []

    def _emit(self, time: float, outcome: Outcome, *, closing: bool = False) -> list[Event]:
        self._outcome = outcome
        llr = None if self._llr is None else round(self._llr, 3)
        final = closing or outcome != "undecided"
        return [
            Verdict(time, self.name, outcome, llr, round(self._statistics.seconds, 2), self._attempt, final)
        ]


def _is_contradicted(decision: Outcome, stretches: list[Statistics], llrs: list[float]) -> bool:
    """Whether newer speech points the other way from a decision on the longest stretch."""
    if decision == "accept":
        return any(
            llr < (0 if stretch.seconds >= _TELLING_SECONDS else -_CLEAR)
            for stretch, llr in zip(stretches, llrs, strict=False)
        )
    return decision == "reject" and max(llrs) > _CLEAR
