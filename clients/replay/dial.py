"""Placing one call."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from urllib.parse import urlsplit

from websockets import State, Subprotocol
from websockets.asyncio.client import connect
from websockets.asyncio.connection import broadcast
from websockets.exceptions import InvalidStatus, WebSocketException

from clients.replay.audio import PACKET_SECONDS
from clients.replay.carriers import AudioSocket, Carrier, Message

_MOST_UNSENT_BYTES = 1 << 16


@dataclass(frozen=True)
class Gateway:
    url: str
    token: str | None = None
    secret: str | None = None
    public_url: str | None = None
    audiosocket_port: int = 9092


@dataclass
class Call:
    carrier: Carrier
    packets: Sequence[bytes]
    keys: str = ""
    keys_at: float = 0.0
    real_time: bool = True
    started: float | None = None
    """When its audio began, on the monotonic clock. None if it never connected."""
    sent_seconds: float = 0.0
    behind_seconds: float = 0.0
    """The most by which this program itself sent a packet late."""
    fault: str | None = None

    async def place(self, gateway: Gateway) -> None:
        opened = _tcp if isinstance(self.carrier, AudioSocket) else _websocket
        try:
            async with opened(gateway, self.carrier) as line:
                await self._speak(line)
        except InvalidStatus as error:
            reason = error.response.body.decode(errors="replace").strip()
            self.fault = f"refused with status {error.response.status_code}: {reason}"
        except (OSError, WebSocketException) as error:
            self.fault = str(error) or type(error).__name__

    async def _speak(self, line: _Line) -> None:
        """A packet leaves when its last sample has been spoken."""
        self.started = time.monotonic()
        for message in self.carrier.opening():
            line.send(message)
        keys_after = min(max(1, round(self.keys_at / PACKET_SECONDS)), len(self.packets))
        for number, packet in enumerate(self.packets, 1):
            if self.real_time:
                due = self.started + number * PACKET_SECONDS
                if (early := due - time.monotonic()) > 0:
                    await asyncio.sleep(early)
                self.behind_seconds = max(self.behind_seconds, time.monotonic() - due)
            else:
                await asyncio.sleep(0)
                while line.transport.get_write_buffer_size() > _MOST_UNSENT_BYTES:
                    await asyncio.sleep(PACKET_SECONDS)
            line.send(self.carrier.audio(number, packet))
            self.sent_seconds = number * PACKET_SECONDS
            if number == keys_after:
                for key in self.keys:
                    line.send(self.carrier.digit(key))
        for message in self.carrier.closing():
            line.send(message)


@dataclass
class _Line:
    """Like a carrier, it never waits for the gateway."""

    send: Callable[[Message], None]
    transport: asyncio.WriteTransport


@asynccontextmanager
async def _websocket(gateway: Gateway, carrier: Carrier) -> AsyncIterator[_Line]:
    signed_url = (gateway.public_url or gateway.url).rstrip("/") + carrier.path()
    async with connect(
        gateway.url.rstrip("/") + carrier.path(),
        additional_headers=carrier.headers(gateway.token, gateway.secret, signed_url),
        subprotocols=[Subprotocol(carrier.subprotocol)] if carrier.subprotocol else None,
        compression=None, ping_interval=None, proxy=None,
    ) as socket:  # fmt: skip

        def send(message: Message) -> None:
            if socket.state is not State.OPEN:
                close = socket.protocol.close_rcvd
                raise ConnectionError(f"closed: {close.reason if close else 'the connection was lost'}")
            broadcast([socket], message)

        yield _Line(send, socket.transport)
    if socket.close_reason:
        raise ConnectionError(f"closed: {socket.close_reason}")


@asynccontextmanager
async def _tcp(gateway: Gateway, _: Carrier) -> AsyncIterator[_Line]:
    _reader, writer = await asyncio.open_connection(urlsplit(gateway.url).hostname, gateway.audiosocket_port)

    def send(message: Message) -> None:
        assert isinstance(message, bytes)
        if writer.is_closing():
            raise ConnectionError("closed by the gateway")
        writer.write(message)

    try:
        yield _Line(send, writer.transport)
    finally:
        writer.close()
        await writer.wait_closed()
