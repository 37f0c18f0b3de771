"""Who is speaking: now, or in a whole recording."""

from collections.abc import Iterable
from dataclasses import replace

from streamid.config import Config
from streamid.errors import UsageError
from streamid.frontend.framing import BLOCK_SECONDS
from streamid.frontend.quality import QualityMeter
from streamid.models.protocol import Pace
from streamid.scoring.calibration import LONGEST_TEST_SECONDS
from streamid.scoring.gallery import Gallery, Scores
from streamid.scoring.statistics import Statistics
from streamid.tasks.doubts import doubt
from streamid.tasks.events import Event, Identity, Status
from streamid.tasks.naming import ErrorBudget, Phrase, add_fading
from streamid.tasks.ranking import Candidates, Ranking
from streamid.tasks.task import Block, Steps, Task

PAUSE_SECONDS = 1.5
_RECENT_KEEP = 0.65  # for each block of speech: the last second or so
_TURN_SECONDS = 30.0
_WATCHED_AFTER_SECONDS = 2.0
_DOUBTED_BELOW = 0.0
_CONFIRMED_ABOVE = 1.5
_GONE_BELOW = -3.0
_ARRIVED_ABOVE = 2.5
_CHANGE_GAP = 5.0
_HELD_ALLOWANCE = 2.0  # a name, once given, does not flicker at the threshold
_RETURN_MARGIN = 1.5  # a name just lost needs more, until the new turn is long enough to show up a lookalike
_RETURN_SECONDS = 4.0
_SURE_MARGIN, _SURE_SECONDS = 1.0, 1.8  # a name with less, or one just lost, waits for `_SETTLED_SECONDS`
_HOPELESS_MARGIN = -4.0
_SETTLED_SECONDS = 5.0


class _Identification(Task):
    def __init__(self, candidates: Iterable[str] | None = None, *, top: int = 5) -> None:
        """`candidates` are the only people to consider; `scores` holds the best `top` (0: all)."""
        self._candidates = Candidates(candidates)
        if top < 0:
            raise UsageError("top must be 0 or more")
        self._top, self._meter = top, QualityMeter()
        self.turn = Statistics()
        """The speech of whoever is speaking."""

    def start(self, gallery: Gallery | None, config: Config) -> None:
        super().start(gallery, config)
        assert gallery is not None
        self._candidates.require_enrolled(gallery)

    def _report(self, time: float, status: Status, ranking: Ranking) -> list[Event]:
        speaker = ranking.names[ranking.best] if status == "identified" else None
        seconds, settings, reason = self.turn.seconds, self.config.decisions, None
        quality = self._meter.reading(ranking.scored.band, ranking.scored.unfamiliarity)
        if status == "undecided":
            reason = doubt(quality, seconds, settings, held_back=ranking.is_held_back(settings))
        self.result = Identity(
            time, status, speaker, round(seconds, 2), ranking.scores,
            probability=ranking.probability(settings), reason=reason, quality=quality,
        )  # fmt: skip
        return [self.result]


class IdentifyWhole(_Identification):
    """One `Identity`, at the end, from all of the speech."""

    pace = Pace.WHOLE

    def hear(self, block: Block) -> Steps:
        self._meter.hear(block.samples, block.speech, block.rate)
        self.turn.add(block.statistics)
        yield from ()
        return []

    def finish(self, time: float) -> Steps:
        if not self.turn.seconds:
            self.result = _silence(time)
            return [self.result]
        (scored,) = yield [self.turn]
        ranking = Ranking(scored, self._candidates, self._top)
        return self._report(time, ranking.only_status(self.turn.seconds, self.config.decisions), ranking)


class Identify(_Identification):
    """An `Identity` for every 240 ms with speech, and one when a pause begins.

    The name comes from the whole turn. The last second of speech, scored beside it, must agree:
    it withholds the name when in doubt, and starts a new turn when it is clearly someone else.
    So does a `Phrase` that falls far short of the turn's earlier ones.
    """

    def __init__(self, candidates: Iterable[str] | None = None, *, top: int = 5) -> None:
        super().__init__(candidates, top=top)
        self._recent = Statistics()
        self._last_speech = 0.0
        self._paused = False
        self._confirmed = False
        self._named: str | None = None
        """The name that this turn has earned, even while it is withheld."""
        self._lost: str | None = None
        self._budget, self._phrase = ErrorBudget(), Phrase(Statistics())
        self._settled_in: Gallery | None = None

    @property
    def is_settled(self) -> bool:
        return self._settled_in is not None

    def hear(self, block: Block) -> Steps:
        self._meter.hear(block.samples, block.speech, block.rate)
        heard, due = block.statistics, []
        if heard.seconds:
            if block.speech_seconds or not self._paused:
                self._recent.add(heard, _RECENT_KEEP ** (heard.seconds / BLOCK_SECONDS))
            add_fading(self.turn, heard, _TURN_SECONDS)
            watching = self._named is not None and self.turn.seconds > _WATCHED_AFTER_SECONDS
            due = [self._phrase.speech] if self._phrase.hear(heard, watching=watching) else []
        if not block.speech_seconds:
            self._budget.spend(0 if self._named else heard.seconds)
            return self._hear_silence(block.end)
        self._last_speech, self._paused = block.end, False
        if not heard.seconds and block.gallery is self._settled_in:
            assert isinstance(self.result, Identity)
            self.result = replace(self.result, time=block.end)
            return [self.result]
        agreement = 0.0
        turn_scores, recent_scores, *phrase_scores = yield [self.turn, self._recent, *due]
        ranking = Ranking(turn_scores, self._candidates, self._top)
        if ranking.names:
            best = ranking.names[ranking.best]
            rival = ranking.names[self._candidates.llrs(recent_scores.plain).argmax()]
            sunk = best == self._named and any(
                self._phrase.has_sunk(one.plain.llr(best)) for one in phrase_scores
            )
            if sunk or _has_changed(best, rival, turn_scores.plain, recent_scores.plain):
                self._begin_turn()
                ranking = Ranking(recent_scores, self._candidates, self._top)
                best = ranking.names[ranking.best]
            if self.config.decisions.min_probability:
                self._confirmed = best == rival
            else:
                agreement = recent_scores.plain.llr(best)
                self._confirmed = agreement > (_DOUBTED_BELOW if self._confirmed else _CONFIRMED_ABOVE)
        status = self._status(ranking, turn_scores.gallery)
        if self._named is None:
            self._budget.spend(heard.seconds)
        self._settled_in = turn_scores.gallery if self._settles(status, ranking, agreement) else None
        return self._report(block.end, status, ranking)

    def finish(self, time: float) -> Steps:
        yield from ()
        if self.result is not None:
            return []
        self.result = _silence(time)
        return [self.result]

    def _begin_turn(self) -> None:
        self._budget.end_turn(None if self._named else self.turn)
        self._lost, self._named = self._named, None
        self.turn, self._phrase = Statistics.total([self._recent]), Phrase(self._recent)

    def _status(self, ranking: Ranking, gallery: Gallery) -> Status:
        best = ranking.names[ranking.best] if ranking.names else None
        margin = ranking.margin(self.config.decisions)
        if best is not None and best == self._named:
            passed = margin >= -_HELD_ALLOWANCE
        else:
            returning = best == self._lost and self.turn.seconds < _RETURN_SECONDS
            passed = self._budget.allows(margin - returning * _RETURN_MARGIN, self.turn, gallery)
        status = ranking.status(self.turn.seconds, self.config.decisions, passed=passed)
        if status == "identified" and not self._confirmed:
            return "undecided"
        self._named = best if status == "identified" else None
        return status

    def _settles(self, status: Status, ranking: Ranking, agreement: float) -> bool:
        margin, seconds = ranking.margin(self.config.decisions), self.turn.seconds
        if status == "identified":
            returned = self._named == self._lost
            sure = seconds >= (_SURE_SECONDS if margin >= _SURE_MARGIN and not returned else _SETTLED_SECONDS)
            return sure and agreement > _CONFIRMED_ABOVE and not self._phrase.is_sinking
        if margin < _HOPELESS_MARGIN:
            return seconds >= _SETTLED_SECONDS
        # Unless only the recent speech is holding a name back.
        return seconds >= LONGEST_TEST_SECONDS and (margin < 0 or self._confirmed)

    def _hear_silence(self, time: float) -> list[Event]:
        if self._paused or time - self._last_speech < PAUSE_SECONDS:
            return []
        # Whoever speaks next may be someone else.
        self._paused, self._confirmed, self._recent = True, False, Statistics()
        self._settled_in = None
        silence = _silence(time)
        self.result = self.result or silence
        return [silence]


def _has_changed(best: str, rival: str, turn: Scores, recent: Scores) -> bool:
    """`best` leads the turn, and `rival` the recent speech."""
    best_now, rival_now = recent.llr(best), recent.llr(rival)
    gone = best_now < _GONE_BELOW and turn.llr(best) - best_now > _CHANGE_GAP
    return gone or (rival_now > _ARRIVED_ABOVE and rival_now - turn.llr(rival) > _CHANGE_GAP)


def _silence(time: float) -> Identity:
    return Identity(time, "no_speech", None, 0.0, {})
