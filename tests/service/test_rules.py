"""Every way into someone else's identity, through every interface that reaches it."""

import asyncio
import shutil
import threading
from urllib.parse import urlencode

import msgpack
import numpy as np
import pytest

from clients.replay.carriers import Twilio
from streamid import Consent, Engine, Enroll, EnrollmentError, Identify, Recognizer, load_config
from streamid.engine.voices import Voices
from streamid.scoring.gallery import Scores
from tests.meeting.support import Meeting
from tests.server.support import (
    call,
    eventually,
    messages,
    of_type,
    read_all,
    script,
    send_all,
    talk,
    until,
    verdicts,
)
from tests.support import converse, pcm, recording, speech

TOKENS = [
    {"name": "ivr", "secret": "ivr", "scopes": ["enroll", "events"]},
    {"name": "page", "secret": "page", "scopes": ["enroll", "identify", "events"]},
    {"name": "operator", "secret": "operator", "scopes": ["enroll", "identify", "manage", "events"]},
]


async def by_stream(server, voice, name, token, part="enroll", **start):
    return (await server.exchange(script(voice, part, mode="enroll", name=name, **start), token=token))[0]


async def by_call(server, voice, name, token, part="enroll"):
    return await call(server, Twilio({"enroll": name}), speech(voice, part, 8000), token)


async def by_meeting(server, voice, name, token, part="enroll"):
    start = {"type": "start", "mode": "label", "candidates": []}
    async with server.connect(token=token) as socket:
        audio = {"type": "audio", "data": pcm(Meeting(f"{voice}:{part}", 2).samples)}
        await send_all(socket, map(msgpack.packb, [start, audio]))
        while msgpack.unpackb(await socket.recv()).get("time", 0) < len(speech(voice, part)) / 16_000 - 1:
            pass
        command = {"type": "name", "speaker": "Speaker 1", "name": name, "enroll": True}
        await send_all(socket, map(msgpack.packb, [command, {"type": "stop"}]))
        return await read_all(socket)


async def by_upload(server, voice, name, token, part="enroll", **query):
    line = f"POST /v1/speakers/{name}/recordings?{urlencode(query)}"
    return [{"type": "enrollment"} | (await server.api(line, recording(voice, part), token))[1]]


each_way = pytest.mark.parametrize("enroll", [by_stream, by_call, by_meeting, by_upload])


def refusal(events):
    """Its code, reason and message, or None if the speech was stored."""
    if refusals := [event for event in events if "code" in event]:
        return f"{refusals[0]['code']}: [{refusals[0].get('reason')}] {refusals[0]['message']}"
    assert of_type(events, "enrollment")
    return None


@pytest.fixture
async def server(start_server):
    return await start_server(tokens=TOKENS)


@each_way
async def test_speech_joins_a_name_only_if_it_is_accepted(server, recognizer, monkeypatch, enroll):
    before = recognizer.store.person("bo")
    assert "[wrong_voice]" in refusal(await enroll(server, "stranger", "bo", "operator"))
    with monkeypatch.context() as patch:  # a voice that is merely not unlike bo's
        patch.setattr(Scores, "llr", lambda scores, name: scores.threshold(0.002))
        assert "[wrong_voice]" in refusal(await enroll(server, "stranger", "bo", "operator"))
    assert recognizer.store.person("bo").recordings == before.recordings
    assert refusal(await enroll(server, "bo", "bo", "page", "turn1")) is None


async def test_failed_joins_add_up_to_a_lock(start_server, recognizer):
    server = await start_server(tokens=TOKENS, calls={"max_failed_claims": 1})
    outcomes = [refusal(await by_stream(server, "stranger", "bo", "ivr", "turn1")) for _ in range(11)]
    assert [outcome.partition(":")[0] for outcome in outcomes] == ["enrollment_refused"] * 10 + ["locked"]
    recognizer.store.unlock("bo")
    assert refusal(await by_stream(server, "bo", "bo", "ivr", "turn1")) is None


@pytest.mark.parametrize("asking", [{"replace": True}, {"insist": True}])
@pytest.mark.parametrize("enroll", [by_stream, by_upload])
async def test_replacing_and_insisting_take_the_scope_manage(server, enroll, asking):
    assert "`manage`" in refusal(await enroll(server, "stranger", "bo", "page", **asking))
    assert refusal(await enroll(server, "bo", "bo", "operator", **asking)) is None


@each_way
async def test_only_a_manager_enrols_on_the_watchlist(server, recognizer, enroll):
    recognizer.store.set_watchlisted("bo")
    for name in ("watchlist-1", "bo"):
        assert "`manage`" in refusal(await enroll(server, "bo", name, "page"))


@each_way
async def test_a_listed_voice_cannot_enrol(server, recognizer, enroll):
    recognizer.store.rename("bo", "watchlist-secret")
    assert refusal(await enroll(server, "bo", "cy", "page")).endswith(
        "[watchlist] the voice is on the watchlist"
    )
    with pytest.raises(EnrollmentError, match="on the watchlist"):
        recognizer.enroll("cy", recording("bo", "turn1"))
    assert len(recognizer.store.speakers()) == 2


@each_way
async def test_an_opt_out_holds(server, recognizer, enroll):
    recognizer.store.opt_out("bo")
    assert "[opted_out]" in refusal(await enroll(server, "bo", "bo", "operator"))


@pytest.mark.parametrize(
    ("enroll", "token", "named"),
    [
        (by_stream, "ivr", False),
        (by_upload, "ivr", False),
        (by_stream, "page", True),
        (by_call, "operator", False),
        (by_meeting, "page", True),
    ],
)
async def test_a_double_is_refused_and_named_only_to_who_may_see_names(
    server, recognizer, enroll, token, named
):
    recognizer.store.rename("bo", "Mria")
    (refused,) = (event for event in await enroll(server, "bo", "Maria", token) if "code" in event)
    assert (refused["reason"], refused["resembles"]) == ("double", "Mria" if named else None)
    assert "rename" in refused["message"] and ("Mria" in refused["message"]) == named


def test_a_bulk_enrolment_lists_doubles_and_goes_on(cli, tmp_path):
    for name, voice in (("Bob", "bo"), ("cy", "stranger")):
        (tmp_path / "people" / name).mkdir(parents=True)
        shutil.copy(recording(voice, "enroll"), tmp_path / "people" / name)
    outcome = cli("enroll", "--from-dir", tmp_path / "people", "--json")
    assert (outcome.status, [record["name"] for record in outcome.records]) == (2, ["cy"])
    assert "'Bob' has the same voice as 'bo'" in outcome.err
    assert cli("enroll", "Bob", recording("bo", "enroll"), "--insist").status == 0


async def test_a_listed_voice_is_never_accepted_as_its_victim(start_server, recognizer, cli):
    recognizer.enroll("watchlist-x", [recording("bo", "turn2"), recording("bo", "turn3")])
    server = await start_server()
    events = await call(server, Twilio({"claim": "bo"}), talk("bo"))
    decided = [e for e in events if e["type"] == "alert" or e.get("final")]
    assert [(e["type"], e.get("decision"), e.get("reason")) for e in decided] == [
        ("alert", None, None),
        ("verification", "reject", "watchlist"),
    ]
    streamed, _ = await server.exchange(script("bo", mode="verify", claim="bo"))
    _, uploaded = await server.api("POST /v1/verify?claim=bo", recording("bo", "turn1"))
    for result in (
        streamed[-1]["result"],
        uploaded,
        *cli("verify", "bo", recording("bo", "turn1"), "--json").records,
    ):
        assert (result["decision"], result["reason"]) == ("reject", "watchlist")
    assert recognizer.verify("watchlist-x", recording("bo", "turn1")).decision == "accept"


async def test_an_alert_revokes_an_accept_and_refuses_later_claims(start_server, recognizer):
    recognizer.store.set_watchlisted("ana")
    server, carrier = await start_server(), Twilio({"claim": "bo", "call": "c"})
    async with server.connect("/v1/events") as subscriber, server.connect("/v1/twilio") as line:
        await send_all(
            line, messages(carrier, np.concatenate([talk("bo")[:48_000], talk("ana"), talk("bo")]))[:-1]
        )
        events = await until(subscriber, "verification", decision="revoked")
        assert verdicts(events) == ["accept", "revoked"] and events[-1]["reason"] == "watchlist"
        _, answer = await server.request("/v1/calls/c/claim?name=bo&again=true&wait=30", method="POST")
    assert '"decision":"reject"' in answer and '"reason":"watchlist"' in answer


@pytest.mark.parametrize("route", ["stream", "call"])
async def test_an_erasure_during_an_enrolment_holds(server, recognizer, route):
    whole = {
        "stream": list(map(msgpack.packb, script("bo", "turn1", mode="enroll", name="bo"))),
        "call": messages(Twilio({"enroll": "bo"}), talk("bo")),
    }[route]
    path = "/v1/stream" if route == "stream" else "/v1/twilio"
    async with server.connect("/v1/events", "ivr") as subscriber, server.connect(path, "ivr") as socket:
        await send_all(socket, whole[:-1])
        await until(subscriber, "start")
        recognizer.store.remove("bo")
        await send_all(socket, whole[-1:])
        assert "removed" in refusal(await until(subscriber, "end"))
    assert [speaker.name for speaker in recognizer.store.speakers()] == ["ana"]
    assert refusal(await by_stream(server, "bo", "bo", "ivr")) is None


async def test_an_erasure_holds_in_the_library(recognizer):
    def slowly():
        yield recording("ana", "turn1")
        recognizer.store.remove("ana")

    with pytest.raises(EnrollmentError, match="removed"):
        recognizer.enroll("ana", slowly())
    async with Engine(recognizer) as engine:
        stream = await engine.open(Enroll("cy"))
        recognizer.enroll("cy", recording("stranger", "turn1"))
        recognizer.store.remove("cy")
        with pytest.raises(EnrollmentError, match="removed"):
            await converse(stream, [pcm(speech("stranger", "enroll"))])


async def test_a_removal_does_not_wait_for_profiles_to_be_rebuilt(recognizer, store, monkeypatch):
    rebuilding, may_finish = threading.Event(), threading.Event()

    def rebuild_slowly(voices, one, rebuild=Voices._listen_again):
        rebuilding.set()
        may_finish.wait(60)
        return rebuild(voices, one)

    monkeypatch.setattr(Voices, "_listen_again", rebuild_slowly)
    async with Engine(recognizer) as engine:
        with Recognizer(store, load_config("gmm")) as other:
            other.enroll("cy", recording("stranger", "enroll"))
            await asyncio.to_thread(rebuilding.wait, 60)
            other.store.remove("ana")
        try:
            await eventually(lambda: "ana" not in recognizer.gallery.positions)
            events = await converse(await engine.open(Identify()), [pcm(speech("ana", "turn1"))])
            assert events[0].scores.keys() == {"bo"}
        finally:
            may_finish.set()
        await eventually(lambda: "cy" in recognizer.gallery.positions)


async def test_a_signed_carrier_cannot_enrol_by_default(start_server):
    server = await start_server(twilio={"auth_token": "account"}, public_url="wss://gw.example.com")
    carrier = Twilio({"enroll": "cy"})
    headers = carrier.headers(None, "account", "wss://gw.example.com/v1/twilio")
    async with server.connect("/v1/twilio", headers=headers) as line:
        await send_all(line, carrier.opening())
        await read_all(line)
    assert "lacks the scope `enroll`" in line.close_reason


async def test_an_erasure_during_an_upload_holds(start_server, recognizer):
    server, audio = await start_server(), recording("bo", "turn1").read_bytes()
    reader, writer = await asyncio.open_connection("127.0.0.1", server.port)
    headers = f"Host: localhost\r\nConnection: close\r\nExpect: 100-continue\r\nContent-Length: {len(audio)}"
    writer.write(f"POST /v1/speakers/bo/recordings HTTP/1.1\r\n{headers}\r\n\r\n".encode())
    await reader.readuntil(b"\r\n\r\n")
    recognizer.store.remove("bo")
    writer.write(audio)
    assert b"was removed" in await reader.read()
    writer.close()


async def test_an_enrolment_is_announced_though_its_client_has_left(server, monkeypatch):
    storing, left, conclude = threading.Event(), threading.Event(), Recognizer.conclude
    monkeypatch.setattr(
        Recognizer, "conclude", lambda *given: storing.set() or (left.wait(60) and conclude(*given))
    )
    async with server.connect("/v1/events", "ivr") as subscriber:
        async with server.connect(token="ivr") as socket:
            await send_all(socket, map(msgpack.packb, script("stranger", "enroll", mode="enroll", name="cy")))
            await asyncio.to_thread(storing.wait, 60)
            server.running.services.admission.end_all()
        left.set()
        assert len(of_type(await until(subscriber, "end"), "enrollment")) == 1


async def test_only_a_manager_overwrites_a_consent(server, recognizer):
    recognizer.store.record_consent("bo", Consent("signed form"))
    for token, part, kept in (("ivr", "turn1", "signed form"), ("operator", "turn2", "by voice")):
        assert refusal(await by_upload(server, "bo", "bo", token, part, consent="by voice")) is None
        assert recognizer.store.speaker("bo").consent.method == kept
