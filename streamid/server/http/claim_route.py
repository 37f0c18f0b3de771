"""`POST /v1/calls/<id>/claim?name=...`: a claim in mid-call, from the user's application."""

from collections.abc import Mapping
from typing import Any

from pydantic import Field, ValidationError

from streamid.config.section import Section, describe_invalid
from streamid.errors import StreamIdError, UsageError
from streamid.service.peers import UnreachableError
from streamid.service.services import Services

TOPIC = "claim"
_ANSWER_SECONDS = 4  # beyond the wait that was asked for


class NoSuchCallError(StreamIdError):
    code = "no_such_call"


class ConflictError(StreamIdError):
    code = "conflict"


class _Query(Section):
    name: str
    wait: float = Field(default=0, ge=0, le=60)
    again: bool = False


async def claim(services: Services, call: str, query: Mapping[str, str]) -> dict[str, object]:
    try:
        asked = _Query.model_validate(query)
    except ValidationError as error:
        raise UsageError(describe_invalid(error, "parameter")) from None
    here = [session for session in services.calls if session.answers_to(call)]
    elsewhere = services.sinks.hub.calls_elsewhere(call)
    if len(here) + len(elsewhere) > 1:
        raise ConflictError("several streams have this call's id; use the id of one `stream`")
    for stream, owner in elsewhere.items():
        question = (stream, asked.model_dump())
        return dict(await services.peers.ask(owner, TOPIC, question, asked.wait + _ANSWER_SECONDS))
    if not here and services.engine.store_is_away:
        raise UnreachableError("the store is away, and no server that can be reached has this call")
    return await _claim_here(services, call, asked)


async def answer_peer(services: Services, question: Any) -> dict[str, object]:
    stream, asked = question
    return await _claim_here(services, stream, _Query.model_validate(asked))


async def _claim_here(services: Services, call: str, asked: _Query) -> dict[str, object]:
    if (session := next((s for s in services.calls if s.answers_to(call)), None)) is None:
        raise NoSuchCallError("no live call has this id")
    if verdict := await session.claim(asked.name, asked.wait, again=asked.again):
        return verdict
    raise ConflictError("the call ended before an answer")
