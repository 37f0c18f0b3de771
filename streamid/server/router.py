"""From a websocket's handshake to its session, or to a refusal."""

from functools import partial
from http import HTTPStatus
from urllib.parse import parse_qsl

from websockets.asyncio.server import ServerConnection
from websockets.http11 import Request, Response

from streamid.errors import StreamIdError
from streamid.server import access
from streamid.server.http.refusals import status_of
from streamid.server.telephony.call import CallConnection
from streamid.server.telephony.carriers import WEBSOCKET_CARRIERS
from streamid.server.telephony.transports import WebsocketTransport
from streamid.server.websocket.connection import Connection, Lobby, Route
from streamid.server.websocket.native import NativeConnection
from streamid.server.websocket.subscriber import serve_events
from streamid.server.websocket.wire import LARGEST_CONTROL
from streamid.service.sessions.services import Services

WEBSOCKET_ROUTES = (*WEBSOCKET_CARRIERS, "/v1/stream", "/v1/events")

_LARGEST_SUBSCRIPTION = 1 << 14


async def run_session(socket: ServerConnection) -> None:
    assert isinstance(socket, Connection)
    try:
        await socket.session()
    finally:
        del socket.session  # the library's objects form cycles, which would keep the stream's memory


class Router:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._lobby = Lobby(services.settings.max_unauthenticated)

    def process(self, socket: ServerConnection, request: Request) -> Response | None:
        assert isinstance(socket, Connection)
        path, _, query = request.path.partition("?")
        if (path := path.rstrip("/")) not in WEBSOCKET_ROUTES:
            return socket.respond(HTTPStatus.NOT_FOUND, "no such route\n")
        try:
            socket.session = self._route(socket, request, path, parse_qsl(query))
        except StreamIdError as error:
            self._services.sinks.refused(error, route=path.removeprefix("/v1/"), peer=_peer(socket))
            answer = socket.respond(status_of(error), f"{error}\n")
            if answer.status_code == HTTPStatus.UNAUTHORIZED:
                answer.headers["WWW-Authenticate"] = (
                    'Basic realm="streamid"' if path in WEBSOCKET_CARRIERS else "Bearer"
                )
            return answer
        return None

    def _route(self, socket: Connection, request: Request, path: str, pairs: list[tuple[str, str]]) -> Route:
        services, settings, query = self._services, self._services.settings, dict(pairs)
        if carrier := WEBSOCKET_CARRIERS.get(path):
            signed = access.for_carrier(settings, carrier.name, _peer(socket), request.headers, query)
            services.admission.check(call=True)
            transport = WebsocketTransport(
                socket, min(settings.calls.max_message_bytes, settings.max_message_bytes)
            )
            return CallConnection(services, transport, carrier(settings, pairs), signed).run
        grant = access.for_request(settings, _peer(socket), request.headers)
        if path == "/v1/stream":
            services.admission.check(call=False)
            if grant is None:
                socket.await_token(self._lobby, LARGEST_CONTROL)
            return NativeConnection(services, socket, grant).run
        socket.protocol.max_message_size = _LARGEST_SUBSCRIPTION
        if grant:
            grant.events_of(query.get("call") or grant.only_call)
        else:
            socket.await_token(self._lobby, _LARGEST_SUBSCRIPTION)
        return partial(serve_events, services, socket, grant, query.get("call") or None)


def _peer(socket: ServerConnection) -> str:
    return str(socket.remote_address[0]) if socket.remote_address else ""
