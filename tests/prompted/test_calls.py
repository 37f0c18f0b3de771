"""Prompts on a live call."""

import numpy as np
import pytest

from clients.replay.carriers import Twilio
from tests.prompted.support import RATE, said
from tests.server.support import messages, send_all, talk, until, verdicts

QUIET = np.zeros(4 * RATE, np.float32)


@pytest.mark.parametrize(
    ("voice", "replayed", "outcome"),
    [("ana", False, ("accept", "voice")), ("ana", True, ("reject", "digits")), ("bo", False, ("reject",))],
)
async def test_the_application_speaks_the_digits_and_gets_the_verdict(
    start_server, known_prompt, voice, replayed, outcome
):
    server, carrier = (
        await start_server(calls={"max_failed_claims": 1}),
        Twilio({"mode": "verify", "call": "c"}),
    )
    async with server.connect("/v1/events") as subscriber, server.connect("/v1/twilio") as line:
        await send_all(line, carrier.opening())
        await until(subscriber, "start")
        assert (await server.api("POST /v1/calls/c/prompt?name=bo"))[0] == 404
        _, prompt = await server.api("POST /v1/calls/c/prompt", {"name": "ana"})
        reply = said(voice, "908172" if replayed else prompt["digits"])
        whole = messages(carrier, np.concatenate([QUIET, reply, QUIET, talk("stranger"), talk("stranger")]))
        await send_all(line, whole[2 : 2 + (2 * len(QUIET) + len(reply)) // 160])
        _, answer = await server.api("POST /v1/calls/c/claim?name=ana&wait=30")
        assert (answer["decision"], answer["reason"])[: len(outcome)] == outcome
        assert answer["attempt"] == prompt["attempt"]
        await send_all(line, whole[2 + (2 * len(QUIET) + len(reply)) // 160 :])
        events = await until(subscriber, "end")
    assert verdicts(events) == (["accept", "revoked"] if outcome[0] == "accept" else ["reject"])
    assert not any("digits" in event for event in events)
    assert (await server.api("GET /v1/speakers/ana"))[1]["locked"]


async def test_a_prompt_expires_though_no_audio_comes(start_server):
    server = await start_server({"prompts": {"seconds": 0.3}})
    async with server.connect("/v1/events") as subscriber, server.connect("/v1/twilio") as line:
        await send_all(line, Twilio({"call": "c"}).opening())
        await until(subscriber, "start")
        await server.api("POST /v1/calls/c/prompt?name=ana")
        _, answer = await server.api("POST /v1/calls/c/claim?name=ana&wait=30")
    assert (answer["decision"], answer["reason"]) == ("reject", "expired")


async def test_the_keypad_cannot_put_another_attempt_in_a_prompts_place(server):
    async with server.connect("/v1/events") as subscriber, server.connect("/v1/twilio") as line:
        await send_all(line, Twilio({"call": "c"}).opening())
        await until(subscriber, "start")
        _, prompt = await server.api("POST /v1/calls/c/prompt?name=ana")
        (session,) = server.running.services.calls
        await session.claim("1")
        _, answer = await server.api("POST /v1/calls/c/claim?name=ana&wait=30")
    assert (answer["attempt"], answer["decision"]) == (prompt["attempt"], "no_speech")
