"""What the user's application asks of a live call, on whichever server has it."""

from collections.abc import Mapping
from typing import Any

from pydantic import Field, ValidationError

from streamid.config.section import Section, describe_invalid
from streamid.errors import ConflictError, StreamIdError, UsageError
from streamid.service.grants import Grant
from streamid.service.peers import UnreachableError
from streamid.service.services import Services

TOPIC = "claim"
_ANSWER_SECONDS = 4  # beyond the wait that was asked for


class NoSuchCallError(StreamIdError):
    code = "no_such_call"


class _Query(Section):
    name: str
    wait: float = Field(default=0, ge=0, le=60)
    again: bool = False


async def claim(services: Services, grant: Grant, call: str, query: Mapping[str, str]) -> dict[str, object]:
    try:
        asked = _Query.model_validate(query)
    except ValidationError as error:
        raise UsageError(describe_invalid(error, "parameter")) from None
    here = [session for session in services.calls if session.answers_to(call)]
    elsewhere = services.sinks.hub.calls_elsewhere(call)
    if len(here) + len(elsewhere) > 1:
        raise ConflictError("several streams have this call's id; use the id of one `stream`")
    for stream, owner in elsewhere.items():
        question = (stream, grant.name, sorted(grant.scopes), asked.model_dump())
        return dict(await services.peers.ask(owner, TOPIC, question, asked.wait + _ANSWER_SECONDS))
    if not here and services.engine.store_is_away:
        raise UnreachableError("the store is away, and no server that can be reached has this call")
    return await _claim_here(services, grant, call, asked)


async def answer_peer(services: Services, question: Any) -> dict[str, object]:
    stream, credential, scopes, asked = question
    return await _claim_here(
        services, Grant(credential, frozenset(scopes), "http"), stream, _Query.model_validate(asked)
    )


async def _claim_here(services: Services, grant: Grant, call: str, asked: _Query) -> dict[str, object]:
    if (session := next((s for s in services.calls if s.answers_to(call)), None)) is None:
        raise NoSuchCallError("no live call has this id")
    if verdict := await session.answer(
        await session.claim(asked.name, again=asked.again, grant=grant), asked.wait
    ):
        return verdict
    raise ConflictError("the call ended before an answer")
