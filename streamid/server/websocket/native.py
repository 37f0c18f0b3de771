"""One connection to `/v1/stream`."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from websockets.exceptions import ConnectionClosed

from streamid.engine.engine import LiveStream
from streamid.errors import NotEnrolledError, StreamIdError
from streamid.names import normal_name
from streamid.server import access
from streamid.server.access import Grant
from streamid.server.websocket import modes
from streamid.server.websocket.connection import Connection
from streamid.server.websocket.handler import PRIVATE_EVENTS, ModeHandler
from streamid.server.websocket.wire import Wire
from streamid.service import lifetime
from streamid.service.events.report import Report
from streamid.service.lockout import LockedError
from streamid.service.services import Services
from streamid.tasks.watchlist import is_listed


class NativeSession:
    def __init__(self, services: Services, socket: Connection, grant: Grant | None) -> None:
        self._services, self._socket, self._grant = services, socket, grant
        self._wire = Wire(json=False)
        self._report = Report(services.sinks, "stream")
        self._stream: LiveStream | None = None

    async def run(self) -> None:
        error: StreamIdError | None = None
        reason = "stop"
        try:
            await self._run()
        except ConnectionClosed as closed:
            error, reason = lifetime.oversized(closed), "hangup"
        except Exception as failure:
            error = lifetime.explained(failure)
        self._report.end(self._stream.seconds if self._stream else 0.0, error, reason, result=self._result())
        await lifetime.close(self._socket, error, self._wire.error(error) if error else None)

    async def _run(self) -> None:
        settings = self._services.settings
        async with self._services.admission.admitted(call=False) as watch:
            async with lifetime.watched(lifetime.START_SECONDS):
                first = await self._socket.recv()
            self._wire = Wire(json=isinstance(first, str))
            message = self._wire.decode(first)
            grant = self._grant or access.for_token(settings, message.get("token"))
            self._socket.trust()
            self._socket.on_data = watch.touch
            watch.working = True
            start = modes.Start.parse(message)
            grant.require(start.scope)
            engine = self._services.engine
            handler = await start.handler(engine.recognizer)
            self._stream = await engine.open(handler.task, start.audio_format())
            async with self._stream as stream, self._limited(start, handler):
                self._report.start(start.mode, grant.name)
                await self._send({"type": "ready", "stream": self._report.id}, watch)
                await lifetime.together(
                    self._write(stream, handler, watch), self._read(stream, handler, grant, watch)
                )

    @asynccontextmanager
    async def _limited(self, start: modes.Start, handler: ModeHandler) -> AsyncIterator[None]:
        """An open server never locks a name: it serves local programs only, which may be measuring."""
        settings, limit = self._services.settings, self._services.lockout
        name = None if start.claim is None else normal_name(start.claim)
        if name is not None and is_listed(name, settings.calls.watchlist):
            raise NotEnrolledError(f"{name!r} is not enrolled")
        if name is None or not settings.all_tokens:
            yield
            return
        if not await limit.begin(name, guessable=start.mode == "prompt"):
            raise LockedError("too many claims to this name have failed, or are open")
        try:
            yield
        finally:
            await limit.settle(name, failed=handler.has_failed())

    async def _read(
        self, stream: LiveStream, handler: ModeHandler, grant: Grant, watch: lifetime.Watch
    ) -> None:
        while True:
            message = await self._receive(watch)
            if message["type"] == "audio":
                await stream.send(message["data"])
            elif message["type"] == "stop":
                stream.finish()
                if not handler.reads_after_stop:
                    return
            elif (scope := modes.scope_of(message)) and scope not in grant.scopes:
                await handler.refuse(stream, access.lacking(scope))
            else:
                await handler.handle(stream, message)

    async def _receive(self, watch: lifetime.Watch) -> dict[str, Any]:
        watch.await_client()
        data = await self._socket.recv()
        watch.working = True
        return self._wire.decode(data)

    async def _write(self, stream: LiveStream, handler: ModeHandler, watch: lifetime.Watch) -> None:
        async for event in handler.events(stream):
            message = event.to_dict()
            if event.type not in PRIVATE_EVENTS:
                self._report.event(message)
            await self._send(message, watch)
        end = {"type": "end", "stream": self._report.id, "time": stream.seconds, "result": self._result()}
        await self._send(end, watch)

    def _result(self) -> dict[str, object] | None:
        result = self._stream.task.result if self._stream else None
        return result.to_dict() if result else None

    async def _send(self, message: dict[str, Any], watch: lifetime.Watch) -> None:
        watch.touch()
        watch.unread = True
        await self._socket.send(self._wire.encode(message), text=self._wire.json)
        watch.unread = False
