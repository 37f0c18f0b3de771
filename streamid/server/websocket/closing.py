"""Closing a websocket whose other side may still be sending."""

import asyncio
from contextlib import suppress

from websockets import CloseCode
from websockets.asyncio.server import ServerConnection
from websockets.exceptions import ConnectionClosed

from streamid.errors import CapacityError, StreamIdError
from streamid.service.lifetime import InternalError, ShuttingDownError, TooLargeError

_CLOSING_SECONDS = 5
_LONGEST_REASON = 123
_CLOSE_CODES = {
    CapacityError.code: CloseCode.TRY_AGAIN_LATER,
    ShuttingDownError.code: CloseCode.GOING_AWAY,
    InternalError.code: CloseCode.INTERNAL_ERROR,
}


def oversized(closed: ConnectionClosed) -> TooLargeError | None:
    """The library itself closes a connection whose message is over the limit."""
    if closed.sent and closed.sent.code == CloseCode.MESSAGE_TOO_BIG and not closed.rcvd_then_sent:
        return TooLargeError(closed.sent.reason)
    return None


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
    except ConnectionClosed, TimeoutError:
        socket.transport.abort()
    finally:
        reading.cancel()
