"""One random prompt, judged once."""

import dataclasses
import math
import secrets
import threading
from collections.abc import Callable
from string import digits as every_digit
from time import monotonic

from streamid.config import Config
from streamid.config.decisions import SHORTEST_DECISION
from streamid.config.prompts import PromptSettings
from streamid.errors import UsageError
from streamid.frontend.quality import Quality, QualityMeter
from streamid.prompted.events import Prompt, PromptVerdict, Question
from streamid.prompted.features import features_of
from streamid.prompted.models import DigitModels
from streamid.prompted.question import PrivateQuestion
from streamid.prompted.reply import Reply
from streamid.prompted.words import Words, text_of
from streamid.scoring.gallery import Gallery, Scores
from streamid.scoring.statistics import Statistics
from streamid.tasks.events import Decision, Event, Reason
from streamid.tasks.task import Block, Steps, Task
from streamid.tasks.watchlist import Watchlist

_QUESTION_RATE = 0.03
"""Of strangers who get as far as the question. It leaves room under the 5% that is promised."""


def random_digits(count: int) -> str:
    return "".join(secrets.choice(every_digit) for _ in range(count))


def _threshold(scores: Scores, rate: float) -> float:
    """The mean of the configured models' measured threshold and the digits' ln(1 / rate)."""
    return (scores.threshold(rate, single_look=True) - math.log(rate)) / 2


class Challenge(Task):
    """Show `prompt`, and stream the reply. If a `Question` follows the verdict, call `answer`.

    Get one from `Prompter.challenge`. Its time runs from then.
    """

    result: PromptVerdict | None

    def __init__(
        self, claim: str, own: Words, models: DigitModels, private: PrivateQuestion | None,
        settings: PromptSettings, is_current: Callable[[], bool],
    ) -> None:  # fmt: skip
        self._claim, self._own, self._models, self._private = claim, own, models, private
        self._is_current = is_current
        """Whether the store still has this person, with this question."""
        self._seconds, self._tries = settings.seconds, settings.answer_tries
        self._deadline = monotonic() + settings.seconds
        self._statistics, self._meter = Statistics(), QualityMeter()
        self._quality: Quality | None = None
        self._answering = threading.Lock()
        self.prompt = Prompt(0.0, random_digits(settings.digits), settings.seconds)

    @property
    def question(self) -> Question | None:
        """While one is open."""
        if self.result is None or self.result.final or self._private is None:
            return None
        seconds = round(max(0.0, self._deadline - monotonic()), 1)
        return Question(self.result.time, self._private.question, seconds, self._tries)

    def start(self, gallery: Gallery | None, config: Config) -> None:
        super().start(gallery, config)
        assert gallery is not None
        gallery.position(self._claim)
        self._reply = Reply(self._own, len(self.prompt.digits), config)

    def hear(self, block: Block) -> Steps:
        self._statistics.add(block.statistics)
        self._meter.hear(block.samples, block.speech, block.rate)
        over = yield from self._reply.hear(block)
        return (yield from self.finish(block.end)) if over or monotonic() > self._deadline else []

    def attend(self, time: float) -> Steps:
        return (yield from self.finish(time)) if monotonic() > self._deadline else []

    def finish(self, time: float) -> Steps:
        if monotonic() > self._deadline or self._reply.overlong:
            return self._conclude(time, "reject", "expired")
        if (clip := self._reply.clip()) is None:
            return self._conclude(time, "no_speech", "digits")
        match = self._own.match(features_of(clip), text_of(self.prompt.digits))
        (scores,) = yield [self._statistics]
        self._quality = self._meter.reading(scores.band, scores.unfamiliarity)
        # The mean of two true ratios keeps their bound on false accepts, however they are correlated.
        settings = self.config.decisions
        llr = (scores.llr(self._claim) + self._models.voice_llr(match.voice)) / 2
        if not match.shortfall <= self._models.tolerance:
            return self._conclude(time, "reject", "digits", llr)
        seconds, watchlist = self._statistics.seconds, Watchlist(self.config)
        if watchlist.objects(time, self._claim, scores, seconds) or watchlist.hesitates(
            self._claim, scores, seconds, closing=True
        ):
            return self._conclude(time, "reject", "watchlist", llr)
        if llr >= _threshold(scores, settings.false_accept_rate) and seconds >= settings.min_speech_seconds:
            return self._conclude(time, "accept", "voice", llr)
        possible = llr >= _threshold(scores, _QUESTION_RATE) or seconds < SHORTEST_DECISION
        return self._conclude(time, "undecided" if possible else "reject", "voice", llr)

    def answer(self, text: str | None) -> PromptVerdict:
        """One try at the open question, which takes a moment of CPU. None declines it."""
        with self._answering:
            if self.question is None:
                raise UsageError("no question is open")
            assert self.result is not None and self._private is not None
            self._tries -= 1
            decision: Decision
            reason: Reason
            if monotonic() > self._deadline:
                decision, reason = "reject", "expired"
            elif text is None:
                decision, reason, self._tries = "undecided", "voice", 0
            elif self._private.is_answered_by(text) and self._is_current():
                decision, reason = "accept", "answer"
            else:
                decision, reason = "undecided" if self._tries else "reject", "answer"
            final = decision != "undecided" or not self._tries
            self.result = dataclasses.replace(self.result, decision=decision, reason=reason, final=final)
            return self.result

    def _conclude(
        self, time: float, decision: Decision, reason: Reason, llr: float | None = None
    ) -> list[Event]:
        asking = decision == "undecided" and self._private is not None and self._tries > 0
        # Saying very little must not be a way to the question.
        asking = asking and self._statistics.seconds >= SHORTEST_DECISION
        self.done, self._deadline = True, monotonic() + self._seconds
        self.result = PromptVerdict(
            time, self._claim, decision, llr and round(llr, 3), round(self._statistics.seconds, 2), reason,
            final=not asking, quality=self._quality,
        )  # fmt: skip
        return [self.result, question] if (question := self.question) else [self.result]
