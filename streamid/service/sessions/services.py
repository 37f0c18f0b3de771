"""What a server's connections share."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from typing import Any, Protocol

from streamid.config.server import ServerSettings
from streamid.engine.engine import Engine
from streamid.meeting import warm_up_meetings
from streamid.service.events.report import Sinks, open_sinks
from streamid.service.grants import Grant
from streamid.service.journal import Journal
from streamid.service.lockout import Lockout
from streamid.service.peers import Peers
from streamid.service.recognizer import Recognizer
from streamid.service.sessions.admission import Admission


class LiveCall(Protocol):
    def answers_to(self, identifier: str) -> bool: ...

    async def claim(self, name: str, *, again: bool = False, grant: Grant | None = None) -> int: ...

    async def prompt(self, name: str) -> dict[str, Any]: ...

    async def answer(self, attempt: int, wait_seconds: float) -> dict[str, Any] | None: ...


@dataclass(frozen=True, slots=True)
class Services:
    settings: ServerSettings
    recognizer: Recognizer
    engine: Engine
    sinks: Sinks
    admission: Admission
    lockout: Lockout
    peers: Peers
    calls: set[LiveCall] = field(default_factory=set)


@asynccontextmanager
async def open_services(recognizer: Recognizer, peers: Peers, worker: int | None) -> AsyncIterator[Services]:
    """Ready once the kernels are warm."""
    settings = recognizer.config.server
    async with AsyncExitStack() as stack:
        journal = await stack.enter_async_context(Journal(recognizer.store.database))
        sinks = await stack.enter_async_context(
            open_sinks(settings, journal, recognizer.roster, peers, worker)
        )
        await asyncio.to_thread(warm_up_meetings, recognizer.config.recognition)
        engine = await stack.enter_async_context(Engine(recognizer))
        sinks.metrics.store_up.set_function(lambda: not (engine.store_is_away or journal.is_away))
        admission, lockout = Admission(settings, engine, sinks.metrics), Lockout(settings.calls, journal)
        for chore in (admission.follow_lag(), lockout.keep_copy()):
            stack.callback(asyncio.create_task(chore).cancel)
        yield Services(settings, recognizer, engine, sinks, admission, lockout, peers)
