"""The HTTP application: its routes, its limits, and its refusals."""

import asyncio
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from http import HTTPStatus

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse, PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from streamid import __version__
from streamid.errors import StreamIdError, UsageError
from streamid.server import access
from streamid.server.http import calls, page, recordings, speakers, transcripts
from streamid.server.http.context import ClientGrant, ServerServices, headers_of, peer_of
from streamid.server.http.refusals import Problem, status_of
from streamid.service import lifetime
from streamid.service.sessions.services import Services
from streamid.service.sessions.uploads import Uploads

_LARGEST_BODY = 1 << 16  # of any request but an upload or a transcript
_UPLOAD_ENDINGS = ("/recordings", "/identify", "/verify")
_HEADERS = [(b"cache-control", b"no-store"), (b"x-content-type-options", b"nosniff")]

_monitoring = APIRouter(tags=["Monitoring"])


@_monitoring.api_route(
    "/healthz", methods=["GET", "HEAD"], response_class=PlainTextResponse, include_in_schema=False
)
async def healthz(request: Request, services: ServerServices) -> Response:
    if not access.has_credentials(services.settings):
        access.require_local(peer_of(request), headers_of(request))
    if services.admission.draining or services.engine.is_stuck:
        return PlainTextResponse(
            "draining\n" if services.admission.draining else "stuck\n", HTTPStatus.SERVICE_UNAVAILABLE
        )
    return PlainTextResponse("ok\n")


@_monitoring.get("/metrics", response_class=PlainTextResponse)
async def metrics(services: ServerServices, grant: ClientGrant) -> Response:
    grant.require("metrics")
    return Response(await services.sinks.metrics.text(), media_type=CONTENT_TYPE_LATEST)


@contextmanager
def open_api(services: Services, websocket_routes: Sequence[str]) -> Iterator[ASGIApp]:
    problem = {"model": Problem, "description": "A refusal"}
    api = FastAPI(
        title="streamid", version=__version__, docs_url=None, redoc_url=None, redirect_slashes=False,
        responses={"4XX": problem, 503: problem}, generate_unique_id_function=lambda route: route.name,
    )  # fmt: skip
    for routes in (
        speakers.routes,
        recordings.routes,
        calls.routes,
        transcripts.routes,
        _monitoring,
        page.routes,
    ):
        api.include_router(routes)
    for path in websocket_routes:
        api.add_route(path, _ask_to_upgrade, include_in_schema=False)
    for kind in (StreamIdError, RequestValidationError, HTTPException):
        api.add_exception_handler(kind, _refuse)
    with closing(Uploads(services)) as uploads, closing(transcripts.Jobs()) as jobs:
        api.state.services, api.state.uploads, api.state.transcripts = services, uploads, jobs
        yield _Guard(api, services)


class _Guard:
    """What holds for every route."""

    def __init__(self, api: FastAPI, services: Services) -> None:
        self._api, self._settings = api, services.settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # Routed as it was sent, so that an encoded slash stays inside its name.
        scope["path"] = scope["raw_path"].decode("latin-1").rstrip("/") or "/"
        scope["app"], size = self._api, 0
        largest = transcripts.LARGEST_BODY if scope["path"] == transcripts.PATH else _LARGEST_BODY

        async def receive_little() -> Message:
            nonlocal size
            try:
                message = await asyncio.wait_for(receive(), lifetime.START_SECONDS)
            except TimeoutError:
                raise HTTPException(HTTPStatus.REQUEST_TIMEOUT, "the body did not come") from None
            if (size := size + len(message.get("body", b""))) > largest:
                raise HTTPException(
                    HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"this body may have {largest} bytes"
                )
            return message

        async def send_privately(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        request = Request(scope)
        try:
            if scope["path"] != "/healthz" and not self._settings.all_tokens:
                access.require_local(peer_of(request), headers_of(request))
        except StreamIdError as error:
            await (await _refuse(request, error))(scope, receive, send_privately)
            return
        is_upload = scope["method"] == "POST" and scope["path"].endswith(_UPLOAD_ENDINGS)
        await self._api(scope, receive if is_upload else receive_little, send_privately)


async def _ask_to_upgrade(_: Request) -> Response:
    raise HTTPException(HTTPStatus.UPGRADE_REQUIRED, "this route is a websocket", {"Upgrade": "websocket"})


async def _refuse(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        code = "too_large" if error.status_code == HTTPStatus.REQUEST_ENTITY_TOO_LARGE else UsageError.code
        return JSONResponse({"code": code, "message": error.detail}, error.status_code, error.headers)
    if isinstance(error, RequestValidationError):
        fault = error.errors()[0]
        error = UsageError(f"{'.'.join(map(str, fault['loc']))[:100]!a}: {fault['msg']}")
    assert isinstance(error, StreamIdError)
    if (status := status_of(error)) in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
        # Not the path, which may hold a name.
        request.app.state.services.sinks.refused(error, route="http", peer=peer_of(request))
    headers = {"WWW-Authenticate": "Bearer"} if status == HTTPStatus.UNAUTHORIZED else {}
    return JSONResponse(error.to_dict(), status, headers)
