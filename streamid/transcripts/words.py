"""Words with their times: in a transcript's cues, and under a speaker's name."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

LATEST_SECONDS = 1_000_000  # over eleven days

# Thai, Lao, Tibetan, Burmese, Khmer, Japanese and Chinese, with their punctuation.
UNSPACED = re.compile(
    "[\u0e00-\u109f\u1780-\u17ff\u3000-\u30ff\u3400-\u9fff\uf900-\ufaff\uff00-\uff9f\U00020000-\U0003ffff]"
)
_SENTENCE_END = re.compile("[.?!\u2026\u3002\uff01\uff1f\u061f\u0964][\"')\u201d\u00bb\u300d]*$")


class SpeakerTurn(Protocol):
    """What is needed of a meeting's `Turn`."""

    @property
    def start(self) -> float: ...
    @property
    def end(self) -> float: ...
    @property
    def speaker(self) -> str | None: ...
    @property
    def enrolled(self) -> bool: ...


@dataclass(frozen=True, slots=True)
class Word:
    """The least text that has its own time: a whole cue, if its words have none."""

    start: float
    end: float
    text: str
    """With the space before it, if there is one."""

    @property
    def ends_sentence(self) -> bool:
        return _SENTENCE_END.search(self.text[-4:]) is not None


@dataclass(frozen=True, slots=True)
class Cue:
    start: float
    end: float
    words: tuple[Word, ...]

    @property
    def text(self) -> str:
        return "".join(word.text for word in self.words).strip(" ")


@dataclass(frozen=True, slots=True)
class Passage(Cue):
    """What one person says without a break."""

    speaker: str | None
    """None for words at a time when nobody was heard."""
    enrolled: bool


def space_between(before: str, after: str) -> str:
    """What joins two lines of running text."""
    return "" if not before or (UNSPACED.match(before[-1]) and UNSPACED.match(after)) else " "


def joined(lines: Iterable[str]) -> str:
    parts = [""]
    for line in filter(None, lines):
        parts.append(space_between(parts[-1], line) + line)
    return "".join(parts)
