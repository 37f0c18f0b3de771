"""Speakers' names: any text, compared in one normal form and shown safely."""

import unicodedata
from collections.abc import Iterable

from streamid.errors import UsageError

LONGEST_NAME = 200


def normal_name(name: str) -> str:
    """The same name typed on a Mac and on Linux is one person."""
    name = unicodedata.normalize("NFC", name.strip())
    if not 0 < len(name) <= LONGEST_NAME:
        raise UsageError(f"a name must have 1 to {LONGEST_NAME} characters")
    if any(c == "\0" or unicodedata.category(c) == "Cs" for c in name):
        raise UsageError("a name is not valid text")
    return name


def printable(text: str) -> str:
    """Line breaks and terminal codes as visible escapes."""
    if text.isprintable():
        return text
    hidden = ("Cc", "Cs", "Zl", "Zp")
    return "".join(repr(c)[1:-1] if unicodedata.category(c) in hidden else c for c in text)


def normal_names(names: Iterable[str]) -> tuple[str, ...]:
    """A lone name is not taken for its letters."""
    return tuple(map(normal_name, [names] if isinstance(names, str) else names))
