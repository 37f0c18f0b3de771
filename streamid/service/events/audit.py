"""The audit log: decisions, a JSON object a line, readable by the owner alone."""

import logging
import os
import sys
from contextlib import suppress
from io import FileIO
from pathlib import Path

from streamid import fast_json
from streamid.errors import ConfigError
from streamid.service.events import logs
from streamid.service.events.metrics import Metrics
from streamid.service.events.spool import Spool

_LONGEST_RECORD = 1 << 20


class AuditLog(Spool):
    """Workers share the file. Each appends under a lock, and first removes what a killed one left."""

    def __init__(self, path: Path, metrics: Metrics) -> None:
        self._path, self._metrics = path.expanduser(), metrics
        try:
            self._open().close()
        except OSError as error:
            raise ConfigError(f"server.audit_log: {path}: {error.strerror}") from None
        super().__init__(self._append, self._complain)

    def _open(self) -> FileIO:
        """Anew each time, so that the file can be rotated by renaming it."""
        mode = "a" if self._path.is_fifo() else "a+"  # a pipe must wait for its real reader
        return FileIO(self._path, mode, opener=lambda path, flags: os.open(path, flags, 0o600))

    def _append(self, lines: list[bytes]) -> None:
        with self._open() as file:
            if sys.platform != "win32":  # which has no workers
                import fcntl

                fcntl.flock(file, fcntl.LOCK_EX)
            opening = self._mend(file)
            records, written = opening + b"".join(lines), 0
            try:
                while written < len(records):
                    written += file.write(records[written:])
            except OSError:
                self._complain(len(lines) - records.count(b"\n", len(opening), written))
                if half := written - records.rfind(b"\n", 0, written) - 1:
                    with suppress(OSError):
                        file.truncate(file.tell() - half)

    def _mend(self, file: FileIO) -> bytes:
        """Removes half a record from the end. Gives the line break that must follow anything else."""
        size = os.fstat(file.fileno()).st_size
        if not size or _read_last(file, 1) == b"\n":
            return b""
        tail = _read_last(file, min(size, _LONGEST_RECORD)).rpartition(b"\n")[2]
        if _is_half_a_record(tail):
            with suppress(OSError):  # the file may be append-only
                file.truncate(size - len(tail))
                logs.record("half an audit record was removed", logging.WARNING)
                return b""
        return b"\n"

    def _complain(self, count: int) -> None:
        self._metrics.audit_failures.inc(count)
        logs.record("an audit record could not be written", logging.ERROR, records=count)


def _read_last(file: FileIO, count: int) -> bytes:
    file.seek(-count, os.SEEK_END)
    return file.read(count)


def _is_half_a_record(text: bytes) -> bool:
    try:
        fast_json.loads(text)
    except ValueError:
        return text.startswith(b"{")
    return False
