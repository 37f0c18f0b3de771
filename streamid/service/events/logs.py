"""The server's log: a JSON object a line, without names, scores, audio or credentials."""

import json
import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from streamid.service.events.spool import LineWriter, Spool

_log = logging.getLogger("streamid.server")


def timestamp() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def record(message: str, level: int = logging.INFO, **fields: object) -> None:
    _log.log(level, message, extra={"fields": fields})


class _JsonLines(logging.Handler):
    def __init__(self, spool: Spool) -> None:
        super().__init__()
        self._spool = spool

    def emit(self, entry: logging.LogRecord) -> None:
        line = {"at": timestamp(), "level": entry.levelname.lower(), "message": entry.getMessage()}
        if entry.exc_info and entry.name.startswith("websockets"):
            line["exception"] = type(entry.exc_info[1]).__name__  # its text can quote a request's headers
        elif entry.exc_info:
            line["exception"] = logging.Formatter().formatException(entry.exc_info)
        self._spool.put(json.dumps(line | getattr(entry, "fields", {})).encode())


@contextmanager
def to_standard_error() -> Iterator[None]:
    """Only the server's own logger goes below WARNING: libraries' details hold tokens and audio."""
    spool = Spool(LineWriter(lambda: sys.stderr.fileno()))
    root = logging.getLogger()
    handlers, root.handlers = root.handlers, [_JsonLines(spool)]
    _log.setLevel(logging.INFO)
    try:
        yield
    finally:
        _log.setLevel(logging.NOTSET)
        root.handlers = handlers
        spool.close()
