"""Dates of last use, written from a thread of their own."""

import logging
import threading
import time

from streamid.consent import now
from streamid.errors import StoreError
from streamid.store.database import Database

_log = logging.getLogger(__name__)

_GATHER_SECONDS = 1.0
_PRECISION_SECONDS = 60.0


class Usage:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._unwritten: set[str] = set()
        self._quiet_until: dict[str, float] = {}
        self._timer: threading.Timer | None = None
        self._noting, self._writing = threading.Lock(), threading.Lock()

    def note(self, person: str) -> None:
        """Never waits for the store."""
        if (moment := time.monotonic()) < self._quiet_until.get(person, 0.0):
            return
        with self._noting:
            self._quiet_until[person] = moment + _PRECISION_SECONDS
            self._unwritten.add(person)
            if self._timer is None:
                self._timer = threading.Timer(_GATHER_SECONDS, self.flush)
                self._timer.daemon = False  # so that a program which just ends still writes them
                self._timer.start()

    def flush(self) -> None:
        with self._writing:
            with self._noting:
                people, self._unwritten = self._unwritten, set()
                if self._timer:
                    self._timer.cancel()
                self._timer = None
            if people:
                try:
                    with self._database.writing() as tables:
                        tables.mark_used(people, now())
                except StoreError as error:  # a read-only store still serves
                    _log.info("dates of last use were not saved: %s", error)
                    with self._noting:
                        self._unwritten |= people
