"""One connection to `/v1/stream`."""

from typing import Any

from websockets.exceptions import ConnectionClosed

from streamid.engine.engine import LiveStream
from streamid.errors import StreamIdError
from streamid.names import normal_name
from streamid.server import access
from streamid.server.websocket import closing
from streamid.server.websocket.connection import Connection
from streamid.server.websocket.handler import ModeHandler
from streamid.server.websocket.modes import Start
from streamid.server.websocket.wire import Wire
from streamid.service import lifetime
from streamid.service.grants import Grant
from streamid.service.sessions.services import Services
from streamid.service.sessions.session import Session


class NativeConnection:
    def __init__(self, services: Services, socket: Connection, grant: Grant | None) -> None:
        self._services, self._socket, self._grant = services, socket, grant
        self._wire = Wire(json=False)
        self._session = Session(services, "stream")

    async def run(self) -> None:
        error: StreamIdError | None = None
        reason = "stop"
        try:
            await self._run()
        except ConnectionClosed as closed:
            error, reason = closing.oversized(closed), "hangup"
        except Exception as failure:
            error = lifetime.explained(failure)
        await self._session.end(error, reason)
        await closing.close(self._socket, error, self._wire.error(error) if error else None)

    async def _run(self) -> None:
        session = self._session
        async with self._services.admission.admitted(call=False) as watch:
            async with lifetime.watched(lifetime.START_SECONDS):
                first = await self._socket.recv()
            self._wire = Wire(json=isinstance(first, str))
            message = self._wire.decode(first)
            session.authorize(self._grant or access.for_token(self._services.settings, message.get("token")))
            self._socket.trust()
            self._socket.on_data = watch.touch
            watch.working = True
            start = Start.parse(message)
            session.grant.require(start.scope)
            handler = await start.handler(session.recognizer)
            stream = await session.open(handler.task, start.audio_format())
            if start.claim is not None and session.claims:
                await session.claims.admit(normal_name(start.claim), prompted=start.mode == "prompt")
            await session.report.start(start.mode, session.grant.name)
            await self._send({"type": "ready", "stream": session.report.id}, watch)
            await lifetime.together(self._write(stream, handler, watch), self._read(stream, handler, watch))

    async def _read(self, stream: LiveStream, handler: ModeHandler, watch: lifetime.Watch) -> None:
        while True:
            message = await self._receive(watch)
            if message["type"] == "audio":
                await stream.send(message["data"])
            elif message["type"] == "stop":
                stream.finish()
                if not handler.reads_after_stop:
                    return
            else:
                await handler.handle(stream, message)

    async def _receive(self, watch: lifetime.Watch) -> dict[str, Any]:
        watch.await_client()
        data = await self._socket.recv()
        watch.working = True
        return self._wire.decode(data)

    async def _write(self, stream: LiveStream, handler: ModeHandler, watch: lifetime.Watch) -> None:
        session = self._session
        async for event in handler.events(stream):
            await self._send(await session.announce(event), watch)
        await self._send(
            {"type": "end", "stream": session.report.id, "time": stream.seconds, **session.outcome()}, watch
        )

    async def _send(self, message: dict[str, Any], watch: lifetime.Watch) -> None:
        watch.touch()
        watch.unread = True
        await self._socket.send(self._wire.encode(message), text=self._wire.json)
        watch.unread = False
