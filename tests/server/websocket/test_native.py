import asyncio
import json
import time

import msgpack
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamid import Identify, UsageError
from streamid.server.websocket.wire import Wire
from tests.server.support import decisions, named, of_type, read_all, script, until
from tests.support import g711, pcm, pieces, recording, speech

START, STOP = {"type": "start"}, {"type": "stop"}


async def test_a_stream_is_ready_then_identified_then_ended(server):
    events, close_code = await server.exchange(script())
    assert (events[0]["type"], events[-1]["type"], close_code) == ("ready", "end", 1000)
    assert named(events) == {"ana"}
    assert events[-1]["stream"] == events[0]["stream"]
    assert events[-1]["time"] == pytest.approx(len(speech("ana", "turn1")) / 16_000, abs=0.001)


async def test_json_and_msgpack_get_the_librarys_events_however_audio_is_cut(server, recognizer):
    audio = pcm(speech("bo", "turn1"))
    expected = decisions([event.to_dict() for event in recognizer.stream(Identify()).play([audio])])
    packed, _ = await server.exchange(script("bo", size=333))
    assert decisions(packed) == expected
    async with server.connect() as socket:
        for message in (json.dumps(START), audio, json.dumps(STOP)):
            await socket.send(message)
        texts = [message async for message in socket]
    assert all(isinstance(text, str) for text in texts)
    assert decisions(map(json.loads, texts)) == expected


@pytest.mark.parametrize(
    ("audio_format", "encode"),
    [
        ({"encoding": "f32le", "sample_rate": 48_000}, np.ndarray.tobytes),
        ({"encoding": "mulaw", "sample_rate": 8000}, g711),
        ({"encoding": "alaw", "sample_rate": 8000}, lambda samples: g711(samples, "alaw")),
        ({"channels": 2, "sample_rate": 16_000}, lambda samples: pcm(samples.repeat(2))),
    ],
)
async def test_formats(server, audio_format, encode):
    audio = {"type": "audio", "data": encode(speech("bo", "turn1", audio_format["sample_rate"]))}
    events, _ = await server.exchange([START | audio_format, audio, STOP])
    assert named(events) == {"bo"}


async def test_verification_and_candidates(server):
    for voice, accepted in (("ana", True), ("bo", False)):
        events, _ = await server.exchange(script(voice, mode="verify", claim="ana"))
        assert (events[-1]["result"]["decision"] == "accept") == accepted
    events, _ = await server.exchange(script("ana", candidates=["bo"]))
    assert {name for event in of_type(events, "identity") for name in event["scores"]} == {"bo"}


async def test_an_enrolment_is_known_to_the_next_stream(server):
    events, _ = await server.exchange(script("stranger", "enroll", mode="enroll", name="cy"))
    assert [event["name"] for event in of_type(events, "enrollment")] == ["cy"]
    assert named((await server.exchange(script("stranger")))[0]) == {"cy"}


async def test_an_abandoned_enrolment_is_not_stored(server, recognizer):
    async with server.connect() as socket:
        for message in script("stranger", "enroll", mode="enroll", name="cy")[:-1]:
            await socket.send(msgpack.packb(message))
        while msgpack.unpackb(await socket.recv()).get("missing_seconds") != 0:
            pass
        socket.transport.abort()
    await server.exchange(script())
    assert [speaker.name for speaker in recognizer.store.speakers()] == ["ana", "bo"]


async def test_a_running_server_follows_the_command_line(server, cli):
    assert cli("enroll", "cy", recording("stranger", "enroll")).status == 0
    assert named((await server.exchange(script("stranger")))[0]) == {"cy"}
    assert cli("speakers", "rename", "cy", "di").status == 0
    assert named((await server.exchange(script("stranger")))[0]) == {"di"}


async def test_a_flood_is_slowed_and_none_of_it_dropped(server):
    flood = [{"type": "audio", "data": piece} for piece in pieces(bytes(32_000 * 300), 50_001)]
    events, close_code = await server.exchange([START, *flood, STOP])
    assert (events[-1]["time"], close_code) == (300, 1000)


async def test_a_sender_that_waits_for_the_engine_is_not_idle(start_server, monkeypatch):
    server = await start_server(idle_seconds=0.5)
    pipeline = server.running.services.recognizer.pipeline
    begin, delays = pipeline.begin, [0.8, 0.8]

    def slowly(*arguments):
        time.sleep(delays.pop() if delays else 0)
        begin(*arguments)

    monkeypatch.setattr(pipeline, "begin", slowly)
    events, close_code = await server.exchange([START, {"type": "audio", "data": bytes(32_000 * 60)}, STOP])
    assert (events[-1].get("time"), close_code, delays) == (60, 1000, [])


async def test_a_sender_that_reads_nothing_is_idle(start_server, monkeypatch):
    server = await start_server(idle_seconds=0.5)
    encode = Wire.encode
    monkeypatch.setattr(Wire, "encode", lambda wire, event: encode(wire, event | {"padding": "x" * 900_000}))
    async with server.connect("/v1/events") as subscriber, server.connect() as socket:
        socket.transport.pause_reading()
        for message in (START, {"type": "audio", "data": pcm(speech("bo", "turn1")) * 3}, STOP):
            await socket.send(msgpack.packb(message))
        assert (await until(subscriber, "end"))[-1]["reason"] == "idle"
        socket.transport.abort()


@pytest.mark.parametrize("pack", [json.dumps, msgpack.packb])
async def test_control_messages_are_bounded_but_hold_ten_thousand_names(server, pack):
    names = [f"[{number}] ".ljust(90, "x") for number in range(10_000)]
    for candidates, code, cause in [
        (names, "not_enrolled", "[0]"),
        (names * 2, "too_large", "other than audio"),
        ([[]] * 50_000, "bad_request", "too many lists"),
    ]:
        (error,), _ = await server.exchange([pack(START | {"candidates": candidates})])
        assert (error["code"], cause in error["message"]) == (code, True)


@pytest.mark.parametrize(("token", "code"), [("right", "locked"), (None, None)])
async def test_failed_claims_lock_a_name_unless_the_server_is_open(start_server, token, code):
    server = await start_server(token=token, calls={"max_failed_claims": 1})
    for voice, expected in (("bo", None), ("ana", None), ("bo", code)):
        events, _ = await server.exchange(script(voice, mode="verify", claim="bo"), token=token)
        assert events[-1].get("code") == expected


FAULTS = [
    ([b"\xc1"], "bad_request"),
    (["{"], "bad_request"),
    ([b"\xdc\xff\xff" * 100], "bad_request"),
    ([msgpack.packb([1])], "bad_request"),
    ([STOP], "bad_request"),
    ([START, START], "bad_request"),
    ([START | {"mode": "guess"}], "bad_request"),
    ([START | {"mode": "verify"}], "bad_request"),
    ([START | {"encoding": "opus"}], "bad_request"),
    ([START | {"sample_rate": 1}], "bad_audio"),
    ([START | {"mode": "verify", "claim": "nobody"}], "not_enrolled"),
    ([START, {"type": "audio", "data": "text"}], "bad_request"),
    ([START | {"encoding": "f32le"}, {"type": "audio", "data": b"\xff" * 64_000}, STOP], "bad_audio"),
    ([START | {"mode": "enroll", "name": "cy"}, STOP], "enrollment_refused"),
]


async def test_a_fault_ends_its_own_stream_alone(server):
    alone, _ = await server.exchange(script())
    messages = [msgpack.packb(message) for message in script()]
    async with server.connect() as neighbour:
        for message in messages[:20]:
            await neighbour.send(message)
        for fault, code in FAULTS:
            events, close_code = await server.exchange(fault)
            assert (events[-1]["type"], events[-1]["code"], close_code) == ("error", code, 1008), fault
        for message in messages[20:]:
            await neighbour.send(message)
        assert decisions(await read_all(neighbour)) == decisions(alone)


async def test_limits_on_streams_and_size(start_server):
    server = await start_server(max_streams=1, max_message_bytes=4096)
    async with server.connect() as first:
        await first.send(json.dumps(START))
        await first.recv()
        events, close_code = await server.exchange([START])
        assert (events[0]["code"], close_code) == ("over_capacity", 1013)
        await first.send(bytes(5000))
        await asyncio.wait_for(first.wait_closed(), 30)
        assert first.close_code == 1009


@pytest.mark.parametrize("messages", [[], [START]])
async def test_an_idle_stream_is_closed(start_server, messages):
    events, _ = await (await start_server(idle_seconds=0.1)).exchange(messages)
    assert events[-1]["code"] == "idle"


async def test_health_and_unknown_routes(server):
    assert await server.request("/healthz") == (200, "ok\n")
    assert (await server.request("/v2/stream"))[0] == 404


@given(st.binary() | st.text(), st.booleans())
def test_any_message_is_decoded_or_refused(data, as_json):
    try:
        assert isinstance(Wire(json=as_json).decode(data)["type"], str)
    except UsageError as error:
        assert "message" in str(error)
