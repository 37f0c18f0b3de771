"""An asyncio client for `/v1/stream`."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import asdict
from typing import Any

import msgpack
from websockets.asyncio.client import ClientConnection
from websockets.asyncio.client import connect as open_socket
from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException

from streamid.audio.formats import AudioFormat
from streamid.errors import StreamIdError

_LARGEST_MESSAGE = 1 << 18

_LARGEST_EVENT_BYTES = 1 << 25  # the timeline of a day's meeting


class ServerError(StreamIdError):
    """The server refused or ended the stream. `code` is the server's, or `connection`."""

    def __init__(
        self, code: str, message: str, reason: str | None = None, resembles: str | None = None
    ) -> None:
        """The last two are as in `EnrollmentError`."""
        super().__init__(message)
        self.code, self.reason, self.resembles = code, reason, resembles


class RemoteStream:
    """`send` audio, iterate over events (dicts, as on the wire) and `finish`.

    The server slows a sender whose events go unread, so read them in a task of their own.
    """

    def __init__(self, socket: ClientConnection) -> None:
        self._socket = socket
        self.id = ""
        self.result: dict[str, Any] | None = None
        """The outcome, once the `end` event has been read."""

    async def send(self, audio: bytes) -> None:
        for start in range(0, len(audio), _LARGEST_MESSAGE):
            await self.command("audio", data=audio[start : start + _LARGEST_MESSAGE])

    async def finish(self) -> None:
        """No more audio. Iteration ends after the `end` event."""
        await self.command("stop")

    async def answer(self, text: str | None) -> None:
        """To a `question` event. None declines it."""
        await self.command("answer", text=text)

    async def command(self, kind: str, **fields: Any) -> None:
        """Send any message. If the stream is over, iterating says why."""
        with suppress(ConnectionClosed):
            await self._socket.send(msgpack.packb({"type": kind, **fields}))

    async def __aiter__(self) -> AsyncIterator[dict[str, Any]]:
        while True:
            yield (event := await self._receive())
            if event["type"] == "end":
                return

    async def _receive(self) -> dict[str, Any]:
        try:
            event: dict[str, Any] = msgpack.unpackb(await self._socket.recv(decode=False))
        except ConnectionClosed as error:
            raise ServerError("connection", f"the connection closed early: {error}") from error
        if event["type"] == "error":
            raise ServerError(event["code"], event["message"], event.get("reason"), event.get("resembles"))
        if event["type"] == "end":
            self.result = event.get("result")
        return event


@asynccontextmanager
async def connect(
    url: str, mode: str = "identify", audio_format: AudioFormat | None = None, *,
    token: str | None = None, **start: Any,
) -> AsyncIterator[RemoteStream]:  # fmt: skip
    """Open a stream at `ws://host:port/v1/stream`. Keywords join `start`: `claim="ana"`."""
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    try:
        # No pings: their answers would queue behind audio sent faster than real time.
        socket = await open_socket(
            url,
            additional_headers=headers,
            compression=None,
            ping_timeout=None,
            max_size=_LARGEST_EVENT_BYTES,
        )
    except InvalidStatus as error:
        if error.response.status_code in (200, 404):
            raise ServerError("connection", f"{url}: no stream here; the path is /v1/stream") from error
        reason = error.response.body.decode(errors="replace").strip()
        refused = error.response.status_code in (401, 403)
        raise ServerError("unauthorized" if refused else "connection", f"{url}: {reason}") from error
    except (OSError, WebSocketException) as error:
        raise ServerError("connection", f"{url}: {error}") from error
    async with socket:
        stream = RemoteStream(socket)
        await stream.command("start", mode=mode, **asdict(audio_format or AudioFormat()) | start)
        stream.id = (await stream._receive())["stream"]
        yield stream
