"""What the user's application asks of a live call, on whichever server has it."""

from functools import partial
from typing import Any, Literal

from streamid.errors import ConflictError, StreamIdError
from streamid.service.grants import Grant
from streamid.service.peers import UnreachableError
from streamid.service.sessions.services import Services

_TOPIC = "call"
_ANSWER_SECONDS = 6  # beyond the wait that was asked for


class NoSuchCallError(StreamIdError):
    code = "no_such_call"


def answer_peers(services: Services) -> None:
    services.peers.answerers[_TOPIC] = partial(_answer_here, services)


async def ask_call(
    services: Services, grant: Grant, call: str, kind: Literal["claim", "prompt"], name: str,
    *, wait: float = 0.0, again: bool = False,
) -> dict[str, Any]:  # fmt: skip
    """A claim gives its `verification`, and a prompt its digits. `call` is a call's id or its stream's."""
    grant.require("verify")
    here = [session for session in services.calls if session.answers_to(call)]
    elsewhere = services.sinks.hub.calls_elsewhere(call)
    if len(here) + len(elsewhere) > 1:
        raise ConflictError("several streams have this call's id; use the id of one `stream`")
    question = {
        "credential": grant.name,
        "call": call,
        "kind": kind,
        "name": name,
        "wait": wait,
        "again": again,
    }
    for stream, owner in elsewhere.items():
        return dict(
            await services.peers.ask(owner, _TOPIC, question | {"call": stream}, wait + _ANSWER_SECONDS)
        )
    if not here and services.engine.store_is_away:
        raise UnreachableError("the store is away, and no server that can be reached has this call")
    return await _answer_here(services, question)


async def _answer_here(services: Services, asked: dict[str, Any]) -> dict[str, Any]:
    if (session := next((one for one in services.calls if one.answers_to(asked["call"])), None)) is None:
        raise NoSuchCallError("no live call has this id")
    if asked["kind"] == "prompt":
        return await session.prompt(asked["name"])
    grant = Grant(asked["credential"], frozenset({"verify"}), "http")
    attempt = await session.claim(asked["name"], again=asked["again"], grant=grant)
    if verification := await session.answer(attempt, asked["wait"]):
        return verification
    raise ConflictError("the call ended before an answer")
