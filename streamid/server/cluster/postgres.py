"""The link between servers: LISTEN and NOTIFY on the store's database."""

import asyncio
import base64
import logging
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

import msgpack
import psycopg
from psycopg import AsyncConnection, sql

from streamid.errors import StoreError
from streamid.server.cluster.links import LAST_FRAMES_SECONDS, MOST_UNSENT_BYTES
from streamid.service import lifetime
from streamid.service.events import logs
from streamid.service.peers import Deliver

_PIECE = 7900  # a payload must be under 8000 bytes
_PAUSE_SECONDS = 0.01  # between transactions: each takes a lock that the whole database shares
_RETRY_SECONDS = 1
# A channel belongs to the database, and a store to one schema of it. 1 is the version of the frames.
_CHANNEL = "SELECT 'streamid_1_' || md5(coalesce(current_schema(), ''))"
_NOTIFY = "SELECT pg_notify(%s, piece) FROM unnest(%s::text[]) AS piece"


class PostgresLink:
    def __init__(self, options: dict[str, Any]) -> None:
        self._options: dict[str, Any] = options | {"autocommit": True, "prepare_threshold": None}
        self._id = secrets.token_hex(8)
        self._unsent: list[bytes] = []
        self._unsent_bytes = 0
        self._connected, self._wanted, self._all_sent = asyncio.Event(), asyncio.Event(), asyncio.Event()

    def send(self, frame: bytes) -> None:
        if self._connected.is_set() and self._unsent_bytes < MOST_UNSENT_BYTES:
            self._unsent.append(frame)
            self._unsent_bytes += len(frame)
            self._all_sent.clear()
            self._wanted.set()

    @asynccontextmanager
    async def opened(self, deliver: Deliver) -> AsyncIterator[None]:
        first: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        running = asyncio.create_task(self._stay_connected(deliver, first))
        try:
            await first
            yield
            with suppress(TimeoutError):
                await asyncio.wait_for(self._all_sent.wait(), LAST_FRAMES_SECONDS)
        finally:
            running.cancel()
            await asyncio.wait([running], timeout=LAST_FRAMES_SECONDS)

    async def _stay_connected(self, deliver: Deliver, first: asyncio.Future[None]) -> None:
        while True:
            try:
                async with (
                    await AsyncConnection.connect(**self._options) as listener,
                    await AsyncConnection.connect(**self._options) as speaker,
                ):
                    ((channel,),) = await (await speaker.execute(_CHANNEL)).fetchall()
                    await listener.execute(sql.SQL("LISTEN {}").format(sql.Identifier(channel)))
                    self._connected.set()
                    if first.done():
                        logs.record("the link to other servers is back")
                    else:
                        first.set_result(None)
                    await lifetime.together(self._listen(listener, deliver), self._speak(speaker, channel))
            except psycopg.Error as error:
                cause = str(error).partition("\n")[0]
                if not first.done():
                    first.set_exception(StoreError(f"cannot listen for other servers: {cause}"))
                    return
                if self._connected.is_set():
                    logs.record("the link to other servers is down", logging.WARNING, cause=cause)
            self._connected.clear()
            self._take_unsent()
            self._all_sent.set()
            await asyncio.sleep(_RETRY_SECONDS)

    def _take_unsent(self) -> list[bytes]:
        frames, self._unsent, self._unsent_bytes = self._unsent, [], 0
        self._wanted.clear()
        return frames

    async def _speak(self, connection: AsyncConnection, channel: str) -> None:
        while True:
            if not self._unsent:
                self._all_sent.set()
            await self._wanted.wait()
            text = base64.b64encode(msgpack.packb(self._take_unsent())).decode()
            pieces = [text[start : start + _PIECE] for start in range(0, len(text), _PIECE)]
            payloads = [f"{self._id} {n} {len(pieces)} {piece}" for n, piece in enumerate(pieces, 1)]
            await connection.execute(_NOTIFY, (channel, payloads))
            await asyncio.sleep(_PAUSE_SECONDS)

    async def _listen(self, connection: AsyncConnection, deliver: Deliver) -> None:
        """One transaction's notifications arrive together, and in order."""
        pieces: list[str] = []
        async for notification in connection.notifies():
            if notification.payload.startswith(self._id):
                continue
            try:
                _, number, count, piece = notification.payload.split(" ")
                if number == "1":
                    pieces = []
                pieces.append(piece)
                if number == count:
                    for frame in msgpack.unpackb(base64.b64decode("".join(pieces))):
                        deliver(frame)
            except ValueError, TypeError:
                logs.record("a notification was not from streamid", logging.WARNING)
