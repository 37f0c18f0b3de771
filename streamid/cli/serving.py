"""What the commands that listen on a port share."""

import contextlib
import signal
from typing import TYPE_CHECKING

from streamid.cli.output import note

if TYPE_CHECKING:
    from asyncio import Queue


def announce(scheme: str, host: str, port: int, path: str = "") -> Queue[int]:
    """Says that it is ready. Gives the signals that ask it to stop from now on."""
    import asyncio

    signals: Queue[int] = asyncio.Queue()
    with contextlib.suppress(NotImplementedError):  # Windows has only Ctrl-C
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, signals.put_nowait, number)
    note(f"Ready on {scheme}://{f'[{host}]' if ':' in host else host}:{port}{path}")
    return signals
