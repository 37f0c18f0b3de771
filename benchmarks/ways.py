"""One piece of work through each interface, as a row of a table."""

import asyncio
import os
import statistics
import subprocess
import sys
import time
import urllib.request
from urllib.parse import urlencode

from benchmarks.serving import fetch
from streamid import AudioFormat, connect

HEADING = "| Seconds for | Library | Command | Socket | HTTP | Command's MB |\n" + "|---" * 6 + "|"

_MOST_RUNS, _ENOUGH_SECONDS = 5, 0.3
# A small program starts the command, since a child's peak memory begins at its parent's.
_MEASURE = (
    "import resource as r, subprocess as s, sys; done = s.run(sys.argv[1:], capture_output=True);"
    "done.returncode in (0, 1) and b'Traceback' not in done.stderr or sys.exit(done.stderr.decode());"
    "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss >> 10)"
)


def row(title, *, once=False, **ways):
    """The median of each way. Quick ones are repeated, unless the work can be done only `once`."""
    cells = dict.fromkeys(("library", "command", "socket", "http", "megabytes"), "")
    for name, work in ways.items():
        times = []
        while len(times) < (1 if once else _MOST_RUNS) and sum(times) < _ENOUGH_SECONDS:
            began = time.perf_counter()
            result = work()
            times.append(time.perf_counter() - began)
        cells[name] = f"{statistics.median(times):.3f}"
        if name == "command":
            cells["megabytes"] = str(result)
    print("|", " | ".join([title, *cells.values()]), "|", flush=True)


class Ways:
    """Each method gives work for a `row`. The server's token is in the environment."""

    def __init__(self, store, port, model):
        self.store, self.model, self.token = store, model, os.environ["STREAMID_TOKEN"]
        self.address = f"127.0.0.1:{port}"

    def command(self, *words, store=None, **environment):
        line = [sys.executable, "-m", "streamid", *words, "--store", store or self.store]
        line += ["--model", self.model] if self.model else []
        measured = [sys.executable, "-S", "-c", _MEASURE, *map(str, line)]
        return lambda: int(subprocess.check_output(measured, env=os.environ | environment))

    def http(self, line, body=None, **query):
        method, path = line.split()
        request = urllib.request.Request(
            f"http://{self.address}/v1/{path}?{urlencode(query, doseq=True)}", body, method=method,
            headers={"Authorization": f"Bearer {self.token}", "Content-Type": "application/json"},
        )  # fmt: skip

        def work():
            with fetch(request) as response:
                return response.read()

        return work

    def socket(self, recordings, mode, audio_format=None, commands=(), **start):
        """`commands` follow once nearly all of the audio has been heard."""
        audio_format = audio_format or AudioFormat()

        async def speak(stream, audio, heard):
            await stream.send(audio)
            for kind, fields in commands:
                await heard.wait()
                await stream.command(kind, **fields)
            await stream.finish()

        async def send(audio):
            url, heard = f"ws://{self.address}/v1/stream", asyncio.Event()
            async with (
                connect(url, mode, audio_format, token=self.token, **start) as stream,
                asyncio.TaskGroup() as tasks,
            ):
                tasks.create_task(speak(stream, audio, heard))
                async for event in stream:
                    assert event["type"] != "refused", event
                    if event["time"] > len(audio) / audio_format.bytes_per_second - 2:
                        heard.set()

        async def send_each():
            for audio in recordings:
                await send(audio)

        return lambda: asyncio.run(send_each())
