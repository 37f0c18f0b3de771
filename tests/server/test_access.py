import asyncio
import json

import pytest
from websockets.datastructures import Headers
from websockets.exceptions import InvalidStatus

from streamid import UsageError
from streamid.server import access, listener
from streamid.server.app import running
from streamid.server.websocket import closing
from tests.server.support import named, read_all, script

ROUTES = ["/", "/healthz", "/metrics", "/v1/stream", "/v1/events", "/v1/twilio", "/v1/jambonz"]
INDIRECT = [
    {"Host": "gateway.example"},
    {"Host": "localhost.example"},
    {"X-Forwarded-For": "192.0.2.1"},
    {"Forwarded": "for=192.0.2.1"},
    {"X-Real-IP": "192.0.2.1"},
    {"Origin": "https://site.example"},
    {"Origin": "http://127.0.0.1:1"},
    {"Origin": "null"},
]


async def test_an_open_server_refuses_proxies_and_foreign_pages_on_every_route(server):
    for route in ROUTES:
        for headers in INDIRECT:
            assert (await server.request(route, headers=headers))[0] == 403, (route, headers)
    events, _ = await server.exchange(script(), origin=f"http://127.0.0.1:{server.port}")
    assert named(events) == {"ana"}


def test_an_open_server_refuses_other_machines():
    with pytest.raises(access.UnauthorizedError):
        access.require_local("192.0.2.1", Headers(Host="localhost"))


async def test_an_open_server_does_not_listen_publicly(recognizer):
    with pytest.raises(UsageError, match="set a token"):
        async with running(recognizer, "0.0.0.0", 0):
            pass


async def test_the_token_comes_in_a_header_or_the_first_message(start_server, monkeypatch):
    monkeypatch.setenv("STREAMID_TOKEN", "right")
    server = await start_server()
    proxied = {"X-Forwarded-For": "192.0.2.1"}
    assert named((await server.exchange(script(), token="right", headers=proxied))[0]) == {"ana"}
    assert named((await server.exchange(script(token="right")))[0]) == {"ana"}
    for start in ({}, {"token": "wrong"}, {"token": "ríght"}, {"mode": "verify", "claim": "nobody"}):
        events, close_code = await server.exchange(script(**start))
        assert ([event["code"] for event in events], close_code) == (["unauthorized"], 1008)
    with pytest.raises(InvalidStatus, match="401"):
        await server.exchange(script(), token="wrong")
    assert (await server.request("/healthz"))[0] == 200


@pytest.mark.parametrize(
    "settings",
    [
        {"public_url": "wss://gw.example.com", "twilio": {"auth_token": "account"}},
        {"vonage": {"signature_secret": "secret"}},
    ],
)
async def test_a_carriers_secret_alone_opens_only_the_health_check(start_server, settings):
    server = await start_server(**settings)
    for route in ("/healthz", "/metrics", "/v1/stream", "/v1/events", "/v1/jambonz"):
        status, _ = await server.request(route, headers={"Host": "gw.example.com"})
        assert status == (200 if route == "/healthz" else 403)


@pytest.mark.parametrize("path", ["/v1/stream", "/v1/events"])
async def test_a_large_message_is_not_read_before_the_token(start_server, path):
    server = await start_server(token="right")
    events, _ = await server.exchange([{"type": "audio", "data": bytes(4 << 20)}], path)
    assert events == []
    assert 'code="unauthorized"' not in (await server.request("/metrics", "right"))[1]


@pytest.mark.parametrize(("token", "last"), [("right", {"time": 100}), ("wrong", {"code": "unauthorized"})])
async def test_large_audio_may_follow_the_token_at_once(start_server, monkeypatch, token, last):
    monkeypatch.setattr(closing, "_CLOSING_SECONDS", 0.5)
    async with (await start_server(token="right")).connect() as socket:
        # One write, so that the audio is there before the token has been checked.
        socket.protocol.send_text(json.dumps({"type": "start", "token": token}).encode())
        socket.protocol.send_binary(bytes(100 * 32_000))
        socket.protocol.send_text(b'{"type": "stop"}')
        socket.transport.write(b"".join(socket.protocol.data_to_send()))
        assert last.items() <= (await read_all(socket))[-1].items()


async def test_the_oldest_connection_without_a_token_makes_way(start_server):
    server = await start_server(token="right", max_unauthenticated=2)
    async with server.connect() as known:
        await known.send('{"type": "start", "token": "right"}')
        await known.recv()
        async with server.connect("/v1/events") as oldest, server.connect() as newer:
            assert named((await server.exchange(script(token="right")))[0]) == {"ana"}
            assert (await read_all(oldest), oldest.close_code, newer.close_code) == ([], 1013, None)
        await known.send('{"type": "stop"}')
        assert (await read_all(known))[-1]["type"] == "end"


async def test_a_connection_that_sends_no_request_is_dropped(server, monkeypatch):
    monkeypatch.setattr(listener, "START_SECONDS", 0.01)
    reader, writer = await asyncio.open_connection("127.0.0.1", server.port)
    assert await asyncio.wait_for(reader.read(), 30) == b""
    writer.close()


async def test_the_page_needs_no_token(start_server):
    status, body = await (await start_server(token="right")).request("/")
    assert (status, "<html" in body) == (200, True)
