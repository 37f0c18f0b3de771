"""Who is speaking: now, or in a whole recording."""

from collections.abc import Generator, Iterable

from streamid.config import Config
from streamid.errors import UsageError
from streamid.frontend.framing import BLOCK_SECONDS
from streamid.frontend.quality import QualityMeter
from streamid.models.following import Continuity
from streamid.models.protocol import Pace
from streamid.scoring.calibration import LONGEST_TEST_SECONDS
from streamid.scoring.gallery import Gallery, Scores
from streamid.scoring.statistics import Statistics
from streamid.tasks.doubts import doubt
from streamid.tasks.events import Event, Identity, Status
from streamid.tasks.naming import ErrorBudget, Phrase, add_fading
from streamid.tasks.ranking import Candidates, Ranking
from streamid.tasks.task import REST_SECONDS, Block, Steps, Task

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
# A turn's ratios move slowly, so it is scored again only once it has grown by such a share.
_NEAR_GROWTH, _FAR_GROWTH, _SETTLED_GROWTH = 0.06, 0.125, 0.33
_FAR_MARGIN, _MOST_UNSCORED_SECONDS = -1.5, 4.5
# For some seconds after a gap, older speech props up the phrase. The recent speech must then reach these
# shares of its usual ratio, to keep the name and to rest again.
_STALE_SECONDS, _CONFIRMING_SHARE, _REASSURING_SHARE = 2.5, 0.15, 0.33


class _Identification(Task):
    def __init__(self, candidates: Iterable[str] | None = None, *, top: int = 5) -> None:
        """`candidates` are the only people to consider; `scores` holds the best `top` (0: all)."""
        self._candidates = Candidates(candidates)
        if top < 0:
            raise UsageError("top must be 0 or more")
        self._top, self.meter = top, QualityMeter()
        self.turn = Statistics()
        """The speech of whoever is speaking."""

    def start(self, gallery: Gallery | None, config: Config) -> None:
        super().start(gallery, config)
        assert gallery is not None
        self._candidates.require_enrolled(gallery)

    def _report(self, time: float, status: Status, ranking: Ranking) -> list[Event]:
        speaker = ranking.names[ranking.best] if status == "identified" else None
        seconds, settings, reason = self.turn.seconds, self.config.decisions, None
        quality = self.meter.reading(ranking.scored.band, ranking.scored.unfamiliarity)
        if status == "unknown" and not ranking.rules_out_everyone(quality.handicap):
            status = "undecided"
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
        self.meter.hear(block.samples, block.speech, block.rate)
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
        self._settled, self._patience = False, 0.0
        self._last_ranking: Ranking | None = None
        """None once a pause has come."""
        self._stale_seconds = 0.0
        """After a gap, the speech that the phrase needs to be of the present speaker again."""
        self._unscored_seconds = 0.0
        """Spoken since the turn was scored."""

    @property
    def is_settled(self) -> bool:
        return self._settled

    @property
    def patience(self) -> float:
        return REST_SECONDS if self.is_settled else self._patience

    def hear(self, block: Block) -> Steps:
        self.meter.hear(block.samples, block.speech, block.rate)
        heard, due = block.statistics, []
        if heard.seconds:
            if block.after_gap:
                self._stale_seconds, self._recent = _STALE_SECONDS, Statistics()
            self._stale_seconds -= heard.seconds
            if block.speech_seconds or not self._paused:
                self._recent.add(heard, _RECENT_KEEP ** (heard.seconds / BLOCK_SECONDS))
            add_fading(self.turn, heard, _TURN_SECONDS)
            watching = self._named is not None and self.turn.seconds > _WATCHED_AFTER_SECONDS
            due = [self._phrase.speech] if self._phrase.hear(heard, watching=watching) else []
        if not block.speech_seconds:
            self._budget.spend(0 if self._named else heard.seconds)
            return self._hear_silence(block.end)
        self._last_speech, self._paused = block.end, False
        self._unscored_seconds += block.speech_seconds
        if (last := self._last_ranking) and last.scored.gallery is not block.gallery:
            last = None  # someone in it may have been erased
        if last and not heard.seconds:
            return self._repeat(block.end)
        if last and last.names and self._may_glance(block) and (yield from self._glance(last)):
            self._budget.spend(0 if self._named else heard.seconds)
            return self._repeat(block.end)
        ranking = last if self._named and self._is_fresh(_FAR_GROWTH) else None
        return (yield from self._look(block, due, ranking))

    def _may_glance(self, block: Block) -> bool:
        steady = block.continuity == Continuity.STEADY and self._stale_seconds <= 0
        return steady and self.is_settled and self._is_fresh(_SETTLED_GROWTH)

    @property
    def _expected_llr(self) -> float:
        return self._phrase.usual if self._stale_seconds > 0 else 0.0

    def _is_fresh(self, growth: float) -> bool:
        return self._unscored_seconds < min(growth * self.turn.seconds, _MOST_UNSCORED_SECONDS)

    def _glance(self, last: Ranking) -> Generator[list[Statistics], list[Scores], bool]:
        """Whether the latest speech, at a third of the cost of a look, leaves the verdict as it is."""
        best = last.names[last.best]
        (scores,) = yield [self._phrase.speech if self._named else self._recent]
        if self._named:
            return (llr := scores.plain.llr(best)) > _CONFIRMED_ABOVE and self._phrase.holds_up(llr)
        return not _has_changed(best, self._likeliest(scores), last.scored.plain, scores.plain)

    def _look(self, block: Block, phrase: list[Statistics], ranking: Ranking | None) -> Steps:
        """Score the recent speech, any `phrase` that is due, and the turn unless its `ranking` is given."""
        scored = yield [self._recent, *phrase] + ([] if ranking else [self.turn])
        if ranking is None:
            ranking, self._unscored_seconds = Ranking(scored.pop(), self._candidates, self._top), 0.0
        (recent, *phrases), agreement, settings = scored, 0.0, self.config.decisions
        if ranking.names:
            best, rival = ranking.names[ranking.best], self._likeliest(recent)
            sunk = best == self._named and any(self._phrase.has_sunk(one.plain.llr(best)) for one in phrases)
            if sunk or _has_changed(best, rival, ranking.scored.plain, recent.plain):
                self._begin_turn()
                ranking, self._unscored_seconds = Ranking(recent, self._candidates, self._top), 0.0
                best = ranking.names[ranking.best]
            if settings.min_probability:
                self._confirmed = best == rival
            else:
                agreement = recent.plain.llr(best)
                least = _DOUBTED_BELOW if self._confirmed else _CONFIRMED_ABOVE
                self._confirmed = agreement > max(least, _CONFIRMING_SHARE * self._expected_llr)
        status, self._patience = self._status(ranking, recent.gallery), 0.0
        if self._named is None:
            self._budget.spend(block.statistics.seconds)
            far = ranking.margin(settings) < _FAR_MARGIN and not settings.min_probability
            self._patience = min(REST_SECONDS, self.turn.seconds * (_FAR_GROWTH if far else _NEAR_GROWTH))
        self._last_ranking, self._settled = ranking, self._settles(status, ranking, agreement)
        if self._settled and self._named and not self._phrase.usual:
            # Or the first point would come after the rest, and might be someone else's.
            (scores,) = yield [self._phrase.speech]
            self._phrase.begin(scores.plain.llr(self._named))
        return self._report(block.end, status, ranking)

    def _likeliest(self, scores: Scores) -> str:
        position = self._candidates.llrs(scores.plain).argmax()
        return self._candidates.names[position]

    def _repeat(self, time: float) -> list[Event]:
        assert isinstance(self.result, Identity)
        self.result = self.result.repeated(time)
        return [self.result]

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
            least = max(_CONFIRMED_ABOVE, _REASSURING_SHARE * self._expected_llr)
            return sure and agreement > least and not self._phrase.is_sinking
        if margin < _HOPELESS_MARGIN:
            return seconds >= _SETTLED_SECONDS
        # Unless only the recent speech is holding a name back.
        return seconds >= LONGEST_TEST_SECONDS and (margin < 0 or self._confirmed)

    def _hear_silence(self, time: float) -> list[Event]:
        if self._paused or time - self._last_speech < PAUSE_SECONDS:
            return []
        # Whoever speaks next may be someone else.
        self._paused, self._confirmed, self._recent = True, False, Statistics()
        self._settled, self._patience, self._last_ranking = False, 0.0, None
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
