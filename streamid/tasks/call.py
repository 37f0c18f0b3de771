"""Everything that is decided on one caller's track."""

import math
from collections import deque

from streamid.audio.clips import Clip
from streamid.config import Config
from streamid.scoring.gallery import Gallery
from streamid.tasks.call_events import Refusal
from streamid.tasks.claim import Claim
from streamid.tasks.enroll import record_for_adaptation
from streamid.tasks.events import Event
from streamid.tasks.history import History
from streamid.tasks.task import Block, Steps, Task
from streamid.tasks.watchlist import Watchlist

_UNANALYSED_SECONDS = 0.4  # a part block and a resampler's delay: what may still wait for more audio


class Call(Task):
    """Claims and the watchlist, beside any task that identifies or records the caller."""

    def __init__(self, main: Task | None = None) -> None:
        self._main = main
        self._history = History()
        self._requests: deque[tuple[float, str, int, Refusal | None]] = deque()
        self._claims: list[Claim] = []
        self._heard_until = 0.0

    @property
    def speech_seconds(self) -> float:
        return self._history.seconds

    def claim(self, name: str, *, at: float = 0.0, attempt: int = 1, refusal: Refusal | None = None) -> None:
        """Claim a name once `at` seconds have been heard. Safe from any thread; then wake the stream."""
        self._requests.append((at, name, attempt, refusal))

    def start(self, gallery: Gallery | None, config: Config) -> None:
        super().start(gallery, config)
        self._watchlist = Watchlist(self._history, config)
        self._kept = record_for_adaptation(config)
        if self._main:
            self._main.start(gallery, config)

    def hear(self, block: Block) -> Steps:
        events = (yield from self._open_claims(0.0, math.ulp(0))) if not self._heard_until else []
        self._heard_until = block.end
        if self._main and not self._main.done:
            events += yield from self._main.hear(block)
        if self._kept and not self._kept.done:
            yield from self._kept.hear(block)
        if block.statistics.vectors:
            whole_piece = self._history.add(block.statistics)
            if whole_piece:
                events += yield from self._watchlist.check(block.end)
            for claim in self._claims:
                events += yield from claim.hear(block.end, block.statistics, whole_piece=whole_piece)
        if self._requests:
            events += yield from self.attend(block.end)
        return events

    def attend(self, time: float) -> Steps:
        # Not `time`, which depends on how the audio happened to arrive.
        return self._open_claims(self._heard_until, self._heard_until + _UNANALYSED_SECONDS)

    def finish(self, time: float) -> Steps:
        events = yield from self._open_claims(time, math.inf)
        if self._main and not self._main.done:
            events += yield from self._main.finish(time)
        return events + self._close_claims(time)

    def accepted_speech(self) -> tuple[str, list[Clip]] | None:
        names = {claim.name for claim in self._claims if claim.accepted}
        if self._kept is None or len(names) != 1 or self._watchlist.alerted:
            return None
        return names.pop(), self._kept.clips()

    def _open_claims(self, time: float, made_before: float) -> Steps:
        events: list[Event] = []
        while self._requests and self._requests[0][0] < made_before:
            _, name, attempt, refusal = self._requests.popleft()
            events += self._close_claims(time)
            self._claims.append(claim := Claim(name, attempt, refusal, self._history, self.config.decisions))
            events += yield from claim.open(time)
        return events

    def _close_claims(self, time: float) -> list[Event]:
        """Accepted ones stay, or an impostor could end the watch by making another claim."""
        events = [event for claim in self._claims for event in claim.close(time)]
        self._claims = [claim for claim in self._claims if claim.accepted]
        return events
