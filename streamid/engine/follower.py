"""Keeps a roster in step with its store, off the event loop."""

import asyncio
import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from streamid.engine.roster import Roster
from streamid.errors import StreamIdError

_log = logging.getLogger(__name__)

_POLL_SECONDS = 0.25
_PATIENCE_SECONDS = 2.0
_UPKEEP_SECONDS = 60.0


class StoreFollower:
    """While the store is locked or away, streams go on with the people already loaded."""

    def __init__(self, roster: Roster, upkeep: Callable[[], None]) -> None:
        self._roster, self._upkeep = roster, upkeep
        self._asked, self._next_done = asyncio.Event(), asyncio.Event()
        self._must_load, self._loaded = asyncio.Event(), asyncio.Event()
        self._failing: set[Callable[[], None]] = set()
        self._following_since: float | None = None
        self._loading_since = 0.0
        # Threads of its own: queued behind enrolments or profiles, a removal would go unnoticed.
        self._threads = ThreadPoolExecutor(3, "streamid-store")

    @property
    def store_is_away(self) -> bool:
        since = self._following_since
        stuck = since is not None and time.monotonic() - since > _PATIENCE_SECONDS
        return stuck or self._roster.follow in self._failing

    async def catch_up(self) -> None:
        """Wait for the changes that were made before this call, unless they take too long."""
        self._asked.set()
        if self.store_is_away:
            return
        with suppress(TimeoutError):
            await asyncio.wait_for(self._next_done.wait(), _PATIENCE_SECONDS)
            if self._must_load.is_set():
                patience = self._loading_since + _PATIENCE_SECONDS - time.monotonic()
                await asyncio.wait_for(self._loaded.wait(), patience)

    async def run(self) -> None:
        try:
            await asyncio.gather(self._follow(), self._load(), self._keep_up())
        finally:
            self._threads.shutdown(wait=False)

    async def _follow(self) -> None:
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._asked.wait(), _POLL_SECONDS)
            self._asked.clear()
            done, self._next_done = self._next_done, asyncio.Event()
            self._following_since = time.monotonic()
            await self._attempt(self._roster.follow)
            self._following_since = None
            if self._roster.waiting and not self._must_load.is_set():
                self._loading_since = time.monotonic()
                self._loaded.clear()
                self._must_load.set()
            done.set()

    async def _load(self) -> None:
        while True:
            await self._must_load.wait()
            while self._roster.waiting:
                if not await self._attempt(self._roster.load):
                    await asyncio.sleep(_PATIENCE_SECONDS)
            self._must_load.clear()
            self._loaded.set()

    async def _keep_up(self) -> None:
        while True:
            await asyncio.sleep(_UPKEEP_SECONDS)
            await self._attempt(self._upkeep)

    async def _attempt(self, work: Callable[[], None]) -> bool:
        try:
            await asyncio.get_running_loop().run_in_executor(self._threads, work)
        except Exception as error:
            if not self._failing:
                _log.warning("%s", error, exc_info=not isinstance(error, StreamIdError))
            self._failing.add(work)
            return False
        if self._failing == {work}:
            _log.warning("the store is back")
        self._failing.discard(work)
        return True
