"""What a call came to."""

from typing import Any

from streamid.tasks.events import Alert, Event, Identity, Verification


class Summary:
    def __init__(self) -> None:
        self._speakers: dict[str, None] = {}
        self._claims: dict[int, Verification] = {}
        self._result: Event | None = None
        self.alerts: list[str] = []

    def note(self, event: Event) -> None:
        if isinstance(event, Alert):
            self.alerts.append(event.speaker)
        elif isinstance(event, Identity):
            if event.speaker is not None:
                self._speakers[event.speaker] = None
            if not self._claims and (event.status != "no_speech" or self._result is None):
                self._result = event
        elif isinstance(event, Verification):
            self._claims[event.attempt] = event
            self._result = next(reversed(self._claims.values()))
        elif event.type != "progress":
            self._result = event

    def details(self, speech_seconds: float, lost_seconds: float) -> dict[str, Any]:
        """The fields of the call's `end` event."""
        summary = {
            "speech_seconds": round(speech_seconds, 2),
            "lost_seconds": round(lost_seconds, 2),
            "speakers": list(self._speakers),
            "claims": [{"claim": v.claim, "decision": v.decision} for v in self._claims.values()],
            "alerts": self.alerts,
        }
        return {"result": self._result and self._result.to_dict(), "summary": summary}
