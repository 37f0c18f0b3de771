"""Real-time streams on `/v1/stream`, served by one core: `python -m benchmarks.websocket`. Linux only."""

import argparse
import asyncio
import json
import os
import tempfile
import time
from pathlib import Path

import numpy as np
import uvloop

from benchmarks.serving import cpu_seconds, server
from benchmarks.voices import RATE, enroll_synthetic, stream_audio
from streamid import Recognizer, connect

RAMP_SECONDS = 2.003


async def delays_of(url, audio, chunk_seconds, after):
    """From when each event's last audio was due to leave until the event came."""
    await asyncio.sleep(after)
    size = 2 * round(RATE * chunk_seconds)
    async with connect(url) as stream, asyncio.TaskGroup() as tasks:
        started = time.monotonic()

        async def speak():
            for end in range(size, len(audio) + 1, size):
                await asyncio.sleep(started + end / (2 * RATE) - time.monotonic())
                await stream.send(audio[end - size : end])
            await stream.finish()

        tasks.create_task(speak())
        return [time.monotonic() - started - event["time"] async for event in stream]


async def load(port, streams, chunk_seconds):
    url, step = f"ws://127.0.0.1:{port}/v1/stream", RAMP_SECONDS / len(streams)
    each = (delays_of(url, audio, chunk_seconds, number * step) for number, audio in enumerate(streams))
    return np.concatenate(await asyncio.gather(*each))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--streams", type=int, default=200)
    parser.add_argument("--seconds", type=int, default=20)
    parser.add_argument("--chunk", type=float, default=0.02, help="seconds of audio a message")
    parser.add_argument("--speakers", type=int, default=100)
    parser.add_argument("--preset", default="default")
    options = parser.parse_args()
    os.environ.pop("STREAMID_TOKEN", None)
    cores = sorted(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as folder:
        with Recognizer(store := Path(folder, "speakers.db"), options.preset) as recognizer:
            enroll_synthetic(recognizer, options.speakers)
        with server(store, options.preset, cores[0], "") as port:
            os.sched_setaffinity(0, cores[-1:])
            before = cpu_seconds(port)
            delays = uvloop.run(load(port, stream_audio(options.streams, options.seconds), options.chunk))
            cost = (cpu_seconds(port) - before) / (options.streams * options.seconds)
    median, p99 = np.rint(1000 * np.quantile(delays, [0.5, 0.99]))
    print(
        json.dumps(
            {
                "server_cpu_ms_a_stream_second": round(1000 * cost, 2),
                "delay_ms": {"median": median, "p99": p99},
            }
        )
    )


if __name__ == "__main__":
    main()
