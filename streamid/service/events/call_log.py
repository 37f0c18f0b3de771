"""The calls that are live or ended lately, on any server, and what they came to. It is kept in memory."""

import time
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from streamid.consent import now
from streamid.store.reading import Member

_MOST_ENDED = 10_000
_ENDED_SECONDS = 24 * 3600.0


@dataclass(slots=True)
class CallRecord:
    call: str
    stream: str
    track: str
    started_at: datetime
    route: str | None = None
    """The carrier. None, as is `mode`, for a call that failed at its start."""
    mode: str | None = None
    ended_at: datetime | None = None
    reason: str | None = None
    """Why it ended."""
    status: str | None = None
    """Of the latest identity that was decided."""
    speaker: str | None = None
    claims: list[dict[str, Any]] = field(default_factory=list)
    """Each attempt's final `verification`."""
    alerts: list[str] = field(default_factory=list)
    enrolled: str | None = None
    error: str | None = None

    def names(self) -> set[str | None]:
        return {self.speaker, self.enrolled, *self.alerts, *(claim["claim"] for claim in self.claims)}


class CallLog:
    def __init__(self, people: Mapping[str, Member]) -> None:
        """`people` is kept up to date by its owner."""
        self._people = people
        self._live: dict[str, CallRecord] = {}
        self._named: defaultdict[str, set[str]] = defaultdict(set)
        """The ids of the people in each live call."""
        self._ended: deque[tuple[float, CallRecord, set[str]]] = deque(maxlen=_MOST_ENDED)

    def note(self, event: dict[str, Any]) -> None:
        if "call" not in event:
            return
        if (record := self._live.get(stream := event["stream"])) is None:
            record = self._live[stream] = CallRecord(event["call"], stream, event["track"], now())
        for key in ("speaker", "claim", "name"):
            if person := self._people.get(event.get(key) or ""):
                self._named[stream].add(person.id)
        match event:
            case {"type": "start"}:
                record.route, record.mode = event["route"], event["mode"]
            case {"type": "identity", "status": "identified" | "unknown"}:
                record.status, record.speaker = event["status"], event["speaker"]
            case {"type": "verification", "final": True}:
                others = [claim for claim in record.claims if claim["attempt"] != event["attempt"]]
                record.claims = sorted([*others, event], key=lambda claim: claim["attempt"])
            case {"type": "alert"} if event["speaker"] not in record.alerts:
                record.alerts.append(event["speaker"])
            case {"type": "enrollment"}:
                record.enrolled = event["name"]
            case {"type": "error"}:
                record.error = event["code"]
            case {"type": "end"}:
                record.ended_at, record.reason = now(), event["reason"]
                self._ended.append((time.monotonic(), self._live.pop(stream), self._named.pop(stream, set())))

    def records(self, *, live: bool | None = None) -> Iterator[CallRecord]:
        """Live ones first, and the newest first. A call goes when someone in it is erased."""
        if live is not False:
            yield from reversed(self._live.values())
        if live is not True:
            present = {person.id for person in list(self._people.values()) if person.state != "opted_out"}
            oldest = time.monotonic() - _ENDED_SECONDS
            for at, record, named in reversed(self._ended):
                if at > oldest and record.stream not in self._live and named <= present:
                    yield record
