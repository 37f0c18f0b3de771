"""Writing lines from a thread, so that a slow disk or a full pipe never holds up a call."""

import queue
import threading
from collections.abc import Callable
from contextlib import suppress

_MOST_WAITING = 100_000
_CLOSING_SECONDS = 2


class Spool:
    def __init__(
        self, write: Callable[[bytes], object], on_loss: Callable[[], object] = lambda: None
    ) -> None:
        self._write, self._on_loss = write, on_loss
        self._lines: queue.Queue[bytes | None] = queue.Queue(_MOST_WAITING)
        self._thread = threading.Thread(target=self._run, name="streamid-spool", daemon=True)
        self._thread.start()

    def put(self, line: bytes) -> None:
        try:
            self._lines.put_nowait(line + b"\n")
        except queue.Full:
            self._on_loss()

    def close(self) -> None:
        with suppress(queue.Full):
            self._lines.put_nowait(None)
        self._thread.join(_CLOSING_SECONDS)

    def _run(self) -> None:
        while (line := self._lines.get()) is not None:
            try:
                self._write(line)
            except OSError:
                self._on_loss()
