"""Everything that is decided on one caller's track."""

import math
from collections import deque
from collections.abc import Callable, Iterator

from streamid.audio.clips import Clip
from streamid.config import Config
from streamid.frontend.quality import QualityMeter
from streamid.scoring.gallery import Gallery
from streamid.tasks.enroll import record_for_adaptation
from streamid.tasks.events import Event, Unheard
from streamid.tasks.history import History
from streamid.tasks.identify import Identify
from streamid.tasks.task import REST_SECONDS, Block, Steps, Task
from streamid.tasks.watched_claim import WatchedClaim
from streamid.tasks.watchlist import Watchlist

_UNANALYSED_SECONDS = 0.4  # a part block and a resampler's delay: what may still wait for more audio


class Call(Task):
    """Claims and the watchlist, beside any task that identifies or records the caller.

    `mixed` says that the audio may hold other parties.
    """

    def __init__(self, main: Task | None = None, *, mixed: bool = False) -> None:
        self._main = main
        self._history = History()
        self._meter = main.meter if isinstance(main, Identify) else QualityMeter()  # one serves both
        self._requests: deque[tuple[float, str, int, Unheard | None, Task | None]] = deque()
        self._claims: list[WatchedClaim] = []
        self._heard_until = 0.0
        self._resting = False
        """Whether some speech has yet to reach the history."""
        self._gallery: Gallery | None = None
        self.learns = not mixed
        """Whether adaptation may take its speech."""

    @property
    def speech_seconds(self) -> float:
        return self._history.spoken_seconds

    @property
    def is_settled(self) -> bool:
        return self._is_calm and (self._running is None or self._running.is_settled)

    @property
    def patience(self) -> float:
        if not self._is_calm:
            return 0.0
        return self._running.patience if self._running else REST_SECONDS

    @property
    def _running(self) -> Task | None:
        """The main task, until it is done."""
        return self._main if self._main and not self._main.done else None

    @property
    def _is_calm(self) -> bool:
        return self._watchlist.is_calm and all(claim.is_settled for claim in self._claims)

    def wants_verdict(self, time: float) -> bool:
        return bool(self._requests) and self._requests[0][0] < time + _UNANALYSED_SECONDS

    @property
    def alerted(self) -> bool:
        return bool(self._watchlist.alerted)

    def claim(
        self,
        name: str,
        *,
        at: float = 0.0,
        attempt: int = 1,
        refusal: Unheard | None = None,
        test: Task | None = None,
    ) -> None:
        """Claim a name once `at` seconds have been heard. Safe from any thread; then wake the stream.

        `test` is a started task that decides the claim in place of the sequential test, such as a prompt.
        """
        self._requests.append((at, name, attempt, refusal, test))

    def parts(self) -> Iterator[Task]:
        yield self
        yield from self._main.parts() if self._main else ()

    def start(self, gallery: Gallery | None, config: Config) -> None:
        super().start(gallery, config)
        self._watchlist = Watchlist(config)
        self._kept = record_for_adaptation(config)
        if self._main:
            self._main.start(gallery, config)

    def hear(self, block: Block) -> Steps:
        events = (yield from self._open_claims(0.0, math.ulp(0))) if not self._heard_until else []
        self._heard_until = block.end
        if not isinstance(self._main, Identify):
            self._meter.hear(block.samples, block.speech, block.rate)
        if self._running:
            events += yield from self._running.hear(block)
        if self._kept and not self._kept.done:
            yield from self._kept.hear(block)
        events += yield from self._step_tests(lambda test: test.hear(block))
        whole_piece = self._history.add(block.statistics, block.speech_seconds, after_pause=block.after_pause)
        heard, self._resting = bool(block.statistics.vectors), block.withheld
        # Someone who is erased or listed during a rest must not have to wait for its end.
        if heard or (self._resting and block.gallery is not self._gallery):
            whole_piece |= not heard
            if whole_piece and (gallery := block.gallery):
                self._gallery = gallery
                events += yield from self._watchlist.check(block.end, self._history, gallery)
            for claim in self._claims if not self.alerted else ():
                events += self._after_alerts(
                    (yield from claim.hear(block.end, block.statistics, whole_piece=whole_piece))
                )
                self.learns &= claim.outcome != "revoked"
            events += self._overruled(block.end)
        if self._requests:
            events += yield from self.attend(block.end)
        return events

    def attend(self, time: float) -> Steps:
        # Not `time`, which depends on how the audio happened to arrive.
        made_before = -math.inf if self._resting else self._heard_until + _UNANALYSED_SECONDS
        events = yield from self._open_claims(self._heard_until, made_before)
        return events + (yield from self._step_tests(lambda test: test.attend(self._heard_until)))

    def finish(self, time: float) -> Steps:
        events = yield from self._open_claims(time, math.inf)
        if self._running:
            events += yield from self._running.finish(time)
        events += yield from self._step_tests(lambda test: test.finish(time))
        return events + self._close_claims(time)

    def accepted_speech(self) -> tuple[str, list[Clip]] | None:
        names = {claim.name for claim in self._claims if claim.outcome == "accept"}
        return (names.pop(), self._kept.clips()) if self._kept and self.learns and len(names) == 1 else None

    def _open_claims(self, time: float, made_before: float) -> Steps:
        events: list[Event] = []
        while self._requests and self._requests[0][0] < made_before:
            _, name, attempt, refusal, test = self._requests.popleft()
            events += self._close_claims(time)
            claim = WatchedClaim(
                name, self.config.decisions, self._watchlist, self._meter, self._history, attempt, test
            )
            self._claims.append(claim)
            events += self._after_alerts((yield from claim.open(time, refusal))) + self._overruled(time)
        return events

    def _step_tests(self, step: Callable[[Task], Steps]) -> Steps:
        events: list[Event] = []
        for claim in self._claims:
            if claim.test and claim.is_open:
                events += yield from claim.step_test(step, self._heard_until)
        return events

    def _close_claims(self, time: float) -> list[Event]:
        """Accepted ones stay, or an impostor could end the watch by making another claim."""
        events: list[Event] = [claim.close(time) for claim in self._claims if claim.is_open]
        self._claims = [claim for claim in self._claims if claim.outcome == "accept"]
        return events

    def _after_alerts(self, verifications: list[Event]) -> list[Event]:
        """Judging a claim can raise an alert, which is told first."""
        return self._watchlist.new_alerts() + verifications

    def _overruled(self, time: float) -> list[Event]:
        return [event for claim in self._claims for event in claim.overrule(time)] if self.alerted else []
