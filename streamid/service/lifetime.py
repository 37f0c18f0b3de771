"""Ending connections: those that stall, those that are told to, and those that are still sending."""

import asyncio
import logging
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager, suppress

from websockets import CloseCode
from websockets.asyncio.server import ServerConnection
from websockets.exceptions import ConnectionClosed

from streamid.errors import CapacityError, StreamIdError

_log = logging.getLogger(__name__)

START_SECONDS = 10
_CLOSING_SECONDS = 5
_LONGEST_REASON = 123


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


_CLOSE_CODES = {
    CapacityError.code: CloseCode.TRY_AGAIN_LATER,
    ShuttingDownError.code: CloseCode.GOING_AWAY,
    InternalError.code: CloseCode.INTERNAL_ERROR,
}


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


def oversized(closed: ConnectionClosed) -> TooLargeError | None:
    """The library itself closes a connection whose message is over the limit."""
    if closed.sent and closed.sent.code == CloseCode.MESSAGE_TOO_BIG and not closed.rcvd_then_sent:
        return TooLargeError(closed.sent.reason)
    return None


def explained(error: Exception) -> StreamIdError:
    """What a client may be told."""
    if isinstance(error, StreamIdError):
        return error
    _log.error("a stream failed", exc_info=error)
    return InternalError("the server failed; see its log")


async def discard(socket: ServerConnection) -> None:
    with suppress(ConnectionClosed):
        async for _ in socket:
            pass


async def close(
    socket: ServerConnection, error: StreamIdError | None = None, last: bytes | str | None = None
) -> None:
    """Send a last message and close, reading on meanwhile: the reply may lie behind queued audio."""
    code = _CLOSE_CODES.get(error.code, CloseCode.POLICY_VIOLATION) if error else CloseCode.NORMAL_CLOSURE
    reason = f"{error.code}: {error}".encode(errors="replace")[:_LONGEST_REASON] if error else b""
    reading = asyncio.create_task(discard(socket))
    try:
        async with asyncio.timeout(_CLOSING_SECONDS):
            if last is not None:
                await socket.send(last)
            await socket.close(code, reason.decode(errors="ignore"))
    except (ConnectionClosed, TimeoutError):
        socket.transport.abort()
    finally:
        reading.cancel()
