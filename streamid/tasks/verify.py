"""Whether a voice is who it claims to be, decided as soon as the evidence allows."""

import math
from collections.abc import Iterable

from streamid.audio.clips import Clip
from streamid.config import Config
from streamid.config.decisions import DecisionSettings
from streamid.names import normal_name
from streamid.scoring.gallery import Gallery, Scores
from streamid.scoring.outside import outside_llr
from streamid.scoring.statistics import Statistics
from streamid.tasks.enroll import record_for_adaptation
from streamid.tasks.events import Decision, Event, Verification
from streamid.tasks.task import Block, Steps, Task

# From so many seconds of speech, the ratio under which a claim is rejected. A poor start is forgiven.
_REJECTIONS = ((2.0, -7.0), (5.0, -4.6))


def decide(
    claim: str, scores: Scores, seconds: float, settings: DecisionSettings, outside: float = 0.0
) -> Decision:
    """One step of the sequential test, on this many seconds of speech and any outside ratio."""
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
    hopeless = any(seconds >= after and llr < below for after, below in _REJECTIONS)
    return "reject" if out_of_time or hopeless else "undecided"


class VerifyEach(Task):
    """Several claims on one stream, each decided by itself."""

    def __init__(self, claims: Iterable[str]) -> None:
        self._open = list(dict.fromkeys(map(normal_name, claims)))
        self._statistics = Statistics()
        self._outside = 0.0
        self.results: dict[str, Verification] = {}

    def start(self, gallery: Gallery | None, config: Config) -> None:
        super().start(gallery, config)
        assert gallery is not None
        for claim in self._open:
            gallery.position(claim)

    def hear(self, block: Block) -> Steps:
        self._statistics.add(block.statistics)
        return (yield from self._judge(block.end)) if block.statistics.seconds else []

    def finish(self, time: float) -> Steps:
        if self._statistics.seconds:
            return (yield from self._judge(time))
        return [self._record(Verification(time, claim, "no_speech", None, 0.0)) for claim in self._open]

    def _judge(self, time: float) -> Steps:
        (scores,) = yield [self._statistics]
        seconds = self._statistics.seconds
        events: list[Event] = []
        for claim in self._open:
            decision = decide(claim, scores, seconds, self.config.decisions, self._outside)
            llr = round(scores.llr(claim) + self._outside, 3)
            event = Verification(time, claim, decision, llr, round(seconds, 2))
            if event != self.results.get(claim):
                events.append(self._record(event))
        self._open = [claim for claim in self._open if self.results[claim].decision == "undecided"]
        self.done = not self._open
        return events

    def _record(self, event: Verification) -> Verification:
        self.result = self.results[event.claim] = event
        return event


class Verify(VerifyEach):
    """A `Verification` for every 240 ms with speech, until one accepts or rejects.

    `outside` is another system's score of the same claim, such as a face matcher's.
    """

    def __init__(self, claim: str, *, outside: float | None = None) -> None:
        super().__init__([claim])
        self._claim, self._outside_score = normal_name(claim), outside

    def start(self, gallery: Gallery | None, config: Config) -> None:
        super().start(gallery, config)
        self._kept = record_for_adaptation(config)
        if self._outside_score is not None:
            self._outside = outside_llr(self._outside_score, config.recognition)

    def hear(self, block: Block) -> Steps:
        events = (yield from super().hear(block)) if self._open else []
        if self._kept and not self._kept.done:
            yield from self._kept.hear(block)
            if self._accepted:  # a decision takes too little speech to learn from
                self.done = self._kept.done
        return events

    def finish(self, time: float) -> Steps:
        return (yield from super().finish(time)) if self._open else []

    def accepted_speech(self) -> tuple[str, list[Clip]] | None:
        return (self._claim, self._kept.clips()) if self._kept and self._accepted else None

    @property
    def _accepted(self) -> bool:
        return self._claim in self.results and self.results[self._claim].decision == "accept"
