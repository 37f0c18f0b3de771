"""What a labelled stream reports."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from streamid.tasks.events import Audience, Event

Cause = Literal["named", "merged", "recognized", "same_voice", "renumbered"]


@dataclass(frozen=True, slots=True)
class Turn(Event):
    """A stretch of one person's speech.

    Final stretches come in the order of their starts, and two people's may overlap. One that starts
    where its speaker's last ended continues it. A provisional one is the best guess about the present.
    """

    type: ClassVar[str] = "turn"
    audience: ClassVar[Audience] = "subscribers"
    start: float
    end: float
    speaker: str | None
    """None only in a final turn: for a new voice that may yet be named, or a named one that may be new."""
    enrolled: bool
    final: bool

    @property
    def recognized(self) -> str | None:
        return self.speaker if self.enrolled and self.final else None


@dataclass(frozen=True, slots=True)
class Relabel(Event):
    """Whoever was labelled `speaker` is labelled `name` from now on; their talk time goes with them."""

    type: ClassVar[str] = "relabel"
    audience: ClassVar[Audience] = "subscribers"
    speaker: str
    name: str
    cause: Cause


@dataclass(frozen=True, slots=True)
class TalkTime(Event):
    type: ClassVar[str] = "talk_time"
    audience: ClassVar[Audience] = "subscribers"
    seconds: dict[str, float]
    """Of final turns, by label, most first."""


@dataclass(frozen=True, slots=True)
class Refusal(Event):
    """A command could not be carried out. Unlike an error, this does not end the meeting."""

    type: ClassVar[str] = "refused"
    audience: ClassVar[Audience] = "subscribers"
    code: str
    message: str
    reason: str | None = None
    resembles: str | None = None


@dataclass(frozen=True, slots=True)
class Timeline(Event):
    """The second pass: the whole meeting up to `time`. It takes the place of all earlier turns."""

    type: ClassVar[str] = "timeline"
    turns: tuple[Turn, ...]
    """Final and labelled, in the order of their starts. A long one is cut at pauses."""
    seconds: dict[str, float]
    """Talk time by label, most first."""

    def to_dict(self) -> dict[str, Any]:
        turns = [
            {name: getattr(t, name) for name in ("start", "end", "speaker", "enrolled")} for t in self.turns
        ]
        return {"type": self.type, "time": self.time, "turns": turns, "seconds": self.seconds}
