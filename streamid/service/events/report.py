"""Where one stream's events go: subscribers get all; the webhook and the audit log, the decisions."""

import logging
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import orjson

from streamid.errors import EnrollmentError, NotEnrolledError, StreamIdError
from streamid.service.events import logs
from streamid.service.events.metrics import Metrics
from streamid.service.events.shared_hub import SharedHub

_NAMING_ERRORS = (NotEnrolledError, EnrollmentError)


@dataclass(frozen=True, slots=True)
class Sinks:
    hub: SharedHub
    metrics: Metrics
    recorders: list[Callable[[str, bytes], None]]
    """Each takes a stream's id and a decision as JSON, and must not wait."""

    def refused(self, error: StreamIdError, **fields: object) -> None:
        self.metrics.refusals.labels(error.code).inc()
        logs.record("refused", logging.WARNING, **fields, **_for_the_log(error))


class Report:
    """`start`, `event`s, then `end`. A stream that ends before its start was refused."""

    def __init__(self, sinks: Sinks, route: str) -> None:
        self._sinks, self._route = sinks, route
        self.id = uuid.uuid4().hex
        self.labels: dict[str, Any] = {"stream": self.id}
        self._started = False
        self._sequence = 0
        self._identity: tuple[str, str | None] | None = None

    def start(self, mode: str, credential: str, **facts: object) -> None:
        self._started = True
        self._sinks.metrics.streams.labels(self._route).inc()
        about = {"route": self._route, "mode": mode, "credential": credential}
        logs.record("stream started", logging.INFO, **self.labels, **about)
        self._record({"type": "start", "time": 0.0, **about, **facts})

    def event(self, event: dict[str, Any]) -> None:
        if (outcome := self._outcome(event)) is None:
            self._sinks.hub.publish(event | self.labels, rolling=True)
        else:
            self._sinks.metrics.decisions.labels(event["type"], outcome).inc()
            self._record(event)

    def end(self, seconds: float, error: StreamIdError | None, reason: str, **details: object) -> None:
        """`reason` is for a stream that ended without an error."""
        if error:
            reason = error.code
            if self._started or "call" in self.labels:
                self._record({"type": "error", "time": seconds, "code": error.code, "message": str(error)})
        if self._started or (error and "call" in self.labels):
            self._record({"type": "end", "time": seconds, "reason": reason, **details})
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

    def _outcome(self, event: dict[str, Any]) -> str | None:
        """None for progress, and for an identity that was already recorded."""
        kind: str = event["type"]
        if kind == "identity" and event["status"] in ("identified", "unknown"):
            before, self._identity = self._identity, (event["status"], event["speaker"])
            return None if before == self._identity else self._identity[0]
        if kind == "verification" and event.get("final", event["decision"] != "undecided"):
            return str(event["decision"])
        return kind if kind in ("alert", "enrollment") else None

    def _record(self, event: dict[str, Any]) -> None:
        event = event | self.labels
        self._sinks.hub.publish(event)
        self._sequence += 1
        if self._sinks.recorders:
            encoded = orjson.dumps(event | {"sequence": self._sequence, "at": logs.now()})
            for recorder in self._sinks.recorders:
                recorder(self.id, encoded)


def _for_the_log(error: StreamIdError) -> dict[str, str]:
    return {"code": error.code} | ({} if isinstance(error, _NAMING_ERRORS) else {"cause": str(error)})
