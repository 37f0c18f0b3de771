"""Keeps a recognizer in step with its store, off the event loop."""

import asyncio
import logging
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from streamid.errors import StreamIdError
from streamid.service.recognizer import Recognizer

_log = logging.getLogger(__name__)

_POLL_SECONDS = 0.5
_PATIENCE_SECONDS = 2.0


class StoreFollower:
    """While the store is locked or away, streams go on with the people already loaded."""

    def __init__(self, recognizer: Recognizer) -> None:
        self._recognizer = recognizer
        self._asked, self._next_done = asyncio.Event(), asyncio.Event()
        self._failing = False
        self._refreshing_since: float | None = None

    @property
    def store_is_away(self) -> bool:
        since = self._refreshing_since
        return self._failing or (since is not None and time.monotonic() - since > _PATIENCE_SECONDS)

    async def catch_up(self) -> None:
        """Wait for a refresh that starts after this call, unless it takes too long."""
        self._asked.set()
        if self.store_is_away:
            return
        with suppress(TimeoutError):
            await asyncio.wait_for(self._next_done.wait(), _PATIENCE_SECONDS)

    async def run(self) -> None:
        # A thread of its own: queued behind enrolments, a removal would go unnoticed.
        thread = ThreadPoolExecutor(1, "streamid-store")
        try:
            await self._follow(thread)
        finally:
            thread.shutdown(wait=False)

    async def _follow(self, thread: ThreadPoolExecutor) -> None:
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._asked.wait(), _POLL_SECONDS)
            self._asked.clear()
            done, self._next_done = self._next_done, asyncio.Event()
            self._refreshing_since = time.monotonic()
            try:
                await asyncio.get_running_loop().run_in_executor(thread, self._recognizer.refresh)
            except Exception as error:
                if not self._failing:
                    _log.warning("%s", error, exc_info=not isinstance(error, StreamIdError))
                self._failing = True
            else:
                if self._failing:
                    _log.warning("the store is back")
                self._failing = False
            self._refreshing_since = None
            done.set()
