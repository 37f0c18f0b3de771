import asyncio
import json
import threading
from urllib.parse import quote

import pytest
from websockets.exceptions import InvalidStatus

from clients.replay.carriers import Twilio
from streamid.engine import engine
from streamid.server import listener
from tests.audio.support import encode_tracks
from tests.server.support import call, eventually, messages, read_all, send_all, talk, until, verdicts
from tests.support import recording, speech

BO = talk("bo")[: 8 * 8000]
TOKENS = [
    {"name": scope, "secret": scope, "scopes": [scope]}
    for scope in ("identify", "verify", "enroll", "events")
]


@pytest.mark.parametrize("name", ["a/b/recordings", "50%2F %", "?#&=+ 李\n雷", "..", "<b>'\""])
async def test_a_person_from_enrolment_to_erasure_under_any_name(server, cli, name):
    path = f"/v1/speakers/{quote(name, safe='')}"
    status, enrolled = await server.api(
        f"POST {path}/recordings?consent=form", recording("stranger", "enroll")
    )
    assert (status, enrolled["name"]) == (200, name)
    _, record = await server.api(f"GET {path}")
    assert (record["name"], record["state"], record["consent"]["method"]) == (name, "active", "form")
    _, identity = await server.api("POST /v1/identify", recording("stranger", "turn1"))
    (expected,) = cli("identify", recording("stranger", "turn1"), "--json").records
    assert identity["speaker"] == name and identity.items() >= (expected | {"file": "upload"}).items()
    _, verification = await server.api(
        f"POST /v1/verify?claim={quote(name, safe='')}", recording("stranger", "turn1")
    )
    assert verification["decision"] == "accept"
    assert (await server.api(f"DELETE {path}"))[0] == 204
    assert await server.api(f"GET {path}") == (
        404,
        {"code": "not_enrolled", "message": f"{name!r} is not enrolled"},
    )


async def test_an_answer_says_what_was_left_out(server, tmp_path):
    tracks = [[(0, speech(voice, "turn1"))] for voice in ("bo", "ana")]
    video = encode_tracks(tmp_path / "a.mka", tracks, "flac", 16_000)
    for route in ("identify", "verify?claim=bo", "speakers/bo/recordings"):
        (note,) = (await server.api(f"POST /v1/{route}", video))[1]["notes"]
        assert "has 2 audio tracks" in note and "`audio_track`" in note
    assert "notes" not in (await server.api("POST /v1/identify?audio_track=2", video))[1]


async def test_an_operators_other_jobs(start_server):
    server = await start_server(calls={"max_failed_claims": 1})

    async def names(query=""):
        return [one["name"] for one in (await server.api(f"GET /v1/speakers{query}"))[1]["speakers"]]

    _, first = await server.api("GET /v1/speakers?limit=1")
    assert (await server.api(f"GET {first['next']}"))[1] | {"speakers": 0} == {"speakers": 0, "next": None}
    assert (await server.api("PATCH /v1/speakers/bo", {"name": "ana"}))[0] == 409
    assert (await server.api("PATCH /v1/speakers/bo", {"name": "Bob 100%"}))[1]["name"] == "Bob 100%"
    assert await names("?search=bOB") == await names("?search=%25") == ["Bob 100%"]
    await server.api("PATCH /v1/speakers/Bob%20100%25", {"name": "bo"})

    await server.api("POST /v1/speakers/bo/recordings", recording("bo", "turn1"))
    _, second = (await server.api("GET /v1/speakers/bo/recordings"))[1]["recordings"]
    assert (await server.api(f"DELETE /v1/speakers/bo/recordings/{second['id']}"))[0] == 204
    assert (await server.api("PUT /v1/speakers/bo/consent", {"method": "form", "by": "Kim"}))[1][
        "recordings"
    ] == 1

    assert verdicts(await call(server, Twilio({"claim": "bo"}), talk("stranger"))) == ["reject"]
    assert (await server.api("GET /v1/speakers/bo"))[1]["locked"]
    assert not (await server.api("POST /v1/speakers/bo/unlock"))[1]["locked"]
    await server.api("PUT /v1/speakers/bo/watchlist")
    assert await names("?state=watchlisted") == ["bo"]
    assert (await server.api("POST /v1/verify?claim=bo", recording("bo", "turn1")))[0] == 404
    assert (await server.api("POST /v1/speakers/bo/opt-out"))[0] == 409
    await server.api("DELETE /v1/speakers/bo/watchlist")

    person = (await server.api("POST /v1/speakers/bo/opt-out"))[1]["id"]
    assert (await names(), await names("?state=opted_out")) == (["ana"], ["bo"])
    assert (await server.api("POST /v1/speakers/bo/recordings", recording("bo", "enroll")))[0] == 409
    assert (await server.api("DELETE /v1/speakers/bo"))[0] == 409
    assert (await server.api("DELETE /v1/speakers/bo/opt-out"))[0] == 204
    _, page = await server.api(f"GET /v1/changes?limit=2&speaker_id={person}")
    assert [(c["action"], c["interface"], c["name"]) for c in page["changes"]] == [
        ("opt_out_lifted", "http", None),
        ("opted_out", "http", None),
    ]
    assert (await server.api(f"GET {page['next']}"))[1]["changes"][0]["action"] == "unwatchlisted"


async def test_every_route_needs_its_scope(start_server):
    server = await start_server(tokens=TOKENS)
    _, schema = await server.api("GET /openapi.json")
    allowed = {scope: set() for scope in ("identify", "verify", "enroll", "events")}
    for path, methods in schema["paths"].items():
        for method, operation in methods.items():
            line = f"{method.upper()} {path.format(name='bo', recording=1, call='c')}"
            line += "?claim=bo" * path.endswith("verify")
            assert (await server.api(line))[0] == 401
            for scope, routes in allowed.items():
                if (await server.api(line, token=scope))[0] != 403:
                    routes.add(operation["operationId"])
    assert allowed == {
        "identify": {"identify", "write_transcript"},
        "verify": {"verify", "claim", "prompt"},
        "enroll": {"enroll"},
        "events": {"list_calls", "get_call", "issue_token"},
    }


async def test_failed_uploads_lock_a_name_and_are_events(start_server):
    server = await start_server(token="t", calls={"max_failed_claims": 1})
    async with server.connect("/v1/events", "t") as subscriber:
        await server.api("POST /v1/verify?claim=bo", recording("stranger", "turn1"), "t")
        assert verdicts(await until(subscriber, "end")) == ["reject"]
    status, answer = await server.api("POST /v1/verify?claim=bo", recording("bo", "turn1"), "t")
    assert (status, answer["code"]) == (429, "locked")


async def test_bad_and_large_bodies_are_refused(start_server):
    server = await start_server(uploads={"max_bytes": 30_000, "max_seconds": 3})
    for line, body, headers, expected, cause in [
        ("POST /v1/identify", b"not audio", {}, 400, "audio"),
        ("POST /v1/identify", recording("bo", "turn1"), {}, 400, "longer than 3 s"),
        ("POST /v1/identify", b"", {"Content-Length": str(1 << 40)}, 413, "30000 bytes"),
        ("POST /v1/identify", iter([bytes(20_000)] * 2), {}, 413, "30000 bytes"),
        (
            "POST /v1/identify",
            b"x",
            {"Content-Type": "multipart/form-data; boundary=x"},
            400,
            "--data-binary",
        ),
        ("PATCH /v1/speakers/bo", {"name": "x" * 70_000}, {}, 413, "65536 bytes"),
        ("PATCH /v1/speakers/bo", {"nome": "x"}, {}, 400, "name"),
        ("POST /v1/identify?candidates=bo", b"x", {}, 400, "unknown parameter 'candidates'"),
        ("PUT /v1/speakers/bo/consent", '{"method": "form", "at": "2999-01-01T00:00:00Z"}', {}, 400, "past"),
        (
            "PUT /v1/speakers/bo/consent",
            {"method": "form", "at": "0001-01-01T00:00:00+14:00"},
            {},
            400,
            "past",
        ),
        ("GET /v1/speakers/%ff", None, {}, 400, "name"),
    ]:
        status, answer = await server.api(line, body, headers=headers)
        assert status == expected and cause in answer["message"], line


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://evil.example"},
        {"Origin": "null"},
        {"Host": "evil.example"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
)
async def test_a_page_on_another_site_cannot_use_an_open_server(server, recognizer, headers):
    for line in ("GET /v1/speakers", "POST /v1/speakers/bo/opt-out"):
        assert (await server.api(line, headers=headers))[0] == 403
    assert recognizer.store.speaker("bo").state == "active"


async def test_a_client_that_never_finishes_its_headers_is_dropped(server, monkeypatch):
    monkeypatch.setattr(listener, "START_SECONDS", 0.2)
    reader, writer = await asyncio.open_connection("127.0.0.1", server.port)
    writer.write(b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n")
    await reader.readuntil(b"ok\n")
    writer.write(b"GET /healthz HTTP/1.1\r\nHo")
    assert await asyncio.wait_for(reader.read(), 30) == b""
    writer.close()


async def test_live_and_recent_calls_and_a_claim_with_a_body(server):
    async with server.connect("/v1/events") as subscriber, server.connect("/v1/twilio") as line:
        await send_all(line, messages(Twilio({"call": "v3:a/b"}), BO)[:-1])
        await until(subscriber, "identity", speaker="bo")
        for body in ({"name": "bo", "wait": 30}, "name=bo&wait=30"):
            assert (await server.api("POST /v1/calls/v3:a%2Fb/claim", body))[1]["decision"] == "accept"
        assert (await server.api("POST /v1/calls/v3:a/b/claim?name=bo", {}))[1]["attempt"] == 1
        assert (await server.api("POST /v1/calls/v3:a%2Fb/claim?name=bo", {"name": "ana"}))[0] == 400
        (live,) = (await server.api("GET /v1/calls?state=live"))[1]["calls"]
        assert (live["speaker"], live["ended_at"]) == ("bo", None)
        await line.close()
        await until(subscriber, "end")
    _, ended = await server.api("GET /v1/calls/v3:a%2Fb")
    assert (ended["reason"], [claim["decision"] for claim in ended["claims"]]) == ("hangup", ["accept"])
    await server.api("DELETE /v1/speakers/bo")
    assert await server.api("GET /v1/calls") == (200, {"calls": []})


async def test_a_token_for_one_call_reads_that_call_alone(start_server):
    server, other = await start_server(tokens=TOKENS), await start_server(tokens=TOKENS)
    token = (await other.api("POST /v1/calls/mine/token", token="events"))[1]["token"]
    brief = (await other.api("POST /v1/calls/mine/token?seconds=1", token="events"))[1]["token"]
    async with server.connect("/v1/events") as browser, server.connect("/v1/events", brief) as expiring:
        await browser.send(json.dumps({"type": "subscribe", "token": token}))
        for name in ("theirs", "mine"):
            async with server.connect("/v1/twilio", "identify") as line:
                await send_all(line, messages(Twilio({"call": name}), BO[:8000]))
                await read_all(line)
        assert {event["call"] for event in await until(browser, "end")} == {"mine"}
        assert (await read_all(expiring))[-1]["code"] == "unauthorized"
    assert [one["call"] for one in (await server.api("GET /v1/calls", token=token))[1]["calls"]] == ["mine"]
    for line in ("GET /v1/calls/theirs", "POST /v1/calls/theirs/token", "POST /v1/calls/mine/token"):
        assert (await server.api(line, token=token))[0] == 403
    with pytest.raises(InvalidStatus, match="403"):
        await server.connect("/v1/events?call=theirs", token)
    assert (await server.api("GET /v1/calls/mine", token=brief))[0] == 401


async def test_a_person_erased_in_mid_call_leaves_no_record_of_it(server):
    async with server.connect("/v1/events") as subscriber:
        async with server.connect("/v1/twilio") as line:
            await send_all(line, messages(Twilio(), BO)[:-1])
            await until(subscriber, "identity", speaker="bo")
            await server.api("DELETE /v1/speakers/bo")
        await until(subscriber, "end")
    assert await server.api("GET /v1/calls") == (200, {"calls": []})


async def test_a_stuck_engine_is_unhealthy(server, monkeypatch):
    release = threading.Event()
    monkeypatch.setattr(engine, "_STUCK_SECONDS", 0.1)
    monkeypatch.setattr(server.running.services.recognizer.pipeline, "begin", lambda *_: release.wait(60))
    async with server.connect("/v1/twilio") as line:
        await send_all(line, messages(Twilio(), BO[:8000]))
        await eventually(lambda: server.running.services.engine.is_stuck)
        answer = await server.request("/healthz")
        release.set()
    assert answer == (503, "stuck\n")
