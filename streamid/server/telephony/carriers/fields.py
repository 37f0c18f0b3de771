"""Finds a call's parameters among its URL's and its carrier's fields, which the user's application shares.

A field that looks like a parameter is either obeyed or refused: a dropped claim would pass unnoticed.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from streamid import fast_json
from streamid.errors import UsageError
from streamid.server.telephony.carriers.parameters import Match, Parameters, match, squeezed

Pairs = Iterable[tuple[str, Any]]

_MOST_FIELDS = 2000
_LONGEST_MESSAGE = 1 << 16
_ASSIGNMENTS = re.compile(r"(?:[\w.-]+=[^&,;^\s]*+[&,;^\s]*+)+")
_ASSIGNMENT = re.compile(r"""(?<![\w.-])([\w.-]++)[\\"' ]*+[=:][\\"' ]*+([^=&,;^\s\\"'{}\[\]]*)""")


class _Object(dict[str, Any]):
    """A JSON object that remembers repeated keys."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self.pairs = pairs


def decoded(message: str | bytes) -> Any:
    """JSON that may hold parameters. `fast_json` would keep only the last of a repeated key."""
    if len(message) > _LONGEST_MESSAGE:
        raise UsageError(f"a message with a call's fields may have {_LONGEST_MESSAGE} characters")
    fast_json.loads(message)  # which alone refuses NaN and text that is not Unicode
    return json.loads(message, object_pairs_hook=_Object)


def pairs_of(fields: Any) -> Pairs:
    """Of an object, or a list of names and values."""
    if isinstance(fields, list):
        return [(pair["name"], pair.get("value")) for pair in fields]
    return fields.pairs if isinstance(fields, _Object) else list((fields or {}).items())


def assignments_in(text: str) -> Pairs:
    """Whatever in free text reads as `name=value` or `name: value`."""
    return _ASSIGNMENT.findall(text[:_LONGEST_MESSAGE])


def _text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


class Fields:
    """Faults wait until `parameters`, so that the call's id is known when it is refused."""

    def __init__(self, extras: Mapping[str, str] | None = None) -> None:
        """`extras` are a carrier's own settings: each squeezed spelling, and the name to keep it under."""
        self._extras = extras or {}
        self._values: dict[str, list[Any]] = {}
        self._doubts: list[tuple[str, Any, Match]] = []
        self._room = _MOST_FIELDS

    def add(self, pairs: Pairs, *, shared: bool = False) -> None:
        for key, value in self._counted(pairs):
            if name := self._extras.get(squeezed(key)):
                self._values.setdefault(name, []).append(value)
            elif (found := match(key, value, shared=shared)) is None:
                self.screen(_inside(key, value))
            elif found.exact and found.name:
                self._values.setdefault(found.name, []).append(value)
            else:
                self._doubts.append((key, value, found))

    def screen(self, pairs: Pairs) -> None:
        """Fields from where no parameter is read, and all that they hold."""
        unread = [pairs]
        while unread:
            for key, value in self._counted(unread.pop()):
                if found := match(key, value, shared=True):
                    self._doubts.append((key, value, found))
                else:
                    unread.append(_inside(key, value))

    @property
    def names(self) -> set[str]:
        return set(self._values)

    def first(self, name: str) -> Any:
        return self._values.get(name, [None])[0]

    def only(self, name: str, meaning: Callable[[Any], object] = _text) -> Any:
        """The value, if there is one, on which all that give it agree."""
        if len(set(map(meaning, self._values.get(name, ())))) > 1:
            raise UsageError(f"call parameter {name}: given twice, with different values")
        return self.first(name)

    def default(self, name: str, value: object) -> None:
        if value is not None:
            self._values.setdefault(name, [value])

    def parameters(self) -> Parameters:
        self._refuse_doubts(self)
        return Parameters.parse(
            {name: self.only(name) for name in Parameters.model_fields.keys() & self.names}
        )

    def claim_after(self, start: Fields) -> str | None:
        """For fields that came in mid-call. They may repeat the start's, but change only the claim."""
        self._refuse_doubts(start)
        for name in sorted(self.names - {"claim"}):
            if not start._has(name, self.only(name)) and start._needs(name):
                raise UsageError(f"call parameter {name}: it must come before the audio")
        return Parameters.parse({"claim": self.only("claim")}).claim

    def _refuse_doubts(self, start: Fields) -> None:
        if self._room < 0:
            raise UsageError(f"a call may have {_MOST_FIELDS} fields, counting those inside others")
        for key, value, found in self._doubts:
            if found.name is None:
                raise UsageError(f"unknown call parameter {key[:40]!r}")
            if not start._has(found.name, value) and start._needs(found.name):
                raise UsageError(
                    f"call parameter {key[:40]!r} is misspelt or misplaced; use streamid_{found.name}, "
                    "outside any other field, or rename it if it is your application's"
                )

    def _has(self, name: str, value: object) -> bool:
        return name in self._values and _text(self.first(name)) == _text(value)

    def _needs(self, name: str) -> bool:
        return name != "consent" or "enroll" in self._values

    def _counted(self, pairs: Pairs) -> Iterator[tuple[str, Any]]:
        """An empty value, as from an unset dialplan variable, is no value."""
        for key, value in pairs:
            self._room -= 1
            if self._room < 0:
                return
            if value not in ("", None):
                yield key, value


def _inside(key: str, value: Any) -> Pairs:
    """The fields that a value holds: as an object, as a list, or written out as text."""
    if isinstance(value, str):
        if _ASSIGNMENTS.fullmatch(value):
            value = _Object(list(assignments_in(value)))
        elif value.lstrip().startswith(("{", "[")):
            with suppress(ValueError, RecursionError):
                value = decoded(value)
    if isinstance(value, list):
        return ((key, item) for item in value)
    if not isinstance(value, dict):
        return ()
    if "value" in value and isinstance(name := value.get("name", value.get("key")), str):
        return [(name, value["value"])]
    prefix = "streamid." if key.lower() == "streamid" else ""
    return ((prefix + name, inner) for name, inner in pairs_of(value))
