"""What a labelled stream reports."""

from dataclasses import dataclass
from typing import ClassVar, Literal

from streamid.tasks.events import Audience, Event

Cause = Literal["named", "merged", "recognized", "same_voice", "renumbered"]


@dataclass(frozen=True, slots=True)
class Turn(Event):
    """A stretch of one person's speech.

    Final stretches come in order and never overlap; one that starts where the last ended, with the
    same speaker, continues it. A provisional one is the best guess about the present.
    """

    type: ClassVar[str] = "turn"
    audience: ClassVar[Audience] = "subscribers"
    start: float
    end: float
    speaker: str | None
    """None only in a final turn, for the first moments of a voice that may yet be named."""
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
