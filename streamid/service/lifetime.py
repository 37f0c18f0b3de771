"""Ending sessions: those that stall, and those that are told to."""

import asyncio
import logging
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager

from streamid.errors import StreamIdError

_log = logging.getLogger(__name__)

START_SECONDS = 10


class IdleError(StreamIdError):
    code = "idle"


class ShuttingDownError(StreamIdError):
    code = "shutting_down"

    def __init__(self, message: str = "the server is shutting down") -> None:
        super().__init__(message)


class TooLargeError(StreamIdError):
    code = "too_large"


class InternalError(StreamIdError):
    code = "internal"


class Watch:
    """Ends the block of `watched` with an error. Cheaper than a timer for each message."""

    def __init__(self, timeout: asyncio.Timeout, idle_seconds: float) -> None:
        self._timeout, self._idle_seconds = timeout, idle_seconds
        self._loop = asyncio.get_running_loop()
        self._last_seen = self._loop.time()
        self._timer = self._loop.call_later(idle_seconds, self._check)
        self._over = False
        self.error: StreamIdError | None = None
        self.working = False
        """The server is busy with what was sent, so the client's silence is not idleness."""
        self.unread = False
        """The client holds up that work by not reading."""

    def touch(self) -> None:
        self._last_seen = self._loop.time()

    def await_client(self) -> None:
        self.working = False
        self.touch()

    def end(self, error: StreamIdError) -> None:
        if self.error is None and not self._over:
            self.error = error
            self._timeout.reschedule(0)

    def _check(self) -> None:
        if self.working and not self.unread:
            self.touch()
        if self._loop.time() < (due := self._last_seen + self._idle_seconds):
            self._timer = self._loop.call_at(due + 0.01, self._check)
        else:
            self.end(IdleError(f"nothing was sent, or events went unread, for {self._idle_seconds:g} s"))

    def _release(self) -> None:
        self._over = True
        self._timer.cancel()


@asynccontextmanager
async def watched(idle_seconds: float) -> AsyncIterator[Watch]:
    """Raises `IdleError` unless the watch is touched this often."""
    try:
        async with asyncio.timeout(None) as timeout:
            watch = Watch(timeout, idle_seconds)
            try:
                yield watch
            finally:
                watch._release()
    except TimeoutError as error:
        raise watch.error or error from None


async def together(main: Coroutine[None, None, None], *helpers: Coroutine[None, None, None]) -> None:
    """Until `main` ends, or any fails."""
    try:
        async with asyncio.TaskGroup() as tasks:
            helping = [tasks.create_task(helper) for helper in helpers]
            await main
            for task in helping:
                task.cancel()
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None


def explained(error: Exception) -> StreamIdError:
    """What a client may be told."""
    if isinstance(error, StreamIdError):
        return error
    _log.error("a stream failed", exc_info=error)
    return InternalError("the server failed; see its log")
