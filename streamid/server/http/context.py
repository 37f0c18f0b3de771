"""What the routes are given: the server's services, the client's grant, and text from a path."""

import dataclasses
from typing import Annotated
from urllib.parse import unquote

from fastapi import Depends, Path, Request
from fastapi.security import HTTPBearer
from pydantic import AfterValidator, Field
from websockets.datastructures import Headers

from streamid.errors import ForbiddenError, UsageError
from streamid.names import LONGEST_NAME
from streamid.server import access
from streamid.service.grants import Grant
from streamid.service.sessions.services import Services
from streamid.service.speakers import Store

Segment = Annotated[
    str,
    Path(description="Percent-encoded, slashes too."),
    AfterValidator(lambda text: unquote(text, errors="strict")),
]
Name = Annotated[str, Field(min_length=1, json_schema_extra={"maxLength": LONGEST_NAME})]


async def refuse_unknown_parameters(request: Request) -> None:
    """A misspelt `candidate` or `consent` must not be dropped silently."""
    if request.query_params:
        operation = (
            request.app.openapi()["paths"]
            .get(request.scope["route"].path_format, {})
            .get(request.method.lower())
        )
        known = (
            {one["name"] for one in operation.get("parameters", ()) if one["in"] == "query"}
            if operation
            else None
        )
        if known is not None and (unknown := request.query_params.keys() - known):
            raise UsageError(
                f"unknown parameter {min(unknown)[:40]!a}; use {', '.join(sorted(known)) or 'none'}"
            )


def peer_of(request: Request) -> str:
    return request.client.host if request.client else ""


def headers_of(request: Request) -> Headers:
    return Headers(request.headers.items())


async def _services(request: Request) -> Services:
    services: Services = request.app.state.services
    return services


ServerServices = Annotated[Services, Depends(_services)]


async def _grant(
    request: Request, services: ServerServices, _: Annotated[object, Depends(HTTPBearer(auto_error=False))]
) -> Grant:
    grant = access.for_request(services.settings, peer_of(request), headers_of(request))
    # A browser names no Origin when another site's page merely loads a URL.
    if request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site"):
        raise ForbiddenError("pages on other sites are refused")
    return dataclasses.replace(grant or access.for_token(services.settings, None), interface="http")


ClientGrant = Annotated[Grant, Depends(_grant)]


async def _store(services: ServerServices, grant: ClientGrant) -> Store:
    grant.require("manage")
    return services.recognizer.store.acting_as(grant)


ManagedStore = Annotated[Store, Depends(_store)]
