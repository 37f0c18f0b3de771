"""The routes about calls."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import islice
from typing import Annotated, Any, Literal
from urllib.parse import parse_qsl

from fastapi import APIRouter, Depends, Query, Request
from pydantic import Field, ValidationError

from streamid import fast_json
from streamid.config.section import Section, describe_invalid
from streamid.consent import now
from streamid.errors import UsageError
from streamid.server import call_tokens
from streamid.server.http.context import ClientGrant, Name, Segment, ServerServices, refuse_unknown_parameters
from streamid.service.events.call_log import CallRecord
from streamid.service.grants import Grant
from streamid.service.sessions.call_requests import NoSuchCallError, ask_call
from streamid.tasks.events import Verification

routes = APIRouter(prefix="/v1/calls", tags=["Calls"], dependencies=[Depends(refuse_unknown_parameters)])


class PromptRequest(Section):
    name: Name


class ClaimRequest(PromptRequest):
    wait: float = Field(default=0, ge=0, le=60, description="Seconds to wait for a final answer.")
    again: bool = Field(default=False, description="Make a new attempt, not repeat the last.")


@dataclass(frozen=True, slots=True, kw_only=True)
class CallVerification(Verification):
    stream: str
    call: str
    track: str


@dataclass
class CallPrompt:
    digits: str
    seconds: float
    """Allowed for the reply, from now."""
    attempt: int
    stream: str


@dataclass
class CallToken:
    token: str
    expires_at: datetime


@dataclass
class Calls:
    calls: list[CallRecord]


async def _fields(request: Request, grant: ClientGrant) -> dict[str, Any]:
    """From the query, a JSON body or a form, which is what carriers' own HTTP widgets send."""
    grant.require("verify")
    body = (await request.body()).strip()
    try:
        given = (
            fast_json.loads(body)
            if body.startswith(b"{")
            else dict(parse_qsl(body.decode(), strict_parsing=True))
        )
    except ValueError:
        raise UsageError("the body must be a JSON object or a form") from None
    if clash := next(
        (key for key, value in request.query_params.items() if str(given.get(key, value)) != value), None
    ):
        raise UsageError(f"the query and the body differ in {clash[:40]!r}")
    return dict(request.query_params) | given


_Fields = Annotated[dict[str, Any], Depends(_fields)]


def _parsed[Asked: Section](kind: type[Asked], fields: dict[str, Any]) -> Asked:
    try:
        return kind.model_validate(fields)
    except ValidationError as error:
        raise UsageError(describe_invalid(error, "parameter")) from None


def _described(kind: type[Section]) -> dict[str, Any]:
    schema = kind.model_json_schema()
    in_query = [{"name": name, "in": "query", "schema": own} for name, own in schema["properties"].items()]
    return {"parameters": in_query, "requestBody": {"content": {"application/json": {"schema": schema}}}}


def _visible(grant: Grant, call: str | None) -> str | None:
    return call if "manage" in grant.scopes else grant.events_of(call)


@routes.get("")
async def list_calls(
    services: ServerServices, grant: ClientGrant, state: Literal["live", "ended"] | None = None,
    speaker: Name | None = None, limit: Annotated[int, Query(ge=1, le=2000)] = 500,
) -> Calls:  # fmt: skip
    """Live calls and then those that ended, newest first. `speaker` keeps to those that name one person."""
    only = _visible(grant, grant.only_call)
    records = services.sinks.hub.calls.records(live=None if state is None else state == "live")
    chosen = (
        one for one in records if only in (None, one.call, one.stream) and speaker in {None, *one.names()}
    )
    return Calls(list(islice(chosen, limit)))


@routes.post(
    "/{call:path}/claim",
    response_model=None,
    responses={200: {"model": CallVerification}},
    openapi_extra=_described(ClaimRequest),
)
async def claim(
    services: ServerServices, grant: ClientGrant, call: Segment, fields: _Fields
) -> dict[str, Any]:
    """Claims a name on a live call. Repeating it gives the attempt's present state, a prompt's too."""
    asked = _parsed(ClaimRequest, fields)
    return await ask_call(services, grant, call, "claim", asked.name, wait=asked.wait, again=asked.again)


@routes.post("/{call}/prompt", openapi_extra=_described(PromptRequest))
async def prompt(services: ServerServices, grant: ClientGrant, call: Segment, fields: _Fields) -> CallPrompt:
    """Claims a name by random digits, which the application speaks to the caller."""
    return CallPrompt(**await ask_call(services, grant, call, "prompt", _parsed(PromptRequest, fields).name))


@routes.post("/{call}/token")
async def issue_token(
    services: ServerServices,
    grant: ClientGrant,
    call: Segment,
    seconds: Annotated[int, Query(ge=1, le=86_400)] = 3600,
) -> CallToken:
    """A token that reads this call alone, which need not have begun."""
    expires = now() + timedelta(seconds=seconds)
    return CallToken(call_tokens.issue(services.settings, grant, call, expires), expires)


@routes.get("/{call}")
async def get_call(services: ServerServices, grant: ClientGrant, call: Segment) -> CallRecord:
    """By the carrier's id or the stream's. Of several with one id, the newest."""
    _visible(grant, call)
    for record in services.sinks.hub.calls.records():
        if call in (record.call, record.stream):
            return record
    raise NoSuchCallError("no live or recent call has this id")
