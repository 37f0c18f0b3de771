"""What the text formats share: records, times and paths."""

import math
import os
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path

from streamid.config.section import read_text
from streamid.errors import UsageError


def records(path: Path, *, stripped: bool = True) -> Iterator[tuple[str, str]]:
    """Each line that is neither blank nor a comment, after its `file:line`."""
    for number, line in enumerate(read_text(path).split("\n"), 1):
        line = line.lstrip("\ufeff")  # joined files have a mark in the middle
        if (bare := line.strip()).strip(",; \t") and not bare.startswith(("#", ";;")):
            yield f"{path}:{number}", bare if stripped else line


def composed(text: str) -> str:
    """Names from a Mac's folders must match those in a list."""
    return unicodedata.normalize("NFC", text)


def number_or_nan(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def seconds(text: str, where: str) -> float:
    if not 0 <= (value := number_or_nan(text)) < math.inf:
        raise UsageError(f"{where}: {text!r} is not a number of seconds, such as 4.25")
    return value


def locate(text: str, folders: Sequence[Path]) -> Path:
    """The path under the first of these folders that has it, or else under the first of all."""
    spellings = dict.fromkeys([text, text.replace("\\", "/")])
    places = [folder / spelling for folder in folders for spelling in spellings]
    return next((place for place in places if os.path.exists(place)), places[0])
