"""One port for both: uvicorn reads each connection, and hands an upgrade to `websockets`."""

import asyncio
import ssl
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any

import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol
from uvicorn.server import ServerState
from websockets import Subprotocol
from websockets.asyncio.server import Server, serve
from websockets.server import ServerProtocol

from streamid.server import router
from streamid.server.http.api import open_api
from streamid.server.ports import binding
from streamid.server.telephony.carriers import SUBPROTOCOLS
from streamid.server.websocket.connection import Connection
from streamid.service.lifetime import START_SECONDS
from streamid.service.sessions.services import Services

_CLOSING_SECONDS = 2


class _Http(H11Protocol):
    """Drops a client that is slow with a request's headers, which uvicorn would wait for for ever."""

    def __init__(self, config: uvicorn.Config, state: ServerState, websocket: Connection) -> None:
        super().__init__(config, state, {})
        self.ws_protocol_class = lambda **_: websocket  # type: ignore[assignment]
        self._timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._await_request()

    def on_response_complete(self) -> None:
        self._await_request()
        super().on_response_complete()

    def handle_websocket_upgrade(self, event: Any) -> None:
        self._stop_waiting()
        super().handle_websocket_upgrade(event)

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_waiting()
        super().connection_lost(exc)

    def _await_request(self) -> None:
        def check(answered: object = self.cycle) -> None:
            if self.cycle is answered:
                self.transport.abort()

        self._stop_waiting()
        self._timer = self.loop.call_later(START_SECONDS, check)

    def _stop_waiting(self) -> None:
        if self._timer:
            self._timer.cancel()


@asynccontextmanager
async def listening(
    services: Services, host: str, port: int, tls: ssl.SSLContext | None, *, shared: bool
) -> AsyncIterator[int]:
    """Gives the port. Leaving it cuts the connections that are still open."""
    with open_api(services, router.WEBSOCKET_ROUTES) as api:
        config = uvicorn.Config(
            api, ws="none", lifespan="off", log_config=None, access_log=False, proxy_headers=False
        )
        state = ServerState()

        def create_connection(protocol: ServerProtocol, server: Server, **options: Any) -> Any:
            protocol.select_subprotocol = _select_subprotocol  # type: ignore[method-assign, assignment]
            return _Http(config, state, Connection(protocol, server, **options))

        with binding(host, port):
            # No ping timeout: a sender that is being slowed down has its pongs go unread.
            sockets = await serve(
                router.run_session, host, port, process_request=router.Router(services).process,
                create_connection=create_connection,  # type: ignore[arg-type]
                compression=None, ping_timeout=None, open_timeout=START_SECONDS, ssl=tls,
                max_size=services.settings.max_message_bytes, max_queue=4, server_header=None, backlog=1024,
                reuse_port=shared,
            )  # fmt: skip
        try:
            yield sockets.sockets[0].getsockname()[1]
        finally:
            sockets.close(close_connections=False)
            for client in list(state.connections):
                client.shutdown()
            with suppress(TimeoutError):
                await asyncio.wait_for(asyncio.gather(sockets.wait_closed(), *state.tasks), _CLOSING_SECONDS)
            for transport in [one.transport for one in (*sockets.all_connections, *state.connections)]:
                transport.abort()


def _select_subprotocol(offered: Sequence[Subprotocol]) -> Subprotocol | None:
    """Some PBX modules want theirs echoed; most clients offer none."""
    return next((protocol for protocol in offered if protocol in SUBPROTOCOLS), None)
