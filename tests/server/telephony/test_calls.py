import asyncio
import json

import numpy as np
import pytest

from clients.replay.carriers import CARRIERS, Asterisk, AudioSocket, FreeSwitch, Jambonz, Twilio, Vonage
from streamid import AudioFormat, ConfigError
from tests.server.support import (
    call,
    decisions,
    events_of,
    messages,
    named,
    of_type,
    send_all,
    talk,
    until,
    verdicts,
)
from tests.support import g711, speech

BO = talk("bo")
SHORT = BO[: 8 * 8000]


async def over_tcp(server, samples):
    async with server.connect("/v1/events") as subscriber:
        _, writer = await asyncio.open_connection("127.0.0.1", server.running.audiosocket_port)
        writer.write(b"".join(messages(AudioSocket(), samples)))
        writer.write_eof()
        events = await until(subscriber, "end")
        writer.close()
        return events


@pytest.mark.parametrize("parameters", [{}, {"claim": "bo"}])
async def test_a_recording_gets_the_same_decisions_through_every_carrier(start_server, parameters):
    server = await start_server(audiosocket={"port": 0, "parameters": parameters})
    # Already through mu-law, so that every codec carries the same samples.
    samples = AudioFormat(8000, "mulaw").decode(g711(SHORT)) * (32768 / 32767)
    expected = await over_tcp(server, samples)
    assert verdicts(expected) == ["accept"] if parameters else named(expected) == {"bo"}
    for kind in set(CARRIERS.values()) - {AudioSocket}:
        events = await call(server, carrier := kind(parameters), samples)
        assert decisions(events) == decisions(expected), carrier.name
        assert {(event["call"], event["track"]) for event in events} == {(carrier.call, "inbound")}
        assert (events[0]["route"], events[-1]["reason"], events[-1]["time"]) == (carrier.name, "hangup", 8)


async def test_a_takeover_is_revoked_and_summarised(server):
    events = await call(server, Twilio({"claim": "bo"}), np.concatenate([SHORT, talk("ana"), talk("ana")]))
    assert verdicts(events) == ["accept", "revoked"]
    assert events[-1]["summary"]["claims"] == [{"claim": "bo", "decision": "revoked"}]
    assert events[-1]["result"]["decision"] == "revoked"


async def test_a_takeover_behind_another_claim_is_revoked_and_counts_as_a_failure(start_server):
    server = await start_server(calls={"max_failed_claims": 1})
    carrier = Twilio({"claim": "bo", "dtmf_claim": "true"})
    whole = messages(carrier, np.concatenate([SHORT, talk("ana"), talk("ana")]))
    async with server.connect("/v1/events") as subscriber, server.connect("/v1/twilio") as line:
        await send_all(line, [*whole[:402], *map(carrier.digit, "0#"), *whole[402:-1]])
        events = await until(subscriber, "verification", decision="revoked")
        assert verdicts(events) == ["accept", "not_enrolled", "revoked"]
        for name, state in (("bo", ["revoked", 1]), ("0", ["not_enrolled", 2])):
            _, body = await server.request(f"/v1/calls/{carrier.call}/claim?name={name}", method="POST")
            assert [json.loads(body)[key] for key in ("decision", "attempt")] == state
        await send_all(line, whole[-1:])
        end = (await until(subscriber, "end"))[-1]
    assert [claim["decision"] for claim in end["summary"]["claims"]] == ["revoked", "not_enrolled"]
    assert end["result"]["attempt"] == 2
    assert verdicts(await call(server, Twilio({"claim": "bo"}), SHORT)) == ["locked"]


@pytest.mark.parametrize(
    ("route", "opening", "code"),
    [
        ("twilio", Twilio(call="c1").opening()[1].replace("x-mulaw", "opus"), "unsupported_codec"),
        ("twilio", Twilio({"mode": "guess"}, call="c1").opening()[1], "bad_request"),
        ("twilio", Twilio({"track": "outbound"}, call="c1").opening()[1], "bad_request"),
        ("asterisk", "MEDIA_START channel_id:c1 format:opus", "unsupported_codec"),
        ("jambonz", '{"callSid": "c1", "encoding": "opus"}', "unsupported_codec"),
        ("vonage", '{"call": "c1", "content-type": "audio/amr"}', "unsupported_codec"),
        ("telnyx?call=c1", "not json", "bad_request"),
        ("freeswitch?call=c1&claim=ana", '{"claim": "bo"}', "bad_request"),
        ("vonage", Vonage({"enrol": "cy"}, call="c1").opening()[0], "bad_request"),
    ],
)
async def test_a_call_that_fails_at_its_start_is_reported_under_its_id(server, route, opening, code):
    error, end = await events_of(server, f"/v1/{route}", [opening])
    assert (error["code"], error["call"], end["reason"], end["call"]) == (code, "c1", code, "c1")


async def test_a_query_left_over_on_asterisk_decides_enrols_and_locks_nobody(start_server, recognizer):
    server = await start_server(calls={"max_failed_claims": 1})
    for query in ("claim=bo", "enroll=cy", "call=earlier"):
        events = await events_of(server, f"/v1/asterisk?{query}", messages(Asterisk(call="c1"), talk("ana")))
        assert [(event["type"], event["call"]) for event in events] == [("error", "c1"), ("end", "c1")]
    assert len(recognizer.store.speakers()) == 2
    assert verdicts(await call(server, Asterisk({"claim": "bo"}), SHORT)) == ["accept"]


async def test_audiosockets_settings_hold_parameters_alone(start_server):
    with pytest.raises(ConfigError, match="unknown call parameter 'keypad'"):
        await start_server(audiosocket={"port": 0, "parameters": {"keypad": "true"}})


async def test_not_enrolled_is_not_a_reject_and_the_call_goes_on(server):
    events = await call(server, Twilio({"claim": "nobody"}), SHORT)
    assert (verdicts(events), events[-1]["time"]) == (["not_enrolled"], 8)


async def test_a_dropped_connection_is_a_hang_up(server):
    async with server.connect("/v1/events") as subscriber, server.connect("/v1/twilio") as line:
        await send_all(line, messages(Twilio(), SHORT)[:-1])
        line.transport.write_eof()
        end = (await until(subscriber, "end"))[-1]
    assert (end["reason"], end["time"], end["summary"]["speakers"]) == ("hangup", 8, ["bo"])


async def test_an_application_claims_in_mid_call_while_no_audio_comes(server):
    carrier = Twilio(call="v3:a/b")
    route = "/v1/calls/v3%3Aa%2Fb/claim?name="

    async def claim(query):
        status, body = await server.request(route + query, method="POST")
        return [json.loads(body)[key] for key in ("decision", "attempt")] if status == 200 else status

    assert await claim("bo") == 404
    async with server.connect("/v1/events") as subscriber, server.connect("/v1/twilio") as line:
        await send_all(line, carrier.opening())
        await until(subscriber, "start")
        assert await claim("nobody") == ["not_enrolled", 1]
        assert await claim("bo") == ["undecided", 2]
        waiting = asyncio.create_task(claim("bo&wait=60"))
        await send_all(line, messages(carrier, SHORT)[2:-1])
        assert await waiting == ["accept", 2]
        assert await claim("bo&again=true&wait=60") == ["accept", 3]
        assert (await claim(""), await claim("bo&wait=soon")) == (400, 400)
        assert (await server.request(route + "bo"))[0] == 405


async def test_typed_digits_are_a_claim_on_the_speech_so_far(server, recognizer):
    recognizer.store.rename("bo", "4711")
    carrier = Twilio({"dtmf_claim": "true"})
    typed = [*messages(carrier, SHORT)[:-1], *map(carrier.digit, "4711#")]
    (verdict,) = of_type(await events_of(server, "/v1/twilio", typed), "verification")
    assert (verdict["claim"], verdict["decision"]) == ("4711", "accept")
    assert verdict["time"] > 7


async def test_failed_and_abandoned_claims_lock_one_name_across_carriers(start_server):
    server = await start_server(calls={"max_failed_claims": 2})
    for carrier, samples, outcomes in [
        (Twilio, np.zeros(8000), {"no_speech"}),
        (Twilio, np.tile(talk("ana"), 2), {"reject"}),
        (Twilio, SHORT, {"accept"}),
        (Vonage, talk("ana")[:16_000], {"undecided", "reject"}),
        (Jambonz, SHORT, {"locked"}),
    ]:
        (verdict,) = verdicts(await call(server, carrier({"claim": "bo"}), samples))
        assert verdict in outcomes
    assert verdicts(await call(server, Twilio({"claim": "ana"}), np.zeros(800))) == ["no_speech"]


async def test_one_call_cannot_try_every_account(server):
    tries = [json.dumps({"claim": number}) for number in range(12)]
    events = await events_of(server, "/v1/freeswitch", ["{}", *tries])
    assert verdicts(events) == ["not_enrolled"] * 10 + ["locked"] * 2


async def test_a_call_enrols_its_caller(server):
    events = await call(server, Twilio({"enroll": "cy"}), speech("stranger", "enroll", 8000))
    assert (events[-1]["result"]["type"], events[-1]["result"]["name"]) == ("enrollment", "cy")
    assert verdicts(await call(server, Twilio({"claim": "cy"}), talk("stranger"))) == ["accept"]


@pytest.mark.parametrize(
    "carrier",
    [
        Vonage({"enroll": "cy"}),
        Jambonz({"enroll": "cy", "mixType": "mixed"}),
        FreeSwitch({"enroll": "cy", "mix": "mixed"}),
        FreeSwitch({"enroll": "cy", "mix": ""}),
    ],
)
async def test_audio_that_may_mix_both_parties_is_never_enrolled(server, recognizer, carrier):
    events = await call(server, carrier, talk("stranger"))
    assert (events[0]["code"], len(recognizer.store.speakers())) == ("enrollment_refused", 2)


async def test_a_call_that_breaks_enrols_nothing(server, recognizer):
    broken = [*messages(Twilio({"enroll": "cy"}), talk("stranger"))[:-1], "{"]
    assert (await events_of(server, "/v1/twilio", broken))[-1]["reason"] == "bad_request"
    assert len(recognizer.store.speakers()) == 2


@pytest.mark.parametrize("parameters", [{}, {"claim": "ana"}, {"claim": "watchlist-7"}, {"enroll": "cy"}])
async def test_the_watchlist_alerts_on_any_call(server, recognizer, parameters):
    recognizer.store.rename("bo", "watchlist-7")
    events = await call(server, Twilio(parameters), BO)
    assert (
        events[-1]["summary"]["alerts"] == [e["speaker"] for e in of_type(events, "alert")] == ["watchlist-7"]
    )
    assert "accept" not in verdicts(events)
    assert len(recognizer.store.speakers()) == 2


async def test_a_bad_call_is_closed_with_a_reason_and_changes_no_other(server):
    alone = await call(server, Twilio(), SHORT)
    good, opening = Twilio(), Twilio().opening()
    faults = [
        ("twilio", ["not json"], 1008, "bad_request: malformed twilio message"),
        ("twilio", [good.audio(1, bytes(160))], 1008, "audio came before"),
        ("twilio", [*opening, opening[1]], 1008, "already started"),
        ("twilio", [*opening, '{"event":"media","media":{"payload":"*"}}'], 1008, "malformed"),
        ("twilio", [*opening, "x" * 2_000_000], 1009, "exceeds limit"),
        ("twilio", Twilio({"claim": "ana", "enroll": "bo"}).opening(), 1008, "to enrol"),
        ("twilio", Twilio({"claim": "x" * 999}).opening(), 1008, "a name must have"),
        ("twilio", Twilio({"track": "outbound"}).opening(), 1008, "lacks the caller's track"),
        ("asterisk", ["MEDIA_START format:opus"], 1008, "unsupported_codec: the codec 'opus'"),
        ("jambonz", [bytes(320)], 1008, "audio came before"),
    ]
    async with (
        server.connect(f"/v1/events?call={good.call}") as subscriber,
        server.connect("/v1/twilio") as line,
    ):
        await send_all(line, (whole := messages(good, SHORT))[:100])
        for route, sent, code, reason in faults:
            async with asyncio.timeout(60), server.connect(f"/v1/{route}") as bad:
                await send_all(bad, sent)
                await bad.wait_closed()
            assert (bad.close_code, reason in bad.close_reason) == (code, True), bad.close_reason
        await send_all(line, whole[100:])
        assert decisions(await until(subscriber, "end")) == decisions(alone)


async def test_limits_on_length_and_idle_time(start_server):
    events = await call(await start_server(calls={"max_seconds": 7}), Twilio(), BO)
    assert (events[-1]["reason"], events[-1]["time"] <= 7) == ("too_long", True)
    server = await start_server(idle_seconds=0.5)
    async with server.connect("/v1/events") as subscriber, server.connect("/v1/twilio") as line:
        await send_all(line, Twilio({"claim": "bo"}).opening())
        events = await until(subscriber, "end")
    assert (verdicts(events), events[-1]["reason"]) == (["no_speech"], "idle")


@pytest.mark.parametrize(("offered", "chosen"), [(["chat", "media"], "media"), (None, None)])
async def test_a_pbxs_subprotocol_is_echoed(server, offered, chosen):
    async with server.connect("/v1/asterisk", subprotocols=offered) as line:
        assert (line.subprotocol, line.protocol.extensions) == (chosen, [])
