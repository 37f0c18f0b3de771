"""Delivery, and the outbox that makes it outlast a server."""

import asyncio
import base64
import json
import random
import signal
import sqlite3
import sys
import time
from contextlib import asynccontextmanager, closing, suppress
from email.utils import formatdate

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from standardwebhooks import Webhook
from websockets.exceptions import WebSocketException

from clients.replay.carriers import Twilio
from streamid import Recognizer, Store, load_config
from streamid.server.app import running
from streamid.service.events import outbox, webhook
from tests.server.support import (
    Address,
    call,
    eventually,
    messages,
    metric,
    read_all,
    send_all,
    serving,
    talk,
    until,
    verdicts,
)

BO = talk("bo")[: 8 * 8000]
KEY = base64.b64encode(b"a secret for the webhook").decode()
SECRET = f"whsec_{KEY}"


class Application:
    """`answer` gives each delivery's response, or None to take it."""

    def __init__(self, secret):
        self._verifier, self.answer = Webhook(secret), lambda: None
        self.tries, self.taken = [], {}

    async def receive(self, request):
        event = self._verifier.verify(await request.read(), dict(request.headers))
        self.tries.append((time.monotonic(), event))
        if (response := self.answer()) is not None:
            return response
        self.taken.setdefault(request.headers["webhook-id"], event)
        return web.Response(status=204)

    def types(self):
        return [event["type"] for event in self.taken.values()]

    def fail(self, status=503, **headers):
        self.answer = lambda: web.Response(status=status, headers=headers)

    def recover(self):
        self.answer = lambda: None


@asynccontextmanager
async def receiving(secret=SECRET):
    async with RawTestServer((application := Application(secret)).receive) as server:
        application.settings = {
            "url": str(server.make_url("/")),
            "secret": SECRET,
            "retry_seconds": [0.05] * 9999,
        }
        yield application


@pytest.fixture
async def application(monkeypatch):
    monkeypatch.setattr(outbox, "_BEAT_SECONDS", 0.1)
    monkeypatch.setattr(webhook, "_CLOSING_SECONDS", 0.1)
    async with receiving() as one:
        yield one


def waiting(store):
    with closing(sqlite3.connect(store, timeout=60)) as database:
        return database.execute("SELECT count(*) FROM streamid_outbox").fetchone()[0]


async def test_events_are_signed_retried_and_in_order(start_server, application, store):
    application.answer = lambda: web.Response(status=500) if len(application.tries) in (2, 3) else None
    await call(await start_server(webhook=application.settings), Twilio({"claim": "bo"}), BO)
    await eventually(lambda: "end" in application.types() and not waiting(store))
    assert [event["sequence"] for _, event in application.tries] == [1, 2, 2, 2, 3]
    assert application.types() == ["start", "verification", "end"]


@pytest.mark.parametrize("verifying", [KEY, KEY.encode()], ids=["as base64", "as its own bytes"])
async def test_a_secret_without_the_prefix_works_with_the_reference_library(start_server, verifying):
    async with receiving(verifying) as application:
        await call(await start_server(webhook=application.settings | {"secret": KEY}), Twilio(), BO[:8000])
        await eventually(lambda: "end" in application.types())


async def test_a_receiver_that_hangs_holds_up_no_call(start_server):
    released = asyncio.Event()

    async def hang(_):
        await released.wait()
        return web.Response()

    async with RawTestServer(hang) as application:
        settings = {
            "url": str(application.make_url("/")),
            "secret": "s",
            "timeout_seconds": 999,
            "max_pending": 2,
        }
        server = await start_server(webhook=settings)
        for _ in range(2):
            assert verdicts(await call(server, Twilio({"claim": "bo"}), BO)) == ["accept"]
        assert await metric(server, "streamid_webhooks_pending") == [3], "a call is kept whole, or not at all"
        assert await metric(server, "streamid_webhooks_total") == [3]
        released.set()


@pytest.mark.parametrize("as_date", [False, True])
async def test_retry_after_is_honoured_and_uses_up_no_try(start_server, application, as_date):
    def later():
        wait = formatdate(time.time() + 2.5, usegmt=True) if as_date else "1"
        return (
            web.Response(status=429, headers={"Retry-After": wait}) if len(application.tries) == 1 else None
        )

    application.answer = later
    await call(await start_server(webhook=application.settings | {"retry_seconds": []}), Twilio(), BO[:800])
    await eventually(lambda: application.types() == ["start", "end"])
    assert application.tries[1][0] - application.tries[0][0] >= 1


@pytest.mark.parametrize("status", [503, 410])
async def test_events_outlast_a_restart(start_server, application, store, status):
    application.fail(status)
    with Recognizer(store, load_config(server={"webhook": application.settings})) as recognizer:
        async with running(recognizer, "127.0.0.1", 0) as first:
            await call(Address(first.port), Twilio({"claim": "bo"}), BO)
            assert await metric(Address(first.port), "streamid_webhooks_pending") == [3]
    assert (len(application.tries) == 1) == (status == 410)
    application.recover()
    await start_server(webhook=application.settings)
    await eventually(lambda: application.types() == ["start", "verification", "end"])


async def test_erasure_reaches_the_events_of_a_stopped_server(start_server, application, store):
    application.fail()
    with Recognizer(store, load_config(server={"webhook": application.settings})) as recognizer:
        recognizer.store.rename("bo", "Bodil")
        async with running(recognizer, "127.0.0.1", 0) as first:
            for parameters in ({}, {"claim": "Bodil"}):
                await call(Address(first.port), Twilio(parameters), BO)
            await call(Address(first.port), Twilio({"enroll": "Bodil"}), talk("ana"))
        recognizer.store.rename("Bodil", "Bodil Ek")
        assert b"'Bodil'" in store.read_bytes()
        recognizer.store.remove("Bodil Ek")
    assert b"Bodil" not in store.read_bytes()
    application.recover()
    await start_server(webhook=application.settings)
    await eventually(lambda: application.types().count("end") == 3)
    events = {event["type"]: event for event in application.taken.values()}
    assert (events["verification"]["claim"], events["verification"]["decision"]) == (None, "accept")
    assert (events["identity"]["speaker"], list(events["identity"]["scores"])) == (None, ["ana"])


@pytest.mark.parametrize("erase", [Store.remove, Store.opt_out])
async def test_erasure_reaches_a_running_servers_events(start_server, application, store, erase):
    application.fail()
    server = await start_server(webhook=application.settings)
    async with server.connect("/v1/events") as subscriber, server.connect("/v1/twilio") as line:
        *audio, hang_up = messages(Twilio(), BO)
        await send_all(line, audio)
        await until(subscriber, "identity", speaker="bo")
        with Store(store) as other_program:
            erase(other_program, "bo")
        await eventually(lambda: "bo" not in server.running.services.recognizer.gallery.names)
        await send_all(line, [hang_up])
        await until(subscriber, "end")
    tried = len(application.tries)
    await eventually(lambda: len(application.tries) > tried + 10)
    application.recover()
    await eventually(lambda: "end" in application.types())
    assert "identity" in application.types() and '"bo"' not in json.dumps(application.taken)


def as_file(settings, tmp_path, more=""):
    lines = [f"{key} = {json.dumps(value)}" for key, value in settings.items()]
    (path := tmp_path / "gateway.toml").write_text("\n".join([more, "[server.webhook]", *lines]))
    return path


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGSTOP")
async def test_a_live_server_takes_over_from_a_killed_one_and_ends_its_calls(
    start_server, application, store, tmp_path
):
    application.fail()
    async with (
        serving("--store", store, "--config", as_file(application.settings, tmp_path)) as doomed,
        doomed.connect("/v1/events") as subscriber,
        doomed.connect("/v1/twilio") as line,
    ):
        await send_all(line, messages(Twilio({"claim": "bo"}), BO)[:-1])
        await until(subscriber, "verification", decision="accept")
        doomed.running.send_signal(signal.SIGKILL)
    application.recover()
    await start_server(webhook=application.settings)
    await eventually(lambda: application.types() == ["start", "verification", "end"])
    *_, end = application.taken.values()
    assert (end["reason"], end["sequence"]) == ("unreachable", 2**31 - 1)


@pytest.mark.long
@pytest.mark.parametrize("servers", [1, 2])
async def test_random_kills_under_load_lose_no_decision_and_no_lock(request, store, tmp_path, servers):
    chance, seen, location = random.Random(servers), [], store
    if servers == 2:
        with (
            Store(store) as source,
            Store(location := request.getfixturevalue("postgres").new_store()) as shared,
        ):
            shared.merge(map(source.person, ("ana", "bo")), replace=False)

    async def keep_calling(server):
        with suppress(OSError, WebSocketException):
            while True:
                async with server.connect("/v1/twilio") as line:
                    await send_all(line, messages(Twilio({"claim": chance.choice(["ana", "bo"])}), BO))
                    await read_all(line)

    async def live_and_die(config):
        for _ in range(6):
            async with (
                serving("--store", location, "--config", config) as server,
                server.connect("/v1/events") as feed,
            ):
                asyncio.get_running_loop().call_later(chance.uniform(0.5, 3), server.kill)
                events, *_ = await asyncio.gather(read_all(feed), *(keep_calling(server) for _ in range(8)))
                seen.extend(e for e in events if e["type"] == "start" or e.get("final") or "summary" in e)

    def key(event):
        return event["stream"], event["type"], event.get("decision"), event.get("reason")

    async with receiving() as application:
        application.answer = lambda: web.Response(status=503) if chance.random() < 0.6 else None
        config = as_file(application.settings, tmp_path, "server.calls.max_failed_claims = 10000")
        await asyncio.gather(*(live_and_die(config) for _ in range(servers)))
        async with serving("--store", location, "--config", config):
            await eventually(lambda: set(map(key, seen)) <= set(map(key, application.taken.values())))
    by_stream = {}
    for event in application.taken.values():
        assert event["sequence"] >= by_stream.get(event["stream"], 0)
        by_stream[event["stream"]] = event["sequence"]
    rejects = {event["stream"] for event in seen if event.get("decision") == "reject"}
    with Store(location, load_config(server={"calls": {"max_failed_claims": len(rejects)}})) as after:
        assert len(rejects) > 20 and after.speaker("ana").locked
    print(f"{len(set(map(key, seen)))} decisions seen and delivered, {len(rejects)} failures kept")
