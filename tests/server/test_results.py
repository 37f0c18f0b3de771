"""The event feed, the audit log and the metrics."""

import asyncio
import json
import stat

import pytest
from prometheus_client.parser import text_string_to_metric_families

from clients.replay.carriers import Twilio
from streamid import ConfigError
from streamid.service.events import hub
from tests.server.support import call, messages, read_all, script, send_all, talk, until

BO = talk("bo")[: 8 * 8000]


async def test_a_new_subscriber_first_gets_each_live_streams_state(server):
    await call(server, Twilio(), BO)
    carrier = Twilio({"claim": "bo"})
    async with server.connect("/v1/events") as first, server.connect("/v1/twilio") as line:
        await send_all(line, messages(carrier, BO)[:-1])
        earlier = await until(first, "verification", decision="accept")
        async with server.connect("/v1/events") as late:
            assert await until(late, "verification") == [earlier[0], earlier[-1]]


async def test_native_streams_are_in_the_feed(server):
    async with server.connect("/v1/events") as subscriber:
        events, _ = await server.exchange(script())
        fed = await until(subscriber, "end")
    assert fed[1:-1] == [event | {"stream": events[0]["stream"]} for event in events[1:-1]]


async def test_a_subscriber_that_stops_reading_is_closed_and_told_why(server, monkeypatch):
    monkeypatch.setattr(hub, "_MOST_UNREAD", 3)
    async with server.connect("/v1/events") as subscriber, asyncio.timeout(30):
        subscriber.transport.pause_reading()
        while 'code="too_slow"' not in (await server.request("/metrics"))[1]:
            server.running.services.sinks.hub.publish({"type": "end", "stream": "s" * 500_000})
        subscriber.transport.resume_reading()
        assert ((await read_all(subscriber))[-1]["code"], subscriber.close_code) == ("too_slow", 1008)


async def test_the_audit_log_is_private_and_holds_decisions_as_text(start_server, tmp_path):
    with pytest.raises(ConfigError, match="audit_log"):
        await start_server(audit_log=tmp_path / "absent" / "audit.jsonl")
    server = await start_server(audit_log=(path := tmp_path / "audit.jsonl"))
    await call(server, Twilio({"claim": (hostile := 'x"\n{}')}), BO)
    await server.exchange(script("bo"))
    async with asyncio.timeout(60):
        while path.read_text().count('"type":"end"') < 2:
            await asyncio.sleep(0.01)
    records = [json.loads(line) for line in path.read_text().splitlines()]
    assert [record["type"] for record in records] == [
        "start",
        "verification",
        "end",
        "start",
        "identity",
        "end",
    ]
    assert (records[1]["claim"], records[4]["speaker"]) == (hostile, "bo")
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


async def test_metrics(server):
    await call(server, Twilio({"claim": "bo"}), BO)
    await server.request("/v1/twilio", headers={"Via": "proxy"})
    families = text_string_to_metric_families((await server.request("/metrics"))[1])
    values = {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}
    assert values["streamid_streams", "twilio"] == 0
    assert values["streamid_decisions_total", "accept", "verification"] == 1
    assert values["streamid_refusals_total", "unauthorized"] == 1
    assert values["streamid_audio_seconds_total", "twilio"] == 8
    assert ("streamid_lag_seconds_count",) in values
