"""Writing lines from a thread, so that a slow disk or a full pipe never holds up a call."""

import os
import queue
import threading
from collections.abc import Callable
from contextlib import suppress

_MOST_WAITING = 100_000
_MOST_AT_ONCE = 1000
_CLOSING_SECONDS = 2


class Spool:
    def __init__(
        self, write: Callable[[list[bytes]], object], on_loss: Callable[[int], object] = lambda _: None
    ) -> None:
        """`write` takes the lines that are waiting. `on_loss` takes how many were not written."""
        self._write, self._on_loss = write, on_loss
        self._lines: queue.Queue[bytes] = queue.Queue(_MOST_WAITING)
        self._thread = threading.Thread(target=self._run, name="streamid-spool", daemon=True)
        self._thread.start()

    def put(self, line: bytes) -> None:
        try:
            self._lines.put_nowait(line + b"\n")
        except queue.Full:
            self._on_loss(1)

    def close(self) -> None:
        with suppress(queue.Full):
            self._lines.put_nowait(b"")
        self._thread.join(_CLOSING_SECONDS)

    def _run(self) -> None:
        closed = False
        while not closed:
            taken = [self._lines.get() for _ in range(min(self._lines.qsize(), _MOST_AT_ONCE) or 1)]
            closed = b"" in taken
            if lines := list(filter(None, taken)):
                try:
                    self._write(lines)
                except OSError:
                    self._on_loss(len(lines))


class LineWriter:
    """For output that cannot be read back. After a line that was cut short, the next starts afresh."""

    def __init__(self, descriptor: Callable[[], int]) -> None:
        self._descriptor = descriptor
        self._in_mid_line = False

    def __call__(self, lines: list[bytes]) -> None:
        for line in lines:  # one at a time, which a pipe keeps apart from other processes' lines
            rest = b"\n" + line if self._in_mid_line else line
            while rest:
                written = os.write(self._descriptor(), rest)
                self._in_mid_line, rest = not rest[:written].endswith(b"\n"), rest[written:]
