"""The two ways in which a call's messages arrive: a websocket, or AudioSocket's plain TCP."""

import asyncio
from contextlib import suppress
from typing import Protocol

from websockets.exceptions import ConnectionClosed

from streamid.errors import StreamIdError
from streamid.server.telephony.carriers import audiosocket
from streamid.server.telephony.frames import Unframer
from streamid.server.websocket import closing
from streamid.server.websocket.connection import Connection


class Transport(Protocol):
    """It has no `send`: what a carrier gets back, it plays to the caller or refuses."""

    async def receive(self, rest_seconds: float = 0.0) -> list[str | bytes]:
        """The next messages, which may be left unread for this long. None at the hang-up, however abrupt."""

    async def close(self, error: StreamIdError | None) -> None: ...


class WebsocketTransport:
    """Make it during the handshake, before the first frame."""

    def __init__(self, socket: Connection, most_bytes: int) -> None:
        self._socket, self._unframer = socket, Unframer(most_bytes)
        self._arrived = asyncio.Event()
        self._resting: asyncio.TimerHandle | None = None
        socket.protocol.max_message_size = most_bytes
        socket.intercept = self._intercept
        socket.connection_lost_waiter.add_done_callback(lambda _: self._hand_over())

    async def receive(self, rest_seconds: float = 0.0) -> list[str | bytes]:
        socket, unframer = self._socket, self._unframer
        if socket.intercept and not unframer.messages:
            if rest_seconds:
                socket.transport.pause_reading()
                self._resting = socket.loop.call_later(rest_seconds, socket.transport.resume_reading)
            else:
                socket.transport.resume_reading()
            self._arrived.clear()
            await self._arrived.wait()
        if messages := unframer.messages:
            unframer.messages = []
            return messages
        try:
            return [await socket.recv()]
        except ConnectionClosed as closed:
            if error := closing.oversized(closed):
                raise error from None
            return []

    async def close(self, error: StreamIdError | None) -> None:
        self._hand_over()
        await closing.close(self._socket, error)

    def _intercept(self, data: bytes) -> None:
        socket, unframer = self._socket, self._unframer
        if unframer.messages:  # the call is behind
            socket.transport.pause_reading()
        if controls := unframer.feed(data):
            socket.parse(controls)
        if unframer.stopped:
            self._hand_over()
        elif unframer.messages:
            self._arrived.set()

    def _hand_over(self) -> None:
        """From here on, the library reads the connection."""
        socket = self._socket
        if socket.intercept:
            socket.intercept = None
            if self._resting:
                self._resting.cancel()
            if not socket.transport.is_closing():
                socket.transport.resume_reading()
                socket.parse(self._unframer.unparsed)
            self._arrived.set()


class AudioSocketTransport:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer

    async def receive(self, rest_seconds: float = 0.0) -> list[str | bytes]:
        try:
            header = await self._reader.readexactly(audiosocket.HEADER_BYTES)
            return [header + await self._reader.readexactly(audiosocket.payload_bytes(header))]
        except asyncio.IncompleteReadError, OSError:
            return []

    async def close(self, error: StreamIdError | None) -> None:
        """The protocol has no way to give a reason; it is in the log and the events."""
        if not self._writer.is_closing():
            with suppress(OSError):
                self._writer.write(audiosocket.HANG_UP)
        self._writer.close()
