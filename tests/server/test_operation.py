"""Capacity, draining and the real commands."""

import asyncio
import json
import os
import re
import signal
import subprocess
import sys
from contextlib import AsyncExitStack
from pathlib import Path
from unittest.mock import Mock

import pytest
from websockets.exceptions import InvalidStatus

from clients.replay.carriers import Twilio
from clients.replay.dial import Call, Gateway
from clients.replay.run import Replay
from streamid import load_config
from tests.server.support import call, messages, read_all, send_all, serving, talk, until, verdicts
from tests.support import recording

ROOT = Path(__file__).parents[2]
BO = talk("bo")[: 8 * 8000]


async def test_past_capacity_new_calls_are_refused_and_live_ones_go_on(start_server):
    server = await start_server(calls={"max_calls": 1})
    async with server.connect("/v1/events") as subscriber, server.connect("/v1/twilio") as line:
        await send_all(line, (whole := messages(Twilio({"claim": "bo"}), BO))[:10])
        await until(subscriber, "start")
        with pytest.raises(InvalidStatus, match="503"):
            await server.connect("/v1/vonage")
        await send_all(line, whole[10:])
        assert verdicts(await until(subscriber, "end")) == ["accept"]
    assert verdicts(await call(server, Twilio({"claim": "bo"}), BO)) == ["accept"]


async def test_a_busy_server_that_lags_refuses_calls(start_server):
    server = await start_server(calls={"max_lag_seconds": 100})
    async with AsyncExitStack() as lines:
        for _ in range(40):
            await lines.enter_async_context(server.connect("/v1/twilio"))
        server.running.services.admission.lag = 1e30
        with pytest.raises(InvalidStatus, match="503"):
            await server.connect("/v1/twilio")


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGTERM")
async def test_stopping_in_mid_meeting_writes_only_log_lines(store):
    async with serving("--store", store) as server, server.connect() as socket:
        await socket.send(json.dumps({"type": "start", "mode": "label", "sample_rate": 48_000}))
        await socket.recv()
        server.running.send_signal(signal.SIGINT)
        lines = (await asyncio.to_thread(server.running.stderr.read)).splitlines()
    assert [json.loads(line)["message"] for line in lines] == ["stream started", "stream ended"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGTERM")
async def test_sigterm_drains_and_the_log_holds_no_secret(store):
    async with serving("--store", store, STREAMID_TOKEN="sesame") as server:
        child = server.running
        await server.request("/v1/telnyx?token=sesame-wrong")
        await server.request("/v1/telnyx?token=sesame")
        await server.exchange([{"type": "start", "mode": "verify", "claim": "Private Name"}], token="sesame")
        async with (
            server.connect("/v1/events", "sesame") as subscriber,
            server.connect("/v1/twilio", "sesame") as line,
            server.connect("/v1/twilio", "sesame") as straggler,
        ):
            whole = messages(Twilio({"claim": "bo"}), BO)
            for socket in (line, straggler):
                await send_all(socket, Twilio({"claim": "bo"}).opening())
                await until(subscriber, "start")
            child.send_signal(signal.SIGTERM)
            async with asyncio.timeout(60):
                while (await server.request("/healthz"))[0] != 503:
                    await asyncio.sleep(0.01)
            with pytest.raises(InvalidStatus, match="503"):
                await server.connect("/v1/twilio", "sesame")
            await send_all(line, whole[2:])
            assert verdicts(await until(subscriber, "end")) == ["accept"]
            child.send_signal(signal.SIGTERM)
            assert (await until(subscriber, "end"))[-1]["reason"] == "shutting_down"
            await read_all(subscriber)
            assert (straggler.close_code, subscriber.close_code) == (1001, 1001)
        log = (await asyncio.to_thread(child.communicate, timeout=60))[1]
    assert child.returncode == 0
    assert {"refused", "stream started", "draining", "stream ended"} <= {
        json.loads(line)["message"] for line in log.splitlines()
    }
    assert not re.search(r"sesame|Private|\bbo\b|llr", log)


async def replay(server, *words, **environment):
    command = [sys.executable, "-m", "clients.replay", "--url", server.url(), *map(str, words)]
    done = await asyncio.to_thread(
        subprocess.run, command, cwd=ROOT, env=os.environ | environment, capture_output=True, timeout=120
    )
    return done.returncode, [json.loads(line) for line in done.stdout.splitlines()]


async def test_the_replayer_places_signed_calls_and_reports(start_server):
    public = "wss://gw.example.com"
    server = await start_server(token="t", public_url=public, twilio={"auth_token": "account"})
    words = [recording("bo", "enroll"), "--public-url", public, "--calls", 3]
    status, (*events, figures) = await replay(
        server,
        *words,
        "--claim",
        "bo",
        "--fast",
        "--seconds",
        8,
        STREAMID_TOKEN="t",
        CARRIER_SECRET="account",
    )
    assert (status, verdicts(events)) == (0, ["accept"] * 3)
    assert (figures["audio_seconds"], figures["dropped_seconds"]) == (24, 0)
    status, (figures,) = await replay(server, *words, STREAMID_TOKEN="t", CARRIER_SECRET="wrong")
    assert (status, figures["answered"], list(figures["faults"].values())) == (1, 0, [3])


async def test_the_replayer_says_which_token_it_lacks(start_server):
    tokens = [{"name": "ivr", "secret": "t", "scopes": ["verify"]}]
    server = await start_server(tokens=tokens, public_url="wss://h", twilio={"auth_token": "account"})
    gateway = Gateway(server.url(), secret="account", public_url="wss://h")
    await (run := Replay([Call(Twilio(), [bytes(160)])])).run(gateway)
    assert "STREAMID_EVENTS_TOKEN" in str(run.figures()["faults"])
    with pytest.raises(ConnectionError, match=r"lacks the scope `events`.*STREAMID_EVENTS_TOKEN"):
        await run.run(gateway, events_token="t")


async def test_the_replayer_waits_for_a_gateway_that_is_starting(server, monkeypatch):
    attempts = [ConnectionRefusedError(), server.connect("/v1/events")]
    monkeypatch.setattr("clients.replay.run.connect", Mock(side_effect=attempts))
    await (run := Replay([Call(Twilio(), [bytes(160)])])).run(Gateway(server.url()))
    assert run.figures()["faults"] == {}


async def test_the_replayer_plays_audiosocket_in_real_time(start_server):
    server = await start_server(audiosocket={"port": 0})
    words = [
        "--carrier",
        "audiosocket",
        "--audiosocket-port",
        server.running.audiosocket_port,
        "--seconds",
        1,
    ]
    status, (*events, figures) = await replay(server, recording("bo", "turn1"), *words)
    assert (status, events[-1]["time"], figures["dropped_seconds"]) == (0, 1, 0)
    assert figures["delay_ms"]["median"] >= 0


@pytest.mark.parametrize(
    "path", sorted((ROOT / "configs/examples").glob("gateway*.toml")), ids=lambda p: p.name
)
def test_the_example_configurations_load(path, monkeypatch):
    for name in re.findall(r'env = "(\w+)"', path.read_text()):
        monkeypatch.setenv(name, name.lower())
    assert load_config(path).server.all_tokens
