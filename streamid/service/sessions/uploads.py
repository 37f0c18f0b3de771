"""Whole recordings that a server is sent. Each is a session, and gives way to live streams."""

import asyncio
import io
import time
from collections.abc import AsyncIterable, AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager

from streamid.config.calls import Scope
from streamid.errors import CapacityError
from streamid.names import normal_name
from streamid.service import lifetime
from streamid.service.grants import Grant
from streamid.service.recognizer import Recognizer
from streamid.service.sessions.services import Services
from streamid.service.sessions.session import Session
from streamid.tasks.events import Event

_LARGEST_AT_ONCE = 8  # bodies of the largest size that may be in memory
_GIVING_WAY_SECONDS = 0.02
_LONGEST_YIELD_SECONDS = 0.5


class Uploads:
    def __init__(self, services: Services) -> None:
        self._services, self._limits = services, services.settings.uploads
        self._worker = ThreadPoolExecutor(1, "streamid-uploads")
        self._held_bytes = 0

    def close(self) -> None:
        self._worker.shutdown(wait=False, cancel_futures=True)

    async def run[Result: Event](
        self, grant: Grant, mode: Scope, body: AsyncIterable[bytes], stated_bytes: int,
        work: Callable[[Recognizer, io.BytesIO, int], Result], *, claim: str | None = None,
    ) -> Result:  # fmt: skip
        """`work` gets a recognizer with the grant's rights, the recording, and the revision at its start."""
        grant.require(mode)
        self._require_small(stated_bytes)
        (session := Session(self._services, "http")).authorize(grant)
        await self._services.engine.catch_up()
        error, since = None, session.recognizer.roster.revision
        try:
            async with (
                self._services.admission.admitted(call=False) as watch,
                self._received(body, watch) as audio,
            ):
                if claim is not None and session.claims:
                    await session.claims.admit(normal_name(claim))
                await session.report.start(mode, grant.name)
                result = await asyncio.wrap_future(
                    self._worker.submit(work, session.recognizer, audio, since)
                )
                await session.announce(result)
                session.result = result
                return result
        except Exception as failure:
            raise (error := lifetime.explained(failure)) from None
        finally:
            await session.end(error, "stop")

    @asynccontextmanager
    async def _received(self, body: AsyncIterable[bytes], watch: lifetime.Watch) -> AsyncIterator[io.BytesIO]:
        """In memory, so that no voice reaches the disk."""
        audio, size = _GivingWay(lambda: self._services.admission.is_strained), 0
        try:
            async for chunk in body:
                watch.touch()
                size, self._held_bytes = size + len(chunk), self._held_bytes + len(chunk)
                self._require_small(size)
                if self._held_bytes > _LARGEST_AT_ONCE * self._limits.max_bytes:
                    raise CapacityError("too many uploads are waiting; try again")
                audio.write(chunk)
            watch.working = True
            audio.seek(0)
            yield audio
        finally:
            self._held_bytes -= size

    def _require_small(self, size: int) -> None:
        if size > self._limits.max_bytes:
            raise lifetime.TooLargeError(f"an upload may have {self._limits.max_bytes} bytes")


class _GivingWay(io.BytesIO):
    """Is read slowly while live results are getting late, which slows all the work on it."""

    def __init__(self, is_strained: Callable[[], bool]) -> None:
        super().__init__()
        self._is_strained = is_strained

    def read(self, size: int | None = -1, /) -> bytes:
        until = time.monotonic() + _LONGEST_YIELD_SECONDS
        while self._is_strained() and time.monotonic() < until:
            time.sleep(_GIVING_WAY_SECONDS)
        return super().read(size)
