"""Runs several workers on one port, replaces any that dies or hangs, and passes frames between them."""

import asyncio
import dataclasses
import logging
import os
import pickle
import signal
import socket
import sys
from asyncio.subprocess import PIPE, Process
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass

from streamid.config import Config
from streamid.errors import StreamIdError
from streamid.server.cluster.links import SocketLink, Switch
from streamid.server.ports import reserved
from streamid.service.events import logs
from streamid.service.peers import Link, new_server_id

HEARTBEAT = b"\0"
HEARTBEAT_SECONDS = 0.5
_HUNG_SECONDS = 20  # far longer than a turn of an overloaded event loop
_HUNG_STARTING_SECONDS = 120  # imports and loading a model can hold up the thread that beats
_RESTART_SECONDS = 1


@dataclass(frozen=True)
class Plan:
    """What every worker serves."""

    store: str | None
    config: Config
    host: str
    port: int
    server: bytes = dataclasses.field(default_factory=new_server_id)


class Supervisor:
    def __init__(self, plan: Plan, switch: Switch, count: int) -> None:
        self._plan, self._switch = plan, switch
        self.port = plan.port
        self.audiosocket_port = tcp.port if (tcp := plan.config.server.audiosocket) else None
        self._starting: set[Process] = set()
        self._serving: set[Process] = set()
        self._stopping = False
        self._first_starts = [asyncio.get_running_loop().create_future() for _ in range(count)]
        self._keepers = [asyncio.create_task(self._keep(number)) for number in range(count)]

    async def until_ready(self) -> None:
        for start in asyncio.as_completed(self._first_starts):
            if fault := await start:
                raise StreamIdError(fault)

    async def until_stopped(self, signals: asyncio.Queue[int]) -> None:
        self._order(await signals.get())
        drained = asyncio.create_task(asyncio.wait(self._keepers))
        await asyncio.wait([drained, asyncio.create_task(signals.get())], return_when=asyncio.FIRST_COMPLETED)

    async def stop(self) -> None:
        self._order(signal.SIGINT)
        await asyncio.gather(*self._keepers)

    def _order(self, number: int) -> None:
        self._stopping = True
        for worker in self._starting:
            with suppress(ProcessLookupError):
                worker.kill()
        for worker in self._serving:
            if worker.stdin and not worker.stdin.is_closing():
                worker.stdin.write(bytes([number]))

    async def _keep(self, number: int) -> None:
        first = self._first_starts[number]
        while not self._stopping:
            try:
                fault = await self._run(number)
            except OSError as error:
                fault = f"cannot start a worker: {error.strerror}"
            if not first.done():
                first.set_result(fault)
                return
            if not self._stopping:
                logs.record(
                    "a worker stopped, and will be replaced", logging.ERROR, worker=number, cause=fault
                )
                await asyncio.sleep(_RESTART_SECONDS)

    async def _run(self, number: int) -> str:
        """Why the worker ended."""
        own_end, its_end = socket.socketpair()
        async with self._switch.joined(SocketLink(own_end)):
            with its_end:
                # In its own session, so that Ctrl-C reaches it only through this process.
                worker = await asyncio.create_subprocess_exec(
                    sys.executable, "-P", "-m", "streamid.server.worker", str(number), str(its_end.fileno()),
                    stdin=PIPE, stdout=PIPE, pass_fds=[its_end.fileno()], start_new_session=True,
                    env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
                )  # fmt: skip
            assert worker.stdin is not None
            self._starting.add(worker)
            worker.stdin.write(pickle.dumps(self._plan))  # not as arguments, which any user can read
            fault = await self._follow(number, worker)
            status = await worker.wait()
            self._starting.discard(worker)
            self._serving.discard(worker)
            worker.stdin.close()
        return fault or f"a worker ended with status {status}"

    async def _follow(self, number: int, worker: Process) -> str:
        """Reads a worker's output to its end, and kills it if it falls silent. Gives the fault, if known."""
        assert worker.stdin is not None and worker.stdout is not None
        report = b""
        while True:
            patience = _HUNG_STARTING_SECONDS if worker in self._starting else _HUNG_SECONDS
            if (output := await _read_within(worker.stdout, patience)) is None:
                with suppress(ProcessLookupError):
                    worker.kill()
                return f"a worker hung for {patience} s"
            if not output:
                return report.decode(errors="replace").strip()
            report += output.replace(HEARTBEAT, b"")
            if worker in self._starting and report.startswith(b"\n"):
                self._starting.remove(worker)
                self._serving.add(worker)
                if self._stopping:
                    worker.stdin.close()
                if not self._first_starts[number].done():
                    self._first_starts[number].set_result(None)


async def _read_within(reader: asyncio.StreamReader, seconds: float) -> bytes | None:
    """Waits in short steps, so that a pause of this process or the whole machine counts as only one."""
    for _ in range(round(seconds / HEARTBEAT_SECONDS)):
        with suppress(TimeoutError):
            async with asyncio.timeout(HEARTBEAT_SECONDS):
                return await reader.read(1 << 16)
    return None


@asynccontextmanager
async def supervising(plan: Plan, count: int, link: Link | None) -> AsyncIterator[Supervisor]:
    """Serve inside the block, which starts once every worker is ready. `link` leads to other servers."""
    async with AsyncExitStack() as stack:
        config, settings = plan.config, plan.config.server
        port = stack.enter_context(reserved(plan.host, plan.port))
        if tcp := settings.audiosocket:
            tcp = tcp.model_copy(update={"port": stack.enter_context(reserved(tcp.host, tcp.port))})
            config = config.model_copy(update={"server": settings.model_copy(update={"audiosocket": tcp})})
        switch = Switch()
        if link is not None:
            await stack.enter_async_context(switch.joined(link))
        supervisor = Supervisor(dataclasses.replace(plan, config=config, port=port), switch, count)
        stack.push_async_callback(supervisor.stop)
        await supervisor.until_ready()
        yield supervisor
