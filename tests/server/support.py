"""Talking to a test server over real sockets."""

import asyncio
import inspect
import json
import os
import re
import signal
import ssl
import subprocess
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from http.client import HTTPConnection, HTTPSConnection
from pathlib import Path

import msgpack
import numpy as np
from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed

from tests.support import STREAMID, g711, pcm, pieces, process, speech


@dataclass
class Address:
    port: int
    running: object = None
    trust: ssl.SSLContext | None = None

    def url(self, path=""):
        return f"{'wss' if self.trust else 'ws'}://127.0.0.1:{self.port}{path}"

    def connect(self, path="/v1/stream", token=None, headers=None, **options):
        return connect(
            self.url(path),
            additional_headers=bearer(token) | (headers or {}),
            proxy=None,
            max_queue=None,
            ssl=self.trust,
            **options,
        )

    async def request(self, path, token=None, headers=None, method="GET", body=None):
        """The status and the body."""

        def ask():
            kind = partial(HTTPSConnection, context=self.trust) if self.trust else HTTPConnection
            connection = kind("127.0.0.1", self.port, timeout=60)
            try:
                connection.request(method, path, body, headers=bearer(token) | (headers or {}))
                response = connection.getresponse()
                return response.status, response.read().decode()
            finally:
                connection.close()

        return await asyncio.to_thread(ask)

    async def api(self, line, body=None, token=None, headers=None):
        """`line` is a method and a path, and `body` a file or a map. Gives the status and the answer."""
        if isinstance(body, dict):
            body, headers = json.dumps(body), {"Content-Type": "application/json"} | (headers or {})
        method, path = line.split()
        status, text = await self.request(
            path, token, headers, method, body.read_bytes() if isinstance(body, Path) else body
        )
        return status, text and json.loads(text)

    async def exchange(self, some, path="/v1/stream", **options):
        """Send everything without waiting for an answer; give what came back, and the close code."""
        async with asyncio.timeout(60), self.connect(path, **options) as socket:
            reading = asyncio.create_task(read_all(socket))
            with suppress(ConnectionClosed):
                for message in some:
                    await socket.send(msgpack.packb(message) if isinstance(message, dict) else message)
            return await reading, socket.close_code


class Served(Address):
    """`running` is its process."""

    def children(self):
        lists = Path(f"/proc/{self.running.pid}/task").glob("*/children")
        return [int(pid) for listed in lists for pid in listed.read_text().split()]

    def kill(self):
        for pid in self.children():
            os.kill(pid, signal.SIGKILL)
        self.running.kill()

    async def log_line(self, text):
        """The next that holds this text."""
        lines = []
        async with asyncio.timeout(600):
            while text not in (line := await asyncio.to_thread(self.running.stderr.readline)):
                assert line, "".join(lines)
                lines.append(line)
        return line


@asynccontextmanager
async def serving(*options, command=STREAMID, **environment):
    """`streamid serve` in a process of its own."""
    words = [*command, "serve", "--port", 0, *options]
    with process(words, env=os.environ | environment, stderr=subprocess.PIPE, text=True) as child:
        server = Served(0, child)
        server.port = int(re.search(r":(\d+)/", await server.log_line("Ready on"))[1])
        yield server


async def eventually(condition):
    async with asyncio.timeout(60):
        while not (await met if inspect.isawaitable(met := condition()) else met):
            await asyncio.sleep(0.02)


async def metric(server, name, above=-1):
    """Its values, one for each set of labels."""
    found = re.findall(rf"^{name}(?:{{.*}})? (\S+)$", (await server.request("/metrics"))[1], re.M)
    return [value for value in map(float, found) if value > above]


def bearer(token):
    return {"Authorization": f"Bearer {token}"} if token else {}


async def read_all(socket):
    events = []
    with suppress(ConnectionClosed):
        async for message in socket:
            events.append(json.loads(message) if isinstance(message, str) else msgpack.unpackb(message))
    return events


def script(voice="ana", part="turn1", size=3200, **start):
    """A whole native stream."""
    audio = [{"type": "audio", "data": piece} for piece in pieces(pcm(speech(voice, part)), size)]
    return [{"type": "start", **start}, *audio, {"type": "stop"}]


def of_type(events, kind):
    return [event for event in events if event["type"] == kind]


def named(events):
    return {event["speaker"] for event in of_type(events, "identity")} - {None}


def decisions(events):
    """What two runs of the same audio must share; scores are equal only to rounding."""
    keys = ("type", "time", "status", "speaker", "decision", "speech_seconds")
    return [[e.get(key) for key in keys] for e in events if e["type"] in ("identity", "verification")]


def talk(voice):
    """About 20 s on the telephone. bo is the easiest voice to tell apart, so he is the usual caller."""
    return np.concatenate([speech(voice, f"turn{number}", 8000) for number in (1, 2, 3)])


def packets(carrier, samples):
    return pieces(g711(samples), 160) if carrier.codec == "pcm_mulaw" else pieces(pcm(samples), 320)


def messages(carrier, samples):
    """A whole call."""
    audio = [carrier.audio(number, packet) for number, packet in enumerate(packets(carrier, samples), 1)]
    return [*carrier.opening(), *audio, *carrier.closing()]


async def until(socket, kind, **fields):
    """A subscriber's events, up to the first such one."""
    events = []
    async with asyncio.timeout(60):
        while not events or not (fields | {"type": kind}).items() <= events[-1].items():
            events.append(json.loads(await socket.recv()))
    return events


async def send_all(socket, some):
    with suppress(ConnectionClosed):
        for message in some:
            await socket.send(message)


async def events_of(server, path, some, token=None, **options):
    """Send a call's messages and hang up; give its events."""
    async with server.connect("/v1/events", token) as subscriber:
        async with server.connect(path, **options) as line:
            await send_all(line, some)
        assert await read_all(line) == [], "a carrier must be sent nothing"
        return await until(subscriber, "end")


async def call(server, carrier, samples, token=None):
    return await events_of(
        server, carrier.path(), messages(carrier, samples), token, headers=carrier.headers(token, None, "")
    )


def verdicts(events):
    return [event["decision"] for event in of_type(events, "verification") if event["final"]]
