"""One of `streamid serve --workers`' processes.

Its input is a `Plan` and then the signals to obey. Its output is an empty line once it is ready, or
why it cannot start, among heartbeats.
"""

import asyncio
import os
import pickle
import signal
import socket
import sys
import threading
from contextlib import suppress

from streamid.engine.engine import Engine
from streamid.errors import StreamIdError
from streamid.server import app
from streamid.server.cluster.links import SocketLink
from streamid.server.cluster.supervisor import HEARTBEAT, HEARTBEAT_SECONDS, Plan
from streamid.service.events import logs
from streamid.service.peers import Peers
from streamid.service.recognizer import Recognizer


def _beat() -> None:
    with suppress(OSError):  # the supervisor has died, or is not reading
        os.write(sys.stdout.fileno(), HEARTBEAT)


def _beat_until(ready: threading.Event) -> None:
    """From a thread, since a start may compile kernels or recompute a whole store."""
    while not ready.wait(HEARTBEAT_SECONDS):
        _beat()


def _beat_on(loop: asyncio.AbstractEventLoop, engine: Engine) -> None:
    if not engine.is_stuck:
        _beat()
    loop.call_later(HEARTBEAT_SECONDS, _beat_on, loop, engine)


async def _serve(
    recognizer: Recognizer, plan: Plan, number: int, link: SocketLink, ready: threading.Event
) -> None:
    loop, orders = asyncio.get_running_loop(), sys.stdin.fileno()
    signals: asyncio.Queue[int] = asyncio.Queue()

    def take_order() -> None:
        if not (order := os.read(orders, 1)):  # the supervisor has died
            loop.remove_reader(orders)
        signals.put_nowait(order[0] if order else signal.SIGINT)

    peers = Peers(link, plan.server)
    async with app.running(recognizer, plan.host, plan.port, peers, worker=number) as server:
        loop.add_reader(orders, take_order)
        print(flush=True)
        ready.set()
        _beat_on(loop, server.services.engine)
        await server.until_stopped(signals)


def main(number: int, link: int) -> None:
    from uvloop import run

    # A service manager may signal every process, and with the supervisor's order that would be twice.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    os.set_blocking(sys.stdout.fileno(), False)
    threading.Thread(target=_beat_until, args=[ready := threading.Event()], daemon=True).start()
    plan: Plan = pickle.load(sys.stdin.buffer)
    try:
        with Recognizer(plan.store, plan.config) as recognizer, logs.to_standard_error():
            run(_serve(recognizer, plan, number, SocketLink(socket.socket(fileno=link)), ready))
    except StreamIdError as error:
        print(error, flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
