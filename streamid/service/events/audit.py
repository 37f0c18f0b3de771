"""The audit log: decisions, a JSON object a line, readable by the owner alone."""

import logging
import os
from pathlib import Path

from streamid.errors import ConfigError
from streamid.service.events import logs
from streamid.service.events.metrics import Metrics
from streamid.service.events.spool import Spool


class AuditLog(Spool):
    def __init__(self, path: Path, metrics: Metrics) -> None:
        self._path, self._metrics = path.expanduser(), metrics
        try:
            self._append(b"")
        except OSError as error:
            raise ConfigError(f"server.audit_log: {path}: {error.strerror}") from None
        super().__init__(self._append, self._complain)

    def _append(self, line: bytes) -> None:
        """Opened anew each time, so that the file can be rotated by renaming it."""
        with open(self._path, "ab", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.write(line)

    def _complain(self) -> None:
        self._metrics.audit_failures.inc()
        logs.record("an audit record could not be written", logging.ERROR)
