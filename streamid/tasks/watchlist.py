"""Listening for known fraudulent voices."""

import math

from streamid.config import Config
from streamid.scoring.gallery import Gallery, Scores
from streamid.tasks.events import Alert, Event
from streamid.tasks.history import History
from streamid.tasks.task import Steps

_STRETCH_SECONDS = 20.0
_SUSPICION_RATE = 0.005
_CAUTION_IN_SUSPICION = 0.7  # caution errs towards a miss, which here lets a listed voice in
# An accept needs less speech than an alert, so early on far weaker odds for a listed voice make it wait.
_FIRST_ODDS, _ODDS_A_SECOND = -2.0, 0.5


def likeliest_listed(scores: Scores, caution: float = 1.0) -> tuple[str, float]:
    """The name and the ratio, with this share of its caution. The watchlist must not be empty."""
    listed = scores.gallery.watchlist
    llrs = scores.among(listed)
    if caution < 1:
        llrs = caution * llrs + (1 - caution) * scores.plain.llrs[listed]
    return scores.gallery.names[listed[best := llrs.argmax()]], float(llrs[best])


def suspect(scores: Scores, false_alert_rate: float, allowance: float = 0.0) -> str | None:
    """Needs less than an alert: holding back an accept or an enrolment accuses nobody."""
    name, llr = likeliest_listed(scores, _CAUTION_IN_SUSPICION)
    return name if llr >= _suspicious_above(scores, false_alert_rate) + allowance else None


def _suspicious_above(scores: Scores, false_alert_rate: float) -> float:
    rate = max(false_alert_rate, _SUSPICION_RATE)
    return scores.threshold(rate / len(scores.gallery.watchlist), single_look=True)


class Watchlist:
    """One stream's watch. Each listed voice raises at most one alert."""

    def __init__(self, config: Config) -> None:
        self._rate = config.server.calls.false_alert_rate
        self._least_seconds = min(config.decisions.min_speech_seconds, 10)
        self.is_calm = True
        """Whether the latest speech is more likely nobody's on the list."""
        self._stretch = 1
        self._unreported: list[Event] = []
        self.alerted: set[str] = set()

    def check(self, time: float, history: History, gallery: Gallery) -> Steps:
        """Listen to the latest speech of a call."""
        self._stretch, self.is_calm = math.ceil(history.heard_seconds / _STRETCH_SECONDS), True
        if not len(gallery.watchlist):
            return []
        voices = [history.recent(), history.total()]  # the first finds someone who has just taken over
        scored = yield voices
        for voice, scores in zip(voices, scored, strict=True):
            self._examine(time, scores, voice.seconds)
        if count := len(scored[0].gallery.watchlist):
            suspects = (likeliest_listed(scores.plain) for scores in scored)
            self.is_calm = all(name in self.alerted or llr < math.log(count) for name, llr in suspects)
        return self.new_alerts()

    def new_alerts(self) -> list[Event]:
        alerts, self._unreported = self._unreported, []
        return alerts

    def objects(self, time: float, claim: str, scores: Scores, seconds: float) -> bool:
        """Whether a listed voice has been heard, in these scores or before."""
        if not _concerns(claim, scores):
            return False
        self._examine(time, scores, seconds)
        return bool(self.alerted)

    def hesitates(self, claim: str, scores: Scores, seconds: float, *, closing: bool) -> bool:
        """Whether a listed voice is too likely for an accept, though not likely enough for an alert."""
        if not _concerns(claim, scores):
            return False
        chances = math.log(len(scores.gallery.watchlist))
        if suspect(scores, self._rate) or likeliest_listed(scores)[1] > scores.llr(claim) + chances:
            return True
        # Waiting costs only time, so it takes no caution.
        bar = min(_suspicious_above(scores, self._rate), chances + _FIRST_ODDS + _ODDS_A_SECOND * seconds)
        return not closing and likeliest_listed(scores.plain)[1] > bar

    def _examine(self, time: float, scores: Scores, seconds: float) -> None:
        count = len(scores.gallery.watchlist)
        if not count or seconds < self._least_seconds:
            return
        # The rate is shared by the listed voices, and by the call's stretches as 1/2, 1/6, 1/12...
        threshold = scores.threshold(self._rate / (count * self._stretch * (self._stretch + 1)))
        name, llr = likeliest_listed(scores)
        if name not in self.alerted and llr >= threshold:
            self.alerted.add(name)
            self._unreported.append(Alert(time, name, round(llr, 3), round(seconds, 2)))


def _concerns(claim: str, scores: Scores) -> bool:
    """Not if the claim is to a listed name, which only an operator can make."""
    listed = scores.gallery.watchlist
    return bool(len(listed)) and scores.gallery.position(claim) not in listed
