"""A server's own small writes, committed together and in order from one thread.

Calls wait for a commit, so that a kill loses nothing that was announced. They do not wait for a store
that is away: its writes are kept in memory until it is back.
"""

import asyncio
import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from itertools import islice
from typing import Any, Self

from streamid.errors import StoreError
from streamid.service.events import logs
from streamid.store.database import Database
from streamid.store.writing import Writer

_log = logging.getLogger(__name__)


_PATIENCE_SECONDS = 1.0
_RETRY_SECONDS = 0.5
_CLOSING_SECONDS = 3.0
_AT_ONCE = 500
_MOST_WAITING = 200_000


class Journal:
    def __init__(self, database: Database) -> None:
        self.database = database
        self._waiting: deque[tuple[Callable[[Writer], Any], Future[Any]]] = deque()
        self._any = threading.Event()
        self._closing = False
        self.is_away = False

    async def __aenter__(self) -> Self:
        self._thread = threading.Thread(target=self._run, name="streamid-journal", daemon=True)
        self._thread.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        self._closing = True
        self._any.set()
        await asyncio.to_thread(self._thread.join, _CLOSING_SECONDS)
        if self._waiting:
            logs.record(
                "the store was away, so some writes are lost", logging.ERROR, count=len(self._waiting)
            )
            self._waiting.clear()

    def submit[Result](self, change: Callable[[Writer], Result]) -> Future[Result]:
        """`change` may be run again, if a commit's answer is lost."""
        future: Future[Result] = Future()
        if len(self._waiting) < _MOST_WAITING:
            self._waiting.append((change, future))
            self._any.set()
        else:
            future.cancel()
        return future

    async def write[Result](self, change: Callable[[Writer], Result]) -> Result | None:
        """What `change` gave, once it is committed. None if that must wait for the store."""
        return await self.committed(self.submit(change))

    async def committed[Result](self, future: Future[Result]) -> Result | None:
        if not self.is_away:
            await asyncio.wait([asyncio.wrap_future(future)], timeout=_PATIENCE_SECONDS)
            self.is_away = self.is_away or not future.done()
        return future.result() if future.done() and not future.cancelled() else None

    def _run(self) -> None:
        size, failing = _AT_ONCE, False
        while self._waiting or not self._closing:
            self._any.clear()
            if not self._waiting:
                self.is_away, size = False, _AT_ONCE
                self._any.wait(_PATIENCE_SECONDS)
                continue
            batch, results = list(islice(self._waiting.copy(), size)), [None]
            try:
                with self.database.writing() as tables:
                    results = [change(tables) for change, _ in batch]
            except Exception as error:
                if isinstance(error, StoreError):
                    if not failing:
                        logs.record("writes wait for the store", logging.WARNING, cause=str(error))
                    self.is_away = failing = True
                    if self._closing:
                        return
                    time.sleep(_RETRY_SECONDS)
                    continue
                if len(batch) > 1:  # again one by one, so that only the write at fault is lost
                    size = 1
                    continue
                _log.exception("a write to the store was dropped")
            if failing:
                logs.record("the store takes writes again")
            self.is_away = failing = False
            for (_, future), result in zip(batch, results, strict=True):
                with suppress(IndexError):  # closing has given up on them
                    self._waiting.popleft()
                future.set_result(result)
