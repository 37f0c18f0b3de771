"""`streamid serve --workers`, on a store in a file."""

import asyncio
import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import AsyncExitStack

import pytest

from clients.replay.carriers import Twilio
from streamid import StreamIdError, load_config
from streamid.server.cluster import supervisor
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
from tests.support import STREAMID

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="workers need Linux")
BO = talk("bo")[: 8 * 8000]


async def test_workers_are_one_server_through_a_crash_and_a_drain(store, tmp_path):
    (config := tmp_path / "a.toml").write_text("[server]\naudiosocket.port = 0\ncalls.max_failed_claims = 1")
    async with AsyncExitStack() as stack:
        server = await stack.enter_async_context(
            serving("--workers", 2, "--store", store, "--config", config)
        )

        async def both_in_reach():
            return await metric(server, "streamid_peers") == [1, 1]

        async def call_each_worker(subscriber):
            lines = {}
            while len(await metric(server, "streamid_streams", above=0)) < 2:
                lines[name := f"call{len(lines)}"] = line = await stack.enter_async_context(
                    server.connect("/v1/twilio")
                )
                await send_all(line, messages(Twilio({"call": name}), BO)[:-1])
                await until(subscriber, "identity", call=name, speaker="bo")
            return lines

        await eventually(both_in_reach)
        assert verdicts(await call(server, Twilio({"claim": "ana"}), BO)) == ["reject"]
        os.kill(server.children()[0], signal.SIGKILL)
        assert "replaced" in await server.log_line("worker stopped")
        await eventually(both_in_reach)

        subscriber = await stack.enter_async_context(server.connect("/v1/events"))
        lines = await call_each_worker(subscriber)
        assert sum(await metric(server, "streamid_streams")) == len(lines)
        for name in lines:
            for claim, expected in (("bo", "accept"), ("ana", "locked")):
                _, answer = await server.request(
                    f"/v1/calls/{name}/claim?name={claim}&wait=30", method="POST"
                )
                assert json.loads(answer)["decision"] == expected

        for pid in (server.running.pid, *server.children()):  # as a service manager may
            os.kill(pid, signal.SIGTERM)
        for _ in range(2):
            await server.log_line("draining")
        for name, line in lines.items():
            await line.close()
            assert (await until(subscriber, "end", call=name))[-1]["reason"] == "hangup"
        await read_all(subscriber)
        assert (subscriber.close_code, await asyncio.to_thread(server.running.wait, 60)) == (1001, 0)


# Each worker notes its id. SIGUSR1 holds its event loop up for a second, and SIGUSR2 for good.
STALLS = """
import os, pathlib, signal, time
pathlib.Path(__file__).with_name("pid").write_text(str(os.getpid()))
signal.signal(signal.SIGUSR1, lambda *_: time.sleep(1))
signal.signal(signal.SIGUSR2, lambda *_: time.sleep(3600))
"""
SLOW_START = """
from streamid.service.recognizer import Recognizer
load = Recognizer.__init__
Recognizer.__init__ = lambda *arguments: time.sleep(25) or load(*arguments)
"""


@pytest.fixture
def supervise(store, tmp_path, monkeypatch):
    monkeypatch.setattr(supervisor, "_HUNG_SECONDS", 3)
    monkeypatch.setattr(supervisor, "_RESTART_SECONDS", 0)
    monkeypatch.syspath_prepend(tmp_path)

    def start(preamble=""):
        (tmp_path / "sitecustomize.py").write_text(STALLS + preamble)
        return supervisor.supervising(supervisor.Plan(str(store), load_config(), "127.0.0.1", 0), 1, None)

    return start


@pytest.mark.parametrize(
    "hang", ["SIGUSR2", pytest.param("SIGSTOP", marks=pytest.mark.long)], ids=["stuck loop", "frozen"]
)
async def test_a_hung_worker_is_replaced_but_not_a_busy_one(supervise, tmp_path, caplog, hang):
    async with supervise() as running:
        first = (pid := tmp_path / "pid").read_text()
        os.kill(int(first), signal.SIGUSR1)
        assert (await Address(running.port).request("/healthz"))[0] == 200
        os.kill(int(first), signal.Signals[hang])
        await eventually(lambda: pid.read_text() not in ("", first))
        assert [entry.fields["cause"] for entry in caplog.records] == ["a worker hung for 3 s"]
        with pytest.raises(ProcessLookupError):
            os.kill(int(first), 0)


@pytest.mark.long
async def test_neither_a_slow_start_nor_a_pause_of_the_machine_is_a_hang(supervise, tmp_path, monkeypatch):
    monkeypatch.setattr(supervisor, "_HUNG_STARTING_SECONDS", 20)
    async with supervise(SLOW_START) as running:
        os.kill(pid := int((tmp_path / "pid").read_text()), signal.SIGSTOP)
        await asyncio.sleep(0.1)
        time.sleep(4)  # the supervisor stands still too
        await asyncio.sleep(0.1)
        os.kill(pid, signal.SIGCONT)
        assert (await Address(running.port).request("/healthz"))[0] == 200


async def test_a_worker_that_freezes_while_starting_is_noticed(supervise, monkeypatch):
    monkeypatch.setattr(supervisor, "_HUNG_STARTING_SECONDS", 1)
    with pytest.raises(StreamIdError, match="hung"):
        async with supervise("os.kill(os.getpid(), signal.SIGSTOP)"):
            pass


def test_a_port_in_use_is_refused_even_if_it_could_be_shared(cli):
    with socket.create_server(("127.0.0.1", 0), reuse_port=True) as taken:
        assert "already in use" in cli("serve", "--workers", 2, "--port", taken.getsockname()[1]).err


def test_why_the_workers_cannot_start_is_said_once(tmp_path):
    (notes := tmp_path / "notes.txt").write_text("shopping list\n" * 50)
    command = [*STREAMID, "serve", "--workers", "2", "--port", "0", "--store", notes]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stderr) == (2, f"streamid: {notes}: file is not a database\n")


@pytest.mark.long
async def test_workers_do_not_outlive_a_killed_supervisor(store):
    async with (
        serving("--workers", 2, "--store", store) as server,
        server.connect("/v1/events") as subscriber,
    ):
        server.running.kill()
        async with asyncio.timeout(60):
            await read_all(subscriber)
            await asyncio.to_thread(server.running.stderr.read)  # until the last process has closed it
        assert subscriber.close_code == 1001
