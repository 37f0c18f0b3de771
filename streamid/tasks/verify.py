"""Whether a voice is who it claims to be, decided as soon as the evidence allows."""

from collections.abc import Generator, Iterable

from streamid.audio.clips import Clip
from streamid.config import Config
from streamid.frontend.quality import QualityMeter
from streamid.names import normal_name
from streamid.scoring.gallery import Gallery, Scores
from streamid.scoring.outside import outside_llr
from streamid.scoring.statistics import Statistics
from streamid.tasks.claim import Claim
from streamid.tasks.enroll import record_for_adaptation
from streamid.tasks.events import Event, Verification
from streamid.tasks.task import Block, Steps, Task
from streamid.tasks.watchlist import Watchlist

_WAIT_FOR_OTHER_CHANNEL = 30.0  # seconds of stream: a call's agent often speaks first


class VerifyEach(Task):
    """Several claims on one stream, each decided by itself."""

    may_rest = False

    def __init__(self, claims: Iterable[str], *, outside: float | None = None) -> None:
        self._names, self._outside_score = list(dict.fromkeys(map(normal_name, claims))), outside
        self._statistics, self._meter = Statistics(), QualityMeter()
        self.results: dict[str, Verification] = {}
        self._withheld: list[Verification] = []

    def start(self, gallery: Gallery | None, config: Config) -> None:
        super().start(gallery, config)
        assert gallery is not None
        for name in self._names:
            gallery.position(name)
        score, watchlist = self._outside_score, Watchlist(config)
        outside = 0.0 if score is None else outside_llr(score, config.recognition)
        self._open = [
            Claim(name, config.decisions, watchlist, self._meter, outside=outside) for name in self._names
        ]

    def hear(self, block: Block) -> Steps:
        block.require_one_person()
        self._meter.hear(block.samples, block.speech, block.rate)
        self._statistics.add(block.statistics)
        events = (yield from self._judge(block.end)) if block.statistics.seconds and self._open else []
        if block.wiring == "unsure" and block.end < _WAIT_FOR_OTHER_CHANNEL:
            # The claimed person may be on the channel that is still silent.
            self._withheld += [event for event in events if event.decision == "reject"]
            events = [event for event in events if event.decision != "reject"]
        elif self._withheld:
            events, self._withheld = self._withheld + events, []
        self.done = not (self._open or self._withheld)
        return list(map(self._record, events))

    def finish(self, time: float) -> Steps:
        if self._statistics.seconds and self._open:
            events = yield from self._judge(time, closing=True)
        else:
            events = [claim.close(time) for claim in self._open]
        self.done = not self._open
        return list(map(self._record, self._withheld + events))

    def _judge(
        self, time: float, *, closing: bool = False
    ) -> Generator[list[Statistics], list[Scores], list[Verification]]:
        (scores,) = yield [self._statistics]
        events = [
            claim.judge(time, scores, self._statistics.seconds, closing=closing) for claim in self._open
        ]
        self._open = [claim for claim in self._open if claim.is_open]
        return events

    def _record(self, event: Verification) -> Event:
        self.result = self.results[event.claim] = event
        return event


class Verify(VerifyEach):
    """A `Verification` for every 240 ms with speech, until one is `final`.

    `outside` is another system's score of the same claim, such as a face matcher's.
    """

    def __init__(self, claim: str, *, outside: float | None = None) -> None:
        super().__init__([claim], outside=outside)
        (self._claim,) = self._names

    def start(self, gallery: Gallery | None, config: Config) -> None:
        super().start(gallery, config)
        self._kept = record_for_adaptation(config)

    def hear(self, block: Block) -> Steps:
        events = yield from super().hear(block)
        if self._kept and not self._kept.done:
            yield from self._kept.hear(block)
            if self._accepted:  # a decision takes too little speech to learn from
                self.done = self._kept.done
        return events

    def accepted_speech(self) -> tuple[str, list[Clip]] | None:
        return (self._claim, self._kept.clips()) if self._kept and self._accepted else None

    @property
    def _accepted(self) -> bool:
        return self._claim in self.results and self.results[self._claim].decision == "accept"
