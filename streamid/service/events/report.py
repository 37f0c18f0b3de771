"""Where one stream's events go: subscribers get all; the webhook and the audit log, the decisions."""

import asyncio
import logging
import uuid
from collections.abc import AsyncIterator
from concurrent.futures import Future
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from streamid import fast_json
from streamid.config.server import ServerSettings
from streamid.engine.roster import Roster
from streamid.errors import ConflictError, EnrollmentError, NotEnrolledError, StreamIdError
from streamid.service.events import logs
from streamid.service.events.audit import AuditLog
from streamid.service.events.call_log import CallLog
from streamid.service.events.hub import LAST_SEQUENCE, lost_end
from streamid.service.events.metrics import Metrics
from streamid.service.events.shared_hub import SharedHub
from streamid.service.journal import Journal
from streamid.service.peers import Peers
from streamid.tasks.events import Event

if TYPE_CHECKING:
    from streamid.service.events.outbox import Outbox

_NAMING_ERRORS = (NotEnrolledError, EnrollmentError, ConflictError)


@dataclass(frozen=True, slots=True)
class Sinks:
    hub: SharedHub
    metrics: Metrics
    journal: Journal
    audit: AuditLog | None
    outbox: Outbox | None

    def refused(self, error: StreamIdError, **fields: object) -> None:
        self.metrics.refusals.labels(error.code).inc()
        logs.record("refused", logging.WARNING, **fields, **_for_the_log(error))


@asynccontextmanager
async def open_sinks(
    settings: ServerSettings, journal: Journal, roster: Roster, peers: Peers, worker: int | None
) -> AsyncIterator[Sinks]:
    async with AsyncExitStack() as stack:
        metrics, audit, outbox = Metrics(peers, worker), None, None
        if settings.audit_log:
            audit = AuditLog(settings.audit_log, metrics)
            stack.push_async_callback(asyncio.to_thread, audit.close)
        if settings.webhook:
            from streamid.service.events.outbox import Outbox  # its HTTP client is slow to import

            outbox = await stack.enter_async_context(Outbox(settings.webhook, journal, roster, metrics))
        yield Sinks(SharedHub(peers, CallLog(roster.by_name)), metrics, journal, audit, outbox)


class Report:
    """`start`, `event`s, then `end`. A stream that ends before its start was refused."""

    def __init__(self, sinks: Sinks, route: str) -> None:
        self._sinks, self._route = sinks, route
        self.id = uuid.uuid4().hex
        self.labels: dict[str, Any] = {"stream": self.id}
        self._started = False
        self._sequence = 0
        self._in_order = asyncio.Lock()
        self._last_kept: dict[str, tuple[Any, ...]] = {}

    async def start(self, mode: str, credential: str, **facts: object) -> None:
        self._started = True
        self._sinks.metrics.streams.labels(self._route).inc()
        about = {"route": self._route, "mode": mode, "credential": credential}
        logs.record("stream started", logging.INFO, **self.labels, **about)
        await self._record({"type": "start", "time": 0.0, **about, **facts})

    async def event(self, event: Event) -> dict[str, Any]:
        """Gives it as a message."""
        message = event.to_dict()
        if event.audience == "client":
            return message
        if (kept := event.kept_as) is None or kept == self._last_kept.get(event.type):
            self._sinks.hub.publish(message | self.labels, rolling=True)
        else:
            self._last_kept[event.type] = kept
            self._sinks.metrics.decisions.labels(event.type, kept[0]).inc()
            await self._record(message)
        return message

    async def end(self, seconds: float, error: StreamIdError | None, reason: str, **details: object) -> None:
        """`reason` is for a stream that ended without an error."""
        if error:
            reason = error.code
            if self._started or "call" in self.labels:
                await self._record({"type": "error", "time": seconds} | error.to_dict())
        if self._started or (error and "call" in self.labels):
            await self._record({"type": "end", "time": seconds, "reason": reason, **details})
        if not self._started:
            if error:
                self._sinks.refused(error, route=self._route, **self.labels)
            return
        metrics = self._sinks.metrics
        metrics.streams.labels(self._route).dec()
        metrics.ended.labels(self._route, reason).inc()
        metrics.audio.labels(self._route).inc(seconds)
        fault = _for_the_log(error) if error else {}
        level = logging.WARNING if error else logging.INFO
        logs.record("stream ended", level, **self.labels, seconds=seconds, reason=reason, **fault)

    async def _record(self, event: dict[str, Any]) -> None:
        event, sinks = event | self.labels, self._sinks
        self._sequence += 1
        if sinks.audit or sinks.outbox:
            body = _encoded(event, self._sequence)
        if sinks.audit:
            sinks.audit.put(body)
        if sinks.outbox is None:
            sinks.hub.publish(event)
            return
        if_lost = None if event["type"] == "end" else _encoded(lost_end(event), LAST_SEQUENCE)
        if kept := sinks.outbox.keep(self.id, self._sequence, body, if_lost):
            await asyncio.shield(self._publish_once_kept(event, kept))
        else:
            sinks.hub.publish(event)

    async def _publish_once_kept(self, event: dict[str, Any], kept: Future[None]) -> None:
        """So that whatever a subscriber has seen reaches the webhook, even after a kill."""
        async with self._in_order:
            await self._sinks.journal.committed(kept)
            self._sinks.hub.publish(event)


def _encoded(event: dict[str, Any], sequence: int) -> bytes:
    return fast_json.dumps(event | {"sequence": sequence, "at": logs.timestamp()})


def _for_the_log(error: StreamIdError) -> dict[str, str]:
    return {"code": error.code} | ({} if isinstance(error, _NAMING_ERRORS) else {"cause": str(error)})
