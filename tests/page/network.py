"""What lies between the page and its server, and can fail."""

import asyncio
from contextlib import contextmanager, suppress

from clients.replay.carriers import Twilio
from tests.server.support import messages, send_all


class Network:
    def __init__(self, portal, server, recognizer):
        self.portal, self.server, self.recognizer = portal, server, recognizer
        self._writers, self._refusing = [], False

    async def __aenter__(self):
        self._flowing = asyncio.Event()
        self._flowing.set()
        self._listener = await asyncio.start_server(self._join, "127.0.0.1", 0)
        self.home = f"http://127.0.0.1:{self._listener.sockets[0].getsockname()[1]}/"
        return self

    async def __aexit__(self, *_):
        self._listener.close()
        self._cut()

    @property
    def enrolled(self):
        """By name, the number of recordings."""
        return {one.name: one.recordings for one in self.recognizer.store.speakers()}

    @contextmanager
    def down(self):
        self._refusing = True
        self.portal.call(self._cut)
        yield
        self._refusing = False

    @contextmanager
    def hung(self):
        """Connections stay open, and nothing gets through."""
        self.portal.call(self._flowing.clear)
        try:
            yield
        finally:
            self.portal.call(self._flowing.set)

    @contextmanager
    def call(self, samples, token=None, **parameters):
        """A Twilio call that stays live inside the block."""

        async def connected():
            return await self.server.connect("/v1/twilio", token)

        line = self.portal.call(connected)
        try:
            self.portal.call(send_all, line, messages(Twilio(parameters), samples)[:-1])
            yield
        finally:
            self.portal.call(line.close)

    def _cut(self):
        while self._writers:
            self._writers.pop().transport.abort()

    async def _join(self, near_reader, near_writer):
        if self._refusing:
            near_writer.transport.abort()
            return
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self.server.port)
        self._writers += [near_writer, far_writer]
        await asyncio.gather(self._copy(near_reader, far_writer), self._copy(far_reader, near_writer))

    async def _copy(self, reader, writer):
        with suppress(ConnectionError):
            while data := await reader.read(65_536):
                await self._flowing.wait()
                writer.write(data)
                await writer.drain()
        writer.close()
