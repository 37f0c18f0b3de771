"""How frames travel between processes. A link keeps their order, never waits, and may lose some."""

import asyncio
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from streamid.service.peers import Deliver, Link, parts

MOST_UNSENT_BYTES = 16 << 20
LAST_FRAMES_SECONDS = 1


class SocketLink:
    """Between a worker and its supervisor."""

    def __init__(self, own_end: socket.socket) -> None:
        self._socket = own_end
        self._writer: asyncio.StreamWriter | None = None

    def send(self, frame: bytes) -> None:
        writer = self._writer
        if (
            writer
            and not writer.is_closing()
            and writer.transport.get_write_buffer_size() < MOST_UNSENT_BYTES
        ):
            writer.write(len(frame).to_bytes(4) + frame)

    @asynccontextmanager
    async def opened(self, deliver: Deliver) -> AsyncIterator[None]:
        reader, self._writer = await asyncio.open_unix_connection(sock=self._socket)

        async def read() -> None:
            with suppress(asyncio.IncompleteReadError, OSError):
                while True:
                    deliver(await reader.readexactly(int.from_bytes(await reader.readexactly(4))))

        reading = asyncio.create_task(read())
        try:
            yield
        finally:
            self._writer.close()
            await asyncio.wait([reading], timeout=LAST_FRAMES_SECONDS)
            reading.cancel()


class Switch:
    """Joins links. It learns where each process is, so that a frame for one goes no further."""

    def __init__(self) -> None:
        self._links: set[Link] = set()
        self._routes: dict[bytes, Link] = {}

    @asynccontextmanager
    async def joined(self, link: Link) -> AsyncIterator[None]:
        try:
            async with link.opened(lambda frame: self._pass_on(frame, link)):
                self._links.add(link)
                yield
        finally:
            self._links.discard(link)
            self._routes = {peer: route for peer, route in self._routes.items() if route is not link}

    def _pass_on(self, frame: bytes, source: Link) -> None:
        sender, receiver, _ = parts(frame)
        self._routes[sender] = source
        for link in [self._routes[receiver]] if receiver in self._routes else self._links:
            if link is not source:
                link.send(frame)
