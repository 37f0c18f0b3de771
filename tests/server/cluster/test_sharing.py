"""Servers of one PostgreSQL store, in this process."""

import asyncio
import json
import secrets

import pytest

from clients.replay.carriers import Twilio
from streamid.errors import LockedError
from streamid.service import peers
from tests.server.support import (
    call,
    eventually,
    messages,
    metric,
    of_type,
    script,
    send_all,
    talk,
    until,
    verdicts,
)

BO = talk("bo")[: 8 * 8000]
STRANGER = talk("stranger")[: 12 * 8000]


def hub(server):
    return server.running.services.sinks.hub


async def watched_from_elsewhere(server):
    await eventually(lambda: hub(server)._watchers)


async def test_a_subscriber_gets_the_same_events_on_any_server(start_peer):
    one, other = await start_peer(), await start_peer()
    async with other.connect("/v1/events") as far:
        await watched_from_elsewhere(one)
        near = await call(one, Twilio(), BO)
        assert await until(far, "end") == near
    assert len(of_type(near, "identity")) > 20
    await eventually(lambda: not hub(one)._watchers)


async def test_a_new_server_gives_a_new_subscriber_the_latest_state(start_peer):
    one = await start_peer()
    async with one.connect("/v1/events") as near, one.connect("/v1/twilio") as line:
        whole = messages(Twilio({"call": "c"}), BO)
        await send_all(line, whole[:302])
        start, *_, identity = await until(near, "identity", time=6.0)
        other = await start_peer()
        async with other.connect("/v1/events?call=c") as far:
            assert await until(far, "identity") == [start, identity]
        await eventually(lambda: not hub(one)._watchers)
        await send_all(line, whole[302:-1])
        latest = (await until(near, "identity", time=7.92))[-1]
        async with other.connect("/v1/events?call=c") as far:
            assert (await until(far, "identity", time=7.92))[-1] == latest


async def test_rolling_events_are_sent_only_when_wanted_and_then_in_bulk(start_peer, postgres, shared_store):
    one, other = await start_peer(), await start_peer()
    events = [
        {"type": "identity", "time": n, "stream": f"s{n % 500}", "scores": {"bo": n / 7}} for n in range(5000)
    ]
    large = {"type": "end", "time": 0, "stream": "s0", "result": secrets.token_hex(50_000)}
    with postgres.connect(shared_store) as eavesdropper:
        (channel,) = eavesdropper.execute("SELECT 'streamid_1_' || md5(current_schema())").fetchone()
        eavesdropper.execute(f"LISTEN {channel}")

        async def bytes_notified():
            return await asyncio.to_thread(
                lambda: [len(n.payload) for n in eavesdropper.notifies(timeout=0.3)]
            )

        for event in events:
            hub(one).publish(event, rolling=True)
        assert sum(await bytes_notified()) < 2000
        async with other.connect("/v1/events") as far:
            await until(far, "identity", time=4999)
            for event in events:
                hub(one).publish(event, rolling=True)
            hub(one).publish(large)
            assert await until(far, "end") == [*events, large]
        assert 10 < len(await bytes_notified()) < 50
    hub(one)._states.clear()


async def test_a_claim_reaches_the_server_that_has_the_call(start_peer):
    one, other = await start_peer(), await start_peer()

    async def claim(query, call="c"):
        return await other.request(f"/v1/calls/{call}/claim?{query}", method="POST")

    async with other.connect("/v1/events") as far, one.connect("/v1/twilio") as line:
        await send_all(line, messages(Twilio({"call": "c"}), BO)[:-1])
        stream = (await until(far, "start"))[0]["stream"]
        status, answer = await claim("name=bo&wait=30")
        assert (status, json.loads(answer)["decision"]) == (200, "accept")
        status, answer = await claim("name=%20")
        assert (status, json.loads(answer)["message"]) == (400, "a name must have 1 to 200 characters")
        assert (await claim("name=bo", "absent"))[0] == 404
        async with other.connect("/v1/twilio") as twin:
            await send_all(twin, Twilio({"call": "c"}).opening())
            await until(far, "start")
            assert (await claim("name=bo"))[0] == 409
            assert (await claim("name=bo", stream))[0] == 200


async def last_call_ended(server):
    """Until word of that has come, a new subscriber would be told of it too."""
    await eventually(lambda: not any(server.running.services.sinks.hub.calls.records(live=True)))


async def test_failed_and_open_claims_count_on_every_server_even_a_new_one(start_peer):
    limits = {"max_failed_claims": 2}
    one, other = await start_peer(calls=limits), await start_peer(calls=limits)
    ana = one.running.services.recognizer.roster.by_name["ana"].id
    at_once = [server.running.services.lockout.begin(ana) for server in (one, other) * 10]
    outcomes = await asyncio.gather(*at_once, return_exceptions=True)
    assert sum(not isinstance(outcome, LockedError) for outcome in outcomes) == 8
    for server in (one, other):
        await last_call_ended(server)
        assert verdicts(await call(server, Twilio({"claim": "bo"}), STRANGER)) == ["reject"]
    for server in (await start_peer(calls=limits), one, other):
        for name in ("bo", "ana"):
            await last_call_ended(server)
            assert verdicts(await call(server, Twilio({"claim": name}), BO[:8000])) == ["locked"]


async def test_a_frame_that_is_lost_is_made_good(start_peer, monkeypatch):
    one, other = await start_peer(), await start_peer()
    async with other.connect("/v1/events") as far, one.connect("/v1/events") as near:
        async with one.connect("/v1/twilio") as line:
            with monkeypatch.context() as patch:
                patch.setattr(one.running.services.peers._link, "send", lambda frame: None)
                await send_all(line, Twilio().opening())
                start = await until(near, "start")
            assert await until(far, "start") == start
        assert (await until(far, "end"))[-1]["reason"] == "hangup"


async def test_a_foreign_notification_disturbs_nothing(start_peer, postgres, shared_store):
    one, other = await start_peer(), await start_peer()
    with postgres.connect(shared_store) as connection:
        for payload in ("", "a 1 1 AAAA", "a 1 1 kcQBAA==", "a 1 1 kQE=", "a 1 2 AAAA", "a 1 1 é"):
            connection.execute("SELECT pg_notify('streamid_1_' || md5(current_schema()), %s)", [payload])
    async with other.connect("/v1/events") as far:
        await call(one, Twilio({"claim": "bo"}), BO)
        assert verdicts(await until(far, "end")) == ["accept"]


@pytest.mark.parametrize("outage", ["down", "frozen"])
async def test_calls_go_on_during_an_outage_and_all_is_shared_after_it(
    start_peer, postgres, monkeypatch, outage
):
    monkeypatch.setattr(peers, "_BEAT_SECONDS", 0.3)
    limits = {"max_failed_claims": 1}
    one, other = await start_peer(calls=limits), await start_peer(calls=limits)
    whole = messages(Twilio({"claim": "bo", "call": "c"}), BO)
    async with (
        other.connect("/v1/events?call=c") as far,
        one.connect("/v1/events?call=c") as near,
        one.connect("/v1/twilio") as line,
    ):
        await send_all(line, whole[:2])
        await until(far, "start")
        with getattr(postgres, outage)():
            assert (await until(far, "end"))[-1]["reason"] == "unreachable"
            await eventually(lambda: other.running.services.engine.store_is_away)
            assert await metric(other, "streamid_store_up") == [0]
            assert (await other.request("/v1/calls/c/claim?name=bo", method="POST"))[0] == 503
            assert (await other.request("/healthz"))[0] == 200
            await send_all(line, whole[2:-1])
            await until(near, "verification", decision="accept")
            assert verdicts(await call(other, Twilio({"claim": "bo"}), STRANGER)) == ["reject"]
            assert verdicts(await call(other, Twilio({"claim": "bo"}), BO[:8000])) == ["locked"]
            if outage == "down":
                events, _ = await other.exchange(script("stranger", "enroll", mode="enroll", name="cy"))
                assert (events[-1]["code"], of_type(events, "enrollment")) == ("store", [])
        assert [e["type"] for e in await until(far, "verification", decision="accept")] == [
            "start",
            "verification",
        ]
        assert (await other.request("/v1/calls/c/claim?name=bo", method="POST"))[0] == 200
    await eventually(lambda: one.running.services.recognizer.store.speaker("bo").locked)
    await eventually(lambda: not other.running.services.engine.store_is_away)
    events, _ = await other.exchange(script("stranger", "enroll", mode="enroll", name="cy"))
    assert of_type(events, "enrollment")
