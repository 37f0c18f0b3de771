"""Whether there is room for another stream, and draining those that were let in."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from streamid.config.server import ServerSettings
from streamid.engine.engine import Engine
from streamid.errors import CapacityError
from streamid.service import lifetime
from streamid.service.events.metrics import Metrics
from streamid.service.lifetime import ShuttingDownError, Watch

_SAMPLE_SECONDS = 0.1
_SMOOTHING = 0.2
_MOST_CALLS, _MOST_CALLS_PRETRAINED = 400, 200
_SURELY_ROOM = 32  # with fewer calls than this, lag has some other cause, and refusing would not help


class Admission:
    def __init__(self, settings: ServerSettings, engine: Engine, metrics: Metrics) -> None:
        self._settings, self._engine, self._metrics = settings, engine, metrics
        suited = _MOST_CALLS_PRETRAINED if engine.recognizer.pipeline.pretrained else _MOST_CALLS
        self._most_calls = settings.calls.max_calls or suited
        self._watches: set[Watch] = set()
        self._calls = 0
        self._empty = asyncio.Event()
        self.lag = 0.0
        self.draining = False

    @property
    def busy(self) -> bool:
        return self._calls >= _SURELY_ROOM

    @property
    def is_strained(self) -> bool:
        """Whether other work should give way to live calls."""
        return self._calls > 0 and self.lag > self._settings.calls.max_lag_seconds / 2

    def check(self, *, call: bool) -> None:
        """Only calls are refused for lag: a native sender can be slowed down instead."""
        limits = self._settings.calls
        if self.draining:
            raise ShuttingDownError
        if self._engine.is_stuck:
            raise CapacityError("the engine is stuck")
        if call and (
            self._calls >= self._most_calls or self._engine.stream_count >= self._settings.max_streams
        ):
            raise CapacityError(f"already serving {self._calls} calls, and no more streams are allowed")
        if call and self.busy and self.lag > limits.max_lag_seconds:
            raise CapacityError("another call would make the live ones late")

    @asynccontextmanager
    async def admitted(self, *, call: bool) -> AsyncIterator[Watch]:
        self.check(call=call)
        async with lifetime.watched(self._settings.idle_seconds) as watch:
            self._watches.add(watch)
            self._calls += call
            self._empty.clear()
            try:
                yield watch
            finally:
                self._calls -= call
                self._watches.discard(watch)
                if not self._watches:
                    self._empty.set()

    async def drain(self) -> None:
        """Refuse new streams, and wait for the live ones to end."""
        self.draining = True
        if self._watches:
            await self._empty.wait()

    def end_all(self) -> None:
        self.draining = True
        for watch in self._watches:
            watch.end(ShuttingDownError())

    async def follow_lag(self) -> None:
        """Audio waits twice: for the event loop to read it, and for the engine."""
        previous = self._engine.lag
        while True:
            due = time.monotonic() + _SAMPLE_SECONDS
            await asyncio.sleep(_SAMPLE_SECONDS)
            fresh, previous = self._engine.lag != previous, self._engine.lag
            lag = max(0.0, time.monotonic() - due) + (previous if fresh else 0.0)
            self.lag += _SMOOTHING * (lag - self.lag)
            if fresh:
                self._metrics.lag.observe(lag)
