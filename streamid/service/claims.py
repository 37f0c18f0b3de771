"""One call's claims: screened, handed to its task, and counted against their names."""

import asyncio
from contextlib import suppress

from streamid.engine.engine import LiveStream
from streamid.names import normal_name
from streamid.service.lockout import Lockout, is_failure
from streamid.service.recognizer import Recognizer
from streamid.tasks.call import Call
from streamid.tasks.call_events import Refusal, Verdict
from streamid.tasks.watchlist import is_listed

_MOST_ATTEMPTS = 10  # on one call, or a caller could try every account number


class Claims:
    def __init__(self, task: Call, stream: LiveStream, recognizer: Recognizer, limit: Lockout) -> None:
        self._task, self._stream, self._recognizer, self._limit = task, stream, recognizer, limit
        self._name: str | None = None
        self._attempts = 0
        self._unsettled: dict[int, str] = {}
        self._verdicts: dict[int, Verdict] = {}
        self._accepted: dict[str, int] = {}
        self._revoked: set[str] = set()
        self._making = asyncio.Lock()
        self._changed = asyncio.Event()
        self._over = False

    async def make(self, name: str, at: float, *, again: bool = False) -> int:
        """The attempt's number. Repeating the current or an accepted claim is no new one, unless `again`."""
        name = normal_name(name)
        async with self._making:
            if not again and name != self._name and name in self._accepted:
                return self._accepted[name]
            if not self._over and (again or name != self._name):
                self._name = name
                self._attempts += 1
                self._task.claim(name, at=at, attempt=self._attempts, refusal=await self._screen(name))
                self._stream.wake()
            return self._attempts

    async def answer(self, attempt: int, wait_seconds: float) -> Verdict | None:
        """The attempt's verdict once it is final, or as it stands after the wait. None if it has none."""
        with suppress(TimeoutError):
            async with asyncio.timeout(wait_seconds):
                await self._reach(attempt, final=True)
        await self._reach(attempt, final=False)
        return self._verdicts.get(attempt)

    async def note(self, verdict: Verdict) -> None:
        self._verdicts[verdict.attempt] = verdict
        self._changed.set()
        if verdict.decision == "accept":
            self._accepted[verdict.claim] = verdict.attempt
        # One takeover revokes every accept of a name, and is one failure.
        elif verdict.decision == "revoked" and verdict.claim not in self._revoked:
            self._revoked.add(verdict.claim)
            await self._limit.fail(verdict.claim)
        if verdict.final:
            await self._settle(verdict.attempt)

    async def close(self) -> None:
        async with self._making:
            self._over = True
            self._changed.set()
            for attempt in list(self._unsettled):
                await self._settle(attempt)

    async def _screen(self, name: str) -> Refusal | None:
        gallery, watchlist = self._recognizer.gallery, self._recognizer.config.server.calls.watchlist
        if self._attempts > _MOST_ATTEMPTS:
            return "locked"
        if gallery is None or name not in gallery.positions or is_listed(name, watchlist):
            return "not_enrolled"
        if not await self._limit.begin(name):
            return "locked"
        self._unsettled[self._attempts] = name
        return None

    async def _settle(self, attempt: int) -> None:
        if (name := self._unsettled.pop(attempt, None)) is not None:
            verdict, settings = self._verdicts.get(attempt), self._recognizer.config.decisions
            failed = verdict is not None and is_failure(verdict.decision, self._task.speech_seconds, settings)
            await self._limit.settle(name, failed=failed)

    async def _reach(self, attempt: int, *, final: bool) -> None:
        while not self._over and (
            (verdict := self._verdicts.get(attempt)) is None or (final and not verdict.final)
        ):
            self._changed.clear()
            await self._changed.wait()
