"""From a request to its route: refused, answered, or upgraded to a websocket session."""

import re
from collections.abc import Mapping, Sequence
from functools import partial
from http import HTTPStatus
from urllib.parse import parse_qsl, unquote

import orjson
from prometheus_client import CONTENT_TYPE_LATEST
from websockets import Subprotocol
from websockets.asyncio.server import ServerConnection
from websockets.http11 import Request, Response

from streamid.errors import CapacityError, ConflictError, ForbiddenError, StreamIdError
from streamid.server import access
from streamid.server.http import page
from streamid.server.telephony.call import CallConnection
from streamid.server.telephony.carriers import SUBPROTOCOLS, WEBSOCKET_CARRIERS
from streamid.server.telephony.transports import WebsocketTransport
from streamid.server.websocket.connection import Connection, Lobby, Session
from streamid.server.websocket.native import NativeConnection
from streamid.server.websocket.subscriber import serve_events
from streamid.server.websocket.wire import LARGEST_CONTROL
from streamid.service import call_requests
from streamid.service.lifetime import ShuttingDownError
from streamid.service.peers import UnreachableError
from streamid.service.services import Services

_LARGEST_SUBSCRIPTION = 1 << 14
_CLAIM_ROUTE = re.compile(r"/v1/calls/(.+)/claim")
_STATUSES = {
    access.UnauthorizedError.code: HTTPStatus.UNAUTHORIZED,
    ForbiddenError.code: HTTPStatus.FORBIDDEN,
    call_requests.NoSuchCallError.code: HTTPStatus.NOT_FOUND,
    ConflictError.code: HTTPStatus.CONFLICT,
    CapacityError.code: HTTPStatus.SERVICE_UNAVAILABLE,
    ShuttingDownError.code: HTTPStatus.SERVICE_UNAVAILABLE,
    UnreachableError.code: HTTPStatus.SERVICE_UNAVAILABLE,
}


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

    async def process(self, socket: ServerConnection, request: Request) -> Response | None:
        assert isinstance(socket, Connection)
        path, _, query = request.path.partition("?")
        try:
            answer = await self._route(socket, request, path.rstrip("/") or "/", dict(parse_qsl(query)))
        except StreamIdError as error:
            # Not the path as sent: it may hold a name or a token.
            route = path if path in (*WEBSOCKET_CARRIERS, "/v1/stream", "/v1/events") else "other"
            self._services.sinks.refused(error, route=route.removeprefix("/v1/"), peer=_peer(socket))
            answer = socket.respond(_status(error), f"{error}\n")
            if answer.status_code == HTTPStatus.UNAUTHORIZED:
                answer.headers["WWW-Authenticate"] = (
                    'Basic realm="streamid"' if path in WEBSOCKET_CARRIERS else "Bearer"
                )
        if isinstance(answer, Response):
            return answer
        socket.session = answer
        return None

    async def _route(
        self, socket: Connection, request: Request, path: str, query: Mapping[str, str]
    ) -> Response | Session:
        services, settings = self._services, self._services.settings
        if carrier := WEBSOCKET_CARRIERS.get(path):
            signed = access.for_carrier(settings, carrier.name, _peer(socket), request.headers, query)
            services.admission.check(call=True)
            transport = WebsocketTransport(
                socket, min(settings.calls.max_message_bytes, settings.max_message_bytes)
            )
            return CallConnection(services, transport, carrier(settings, query), signed).run
        if path == "/healthz":
            if not access.has_credentials(settings):
                access.require_local(_peer(socket), request.headers)
            if services.admission.draining:
                return socket.respond(HTTPStatus.SERVICE_UNAVAILABLE, "draining\n")
            return socket.respond(HTTPStatus.OK, "ok\n")
        grant = access.for_request(settings, _peer(socket), request.headers)
        if path == "/v1/stream":
            services.admission.check(call=False)
            if grant is None:
                socket.await_token(self._lobby, LARGEST_CONTROL)
            return NativeConnection(services, socket, grant).run
        if path == "/v1/events":
            socket.protocol.max_message_size = _LARGEST_SUBSCRIPTION
            if grant:
                grant.require("events")
            else:
                socket.await_token(self._lobby, _LARGEST_SUBSCRIPTION)
            return partial(serve_events, services, socket, grant, query.get("call") or None)
        if path == "/metrics":
            (grant or access.for_token(settings, None)).require("metrics")
            return _typed(socket, await services.sinks.metrics.text(), CONTENT_TYPE_LATEST)
        if call := _CLAIM_ROUTE.fullmatch(path):
            (grant := grant or access.for_token(settings, None)).require("verify")
            if request.method != "POST":
                response = socket.respond(HTTPStatus.METHOD_NOT_ALLOWED, "use POST\n")
                response.headers["Allow"] = "POST"
                return response
            verdict = await call_requests.claim(services, grant, unquote(call[1]), query)
            return _typed(socket, orjson.dumps(verdict).decode() + "\n", "application/json")
        return page.respond(path) or socket.respond(HTTPStatus.NOT_FOUND, "no such route\n")


def select_subprotocol(_: ServerConnection, offered: Sequence[Subprotocol]) -> Subprotocol | None:
    """Some PBX modules want theirs echoed; most clients offer none."""
    return next((protocol for protocol in offered if protocol in SUBPROTOCOLS), None)


def _status(error: StreamIdError) -> HTTPStatus:
    """By its code, which is all that another server's error brings."""
    if isinstance(error, access.NotLocalError):
        return HTTPStatus.FORBIDDEN
    return _STATUSES.get(error.code, HTTPStatus.BAD_REQUEST)


def _peer(socket: ServerConnection) -> str:
    return str(socket.remote_address[0]) if socket.remote_address else ""


def _typed(socket: ServerConnection, text: str, content_type: str) -> Response:
    response = socket.respond(HTTPStatus.OK, text)
    del response.headers["Content-Type"]
    response.headers["Content-Type"] = content_type
    return response
