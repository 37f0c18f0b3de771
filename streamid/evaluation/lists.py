"""The one reader of trial lists, as recipes, people and spreadsheets write them.

Cells are parted by tabs, semicolons, commas or spaces, and may be quoted. A label is first or last.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from streamid.errors import UsageError
from streamid.evaluation.lines import records

_LABELS = dict.fromkeys("target tgt true 1 1.0".split(), True) | dict.fromkeys(
    "nontarget non-target non_target imp impostor false 0 0.0".split(), False
)
_HEADING = re.compile(
    r"(enroll?(ment)?|test|model|segment|label|key|target|speaker|utt|path|file|wav|audio|name|claim"
    r"|recording|id|type)[_ -]?(id|type|path|file|name|utt|wav|[12ab])?",
    re.IGNORECASE,
)
_MOST_TITLE_LINES = 4
_QUOTED = r"\"(?:[^\"]|\"\")*\"|'[^']*'|\u201c[^\u201d]*\u201d|\u2018[^\u2019]*\u2019"
_GAP = re.compile(rf"(?<![^\s,;])(?:{_QUOTED})(?![^\s,;])|(?P<gap>[\s,;]+)")
_LONGEST_LINE = 10_000


class Row(NamedTuple):
    where: str
    text: str

    def cells(self) -> list[str]:
        """For cells that hold no spaces."""
        edges = [0, *(edge for gap in self._gaps() for edge in gap.span()), len(self.text)]
        return [_unquoted(self.text[a:b]) for a, b in zip(edges[::2], edges[1::2], strict=True)]

    def splits(self) -> list[tuple[str, str]]:
        """Every way to read this as two cells, the likeliest first: names and paths may hold spaces."""
        return [self._around(gap) for gap in sorted(self._gaps(), key=_weakness)]

    def only_split(self) -> tuple[str, str] | None:
        """The two cells, if the separators leave no doubt."""
        gaps = sorted(self._gaps(), key=_weakness)
        if not gaps or (len(gaps) > 1 and _weakness(gaps[0]) == _weakness(gaps[1])):
            return None
        return self._around(gaps[0])

    def label_at(self, end: int) -> tuple[str, Row]:
        """The first (0) or last (-1) cell, and the row without it."""
        if not (gaps := self._gaps()):
            return _unquoted(self.text), Row(self.where, "")
        before, after = self.text[: gaps[end].start()], self.text[gaps[end].end() :]
        label, rest = (after, before) if end else (before, after)
        return _unquoted(label), Row(self.where, rest)

    def without_label(self) -> list[Row]:
        """What is left for each end that could be a label."""
        return [rest for label, rest in map(self.label_at, (0, -1)) if label.lower() in _LABELS]

    def _gaps(self) -> list[re.Match[str]]:
        return [match for match in _GAP.finditer(self.text) if match["gap"]]

    def _around(self, gap: re.Match[str]) -> tuple[str, str]:
        return _unquoted(self.text[: gap.start()]), _unquoted(self.text[gap.end() :])


def read_rows(path: Path) -> list[Row]:
    """Without a header, and any title above it."""
    rows = [Row(where, line.strip(",; \t")) for where, line in records(path)]
    if long := next((row for row in rows if len(row.text) > _LONGEST_LINE), None):
        raise UsageError(f"{long.where}: longer than {_LONGEST_LINE} characters")
    for number, row in enumerate(rows[: _MOST_TITLE_LINES + 1]):
        if all(_HEADING.fullmatch(cell) for cell in row.cells()):
            del rows[: number + 1]
            break
        if row.without_label():
            break
    if not rows:
        raise UsageError(f"{path}: holds no trials")
    return rows


def labelled(rows: list[Row], form: str) -> Iterator[tuple[bool, Row]]:
    """Whether each row is a target trial, and the rest of it. `form` is what an error asks for."""
    firsts, lasts = ([row.label_at(end) for row in rows] for end in (0, -1))
    first, last = (sum(label.lower() in _LABELS for label, _ in own) for own in (firsts, lasts))
    if not rows:
        return
    first_is_number, last_is_number = firsts[0][0][:1].isdigit(), lasts[0][0][:1].isdigit()
    if first == last == len(rows) and first_is_number == last_is_number:
        raise UsageError(f"{rows[0].where}: the first and last columns could both be labels; use {form}")
    for label, rest in firsts if first > last or (first == last and last_is_number) else lasts:
        if (target := _LABELS.get(label.lower())) is None:
            raise UsageError(f"{rest.where}: {label!r} is not a label; expected {form}")
        yield target, rest


def _weakness(gap: re.Match[str]) -> int:
    return next((rank for rank, mark in enumerate("\t;,") if mark in gap[0]), 3)


def _unquoted(text: str) -> str:
    return text[1:-1].replace('""', '"').strip() if re.fullmatch(_QUOTED, text) else text
