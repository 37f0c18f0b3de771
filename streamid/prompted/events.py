"""What a prompted stream reports."""

from dataclasses import dataclass, field
from typing import ClassVar

from streamid.tasks.events import Enrollment, Event, Verification


@dataclass(frozen=True, slots=True)
class Prompt(Event):
    """Digits to say, one by one."""

    type: ClassVar[str] = "prompt"
    digits: str = field(repr=False)
    seconds: float
    """Allowed for saying them."""
    remaining: int = 0
    """Prompts after this one."""
    again: bool = False
    """The last try did not sound like these digits."""


@dataclass(frozen=True, slots=True)
class Question(Event):
    type: ClassVar[str] = "question"
    question: str = field(repr=False)
    seconds: float
    """Left for answering."""
    tries: int


@dataclass(frozen=True, slots=True)
class PromptVerdict(Verification):
    """`reason` is the check that settled it, and `final` is false while a question is open."""


@dataclass(frozen=True, slots=True)
class DigitEnrollment(Enrollment):
    takes: int
    """Of the digit that has the fewest."""
