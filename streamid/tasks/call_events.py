"""What a call reports besides identities."""

from dataclasses import dataclass
from typing import ClassVar, Literal

from streamid.tasks.events import Decision, Event

Refusal = Literal["not_enrolled", "locked"]
Outcome = Decision | Refusal | Literal["revoked"]


@dataclass(frozen=True, slots=True)
class Verdict(Event):
    """A `Verification` on a call. Only an `accept` can change once it is `final`: to `revoked`."""

    type: ClassVar[str] = "verification"
    claim: str
    decision: Outcome
    llr: float | None
    speech_seconds: float
    attempt: int
    """Counts the call's claims from 1."""
    final: bool


@dataclass(frozen=True, slots=True)
class Alert(Event):
    """A voice on the watchlist."""

    type: ClassVar[str] = "alert"
    speaker: str
    llr: float
    speech_seconds: float
