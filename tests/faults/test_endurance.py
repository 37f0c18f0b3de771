"""Long streams, many connections and too many calls, against a real server. `-s` shows the figures."""

import asyncio
import json
import os
import sys
from contextlib import suppress

import pytest
from websockets.exceptions import InvalidStatus

from clients.replay.carriers import Twilio
from tests.faults.support import linux_only, run
from tests.server.support import (
    call,
    eventually,
    messages,
    metric,
    send_all,
    serving,
    talk,
    until,
    verdicts,
)
from tests.support import STREAMID, g711, recording

pytestmark = [pytest.mark.long, linux_only]
MOST_GROWTH_MB = 10
MEETING_MB_AN_HOUR = 12  # embeddings for the second pass, and room for more
BO = talk("bo")


async def megabytes(server):
    return round((await metric(server, "process_resident_memory_bytes"))[0] / 1e6, 1)


@pytest.mark.parametrize("kind", ["call", "label"])
async def test_memory_is_flat_over_eight_hours_of_one_stream(store, tmp_path, kind):
    (config := tmp_path / "a.toml").write_text("server.calls.max_seconds = 30_000")
    voices = [BO] * 3 if kind == "call" else [BO, talk("ana"), talk("stranger")]
    seconds = [g711(voice[8000 * n : 8000 * (n + 1)]) for voice in voices for n in range(15)]
    carrier, memory = Twilio({"claim": "bo", "mode": "identify"}), []
    start = {"type": "start", "mode": "label", "encoding": "mulaw", "sample_rate": 8000}
    async with (
        serving("--store", store, "--config", config) as server,
        server.connect("/v1/events") as subscriber,
        server.connect("/v1/twilio" if kind == "call" else "/v1/stream", ping_interval=None) as line,
    ):

        async def speak():
            await send_all(line, carrier.opening() if kind == "call" else [json.dumps(start)])
            for number in range(8 * 3600):
                audio = seconds[number % len(seconds)]
                await line.send(carrier.audio(number + 1, audio) if kind == "call" else audio)
            await send_all(line, carrier.closing() if kind == "call" else ['{"type": "stop"}'])

        speaking = asyncio.create_task(speak())
        while (event := json.loads(await subscriber.recv()))["type"] != "end":
            if event["time"] > 3600 * len(memory) + 1800:
                memory.append(await megabytes(server))
        await speaking
    print(f"\n{kind}: MB each hour: {memory}")
    assert (event["time"], event["reason"]) == (8 * 3600, "hangup" if kind == "call" else "stop")
    allowed = MOST_GROWTH_MB + 7 * MEETING_MB_AN_HOUR * (kind == "label")
    assert len(memory) == 8 and max(memory) - memory[0] < allowed


async def test_memory_and_sockets_are_flat_over_five_thousand_reconnections(store):
    async def reconnect(number):
        path, some = [
            ("/v1/twilio", messages(Twilio({"claim": "bo"}), BO[:4000])),
            ("/v1/twilio", messages(Twilio(), BO[:4000])[:-1]),
            ("/v1/twilio", ["{"]),
            ("/v1/stream", ['{"type": "start"}', bytes(16_000)]),
            ("/v1/stream", ['{"type": "start", "mode": "label"}', bytes(16_000)]),
            (f"/v1/events?call={number}", []),
            ("/absent", []),
        ][number % 7]
        with suppress(InvalidStatus):
            async with server.connect(path) as line:
                await send_all(line, some)
                if number % 2:
                    line.transport.abort()

    async def all_closed():
        return (await metric(server, "process_open_fds"))[0] <= files and not await metric(
            server, "streamid_streams", 0
        )

    async with serving("--store", store) as server:
        await call(server, Twilio(), BO)
        memory, files = [], (await metric(server, "process_open_fds"))[0] + 3
        for first in range(0, 5000, 10):
            await asyncio.gather(*map(reconnect, range(first, first + 10)))
            if first % 1000 == 990:
                await eventually(all_closed)
                memory.append(await megabytes(server))
        async with server.connect("/v1/events") as subscriber, server.connect("/v1/twilio") as line:
            await send_all(line, Twilio({"call": "last"}).opening())
            assert (await until(subscriber, "start"))[0]["call"] == "last"
    print(f"\nMB each 1,000 connections: {memory}")
    assert max(memory) - memory[0] < MOST_GROWTH_MB


async def test_at_twice_its_capacity_a_server_refuses_calls_and_drops_no_audio(store):
    """One core, with the default limits: at most 400 calls."""
    one_core = ["taskset", "-c", min(os.sched_getaffinity(0)), *STREAMID]
    async with serving("--store", store, command=one_core) as server:
        command = [sys.executable, "-m", "clients.replay", recording("bo", "enroll"), "--url", server.url()]
        command += ["--calls", 800, "--seconds", 20, "--ramp", 16, "--quiet"]
        figures = json.loads((await asyncio.to_thread(run, command)).stdout)
        print(f"\n{figures}")
        assert all(fault.startswith("refused with status 503: ") for fault in figures["faults"])
        assert 32 <= figures["named"] == figures["answered"] <= 400 and figures["dropped_seconds"] == 0
        assert verdicts(await call(server, Twilio({"claim": "bo"}), BO)) == ["accept"]
