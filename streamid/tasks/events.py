"""What a stream reports. `time` is seconds of the stream's audio, never the clock."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal

Status = Literal["identified", "unknown", "undecided", "no_speech"]
Decision = Literal["accept", "reject", "undecided", "no_speech"]


@dataclass(frozen=True, slots=True)
class Event:
    type: ClassVar[str]
    time: float

    def to_dict(self) -> dict[str, Any]:
        """The event as the websocket sends it."""
        return {"type": self.type} | {name: getattr(self, name) for name in self.__match_args__}


@dataclass(frozen=True, slots=True)
class Identity(Event):
    type: ClassVar[str] = "identity"
    status: Status
    speaker: str | None
    speech_seconds: float
    """Of the speech that the scores rest on."""
    scores: dict[str, float]
    """Calibrated log-likelihood ratios, best first."""


@dataclass(frozen=True, slots=True)
class Verification(Event):
    type: ClassVar[str] = "verification"
    claim: str
    decision: Decision
    llr: float | None
    speech_seconds: float


@dataclass(frozen=True, slots=True)
class Progress(Event):
    """How an enrolment is getting on."""

    type: ClassVar[str] = "progress"
    speech_seconds: float
    missing_seconds: float


@dataclass(frozen=True, slots=True)
class Enrollment(Event):
    """Sent once the speech is safely in the store."""

    type: ClassVar[str] = "enrollment"
    name: str
    speech_seconds: float
    """All that the store now holds of this person."""
    added_seconds: float
