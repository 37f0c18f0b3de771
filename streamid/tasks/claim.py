"""The sequential test of one claim. Files, streams and calls all decide with it."""

import math

from streamid.config.decisions import DecisionSettings
from streamid.frontend.quality import Quality, QualityMeter
from streamid.scoring.gallery import Scores
from streamid.tasks.doubts import doubt
from streamid.tasks.events import Decision, Outcome, Reason, Verification
from streamid.tasks.watchlist import Watchlist

# From so many seconds of speech, the ratio under which a claim is rejected. A poor start is forgiven.
_REJECTIONS = ((2.0, -7.0), (5.0, -4.6))


def decide(
    claim: str, scores: Scores, seconds: float, settings: DecisionSettings, outside: float = 0.0
) -> Decision:
    """One step of the test, on this many seconds of speech and any outside ratio."""
    voice = scores.llr(claim)
    llr, threshold = voice + outside, scores.threshold(settings.false_accept_rate)
    if outside:  # the room under ln(1 / rate) was measured on voices alone
        threshold = max(threshold, -math.log(settings.false_accept_rate))
    if seconds < settings.min_speech_seconds:
        return "undecided"
    if llr >= threshold and voice > 0:
        return "accept"
    # Without an end, an impostor could keep trying voices until one passed.
    out_of_time = seconds >= settings.max_verify_seconds
    return "reject" if out_of_time or _is_hopeless(llr, seconds) else "undecided"


def _is_hopeless(llr: float, seconds: float) -> bool:
    return any(seconds >= after and llr < below for after, below in _REJECTIONS)


class Claim:
    def __init__(
        self,
        name: str,
        settings: DecisionSettings,
        watchlist: Watchlist,
        meter: QualityMeter,
        *,
        attempt: int = 1,
        outside: float = 0.0,
    ) -> None:
        self.name, self._attempt, self._outside = name, attempt, outside
        self._settings, self._watchlist, self._meter = settings, watchlist, meter
        self._quality: Quality | None = None
        self.outcome: Outcome = "undecided"
        self.is_open = True
        self._reason: Reason | None = None
        self._llr: float | None = None
        self._seconds = 0.0

    def judge(self, time: float, scores: Scores, seconds: float, *, closing: bool = False) -> Verification:
        """On all of the claim's speech so far. With `closing`, no more will come."""
        self._note(scores, seconds)
        decision, self._reason = decide(self.name, scores, seconds, self._settings, self._outside), None
        out_of_time, watchlist = seconds >= self._settings.max_verify_seconds, self._watchlist
        if watchlist.objects(time, self.name, scores, seconds):
            decision, self._reason = "reject", "watchlist"
        elif decision == "accept":
            if watchlist.hesitates(self.name, scores, seconds, closing=closing or out_of_time):
                decision, self._reason = "reject" if out_of_time else "undecided", "watchlist"
        else:
            held_back = decide(self.name, scores.plain, seconds, self._settings, self._outside) == "accept"
            assert self._quality and self._llr is not None
            handicap = self._quality.handicap
            excused = handicap and not _is_hopeless(self._llr + handicap, seconds)
            if excused or (held_back and out_of_time):  # nothing speaks against the claim either
                decision, closing = "undecided", closing or out_of_time
            if decision == "undecided":
                self._reason = doubt(self._quality, seconds, self._settings, held_back=held_back)
        return self._emit(time, decision, closing=closing)

    def close(self, time: float) -> Verification:
        """The last word on a claim that is still undecided."""
        return self._emit(time, "undecided" if self._seconds else "no_speech", closing=True)

    def _note(self, scores: Scores, seconds: float) -> None:
        self._llr, self._seconds = scores.llr(self.name) + self._outside, seconds
        self._quality = self._meter.reading(scores.band, scores.unfamiliarity)

    def _emit(self, time: float, outcome: Outcome, *, closing: bool = False) -> Verification:
        reason = self._reason or ("too_little_speech" if outcome == "undecided" else None)
        self.outcome, self.is_open = outcome, outcome == "undecided" and not closing
        llr, final = None if self._llr is None else round(self._llr, 3), not self.is_open
        return Verification(
            time,
            self.name,
            outcome,
            llr,
            round(self._seconds, 2),
            reason,
            final,
            self._attempt,
            quality=self._quality,
        )
