"""Lists of `<name> <audio path>`, in which both may hold spaces."""

import os
import re
import unicodedata
from pathlib import Path

from streamid.cli.batch import Batch
from streamid.config.section import read_text
from streamid.errors import NotEnrolledError, UsageError
from streamid.scoring.gallery import Gallery

_QUOTES = ('""', "''", "\u201c\u201d", "\u2018\u2019")


def read_trials(path: Path, gallery: Gallery, batch: Batch) -> list[tuple[str, Path]]:
    """A relative path is looked for in the current folder, then beside the list."""
    lines = [(number, line.strip()) for number, line in enumerate(read_text(path).split("\n"), 1)]
    lines = [(number, line) for number, line in lines if line and not line.startswith("#")]
    if not lines:
        raise UsageError(f"{path}: holds no trials")
    trials = []
    for number, line in lines:
        with batch.item(), UsageError.about(f"{path}:{number}"), NotEnrolledError.about(f"{path}:{number}"):
            trials.append(_parse(line, path.parent, gallery))
    return trials


def _parse(line: str, folder: Path, gallery: Gallery) -> tuple[str, Path]:
    splits = [
        (unicodedata.normalize("NFC", _unquoted(line[: gap.start()])), _unquoted(line[gap.end() :]))
        for gap in re.finditer(r"\s+", line[:1000])
    ]
    if not splits:
        raise UsageError("expected `<name> <audio path>`")
    readings = [(name, _located(Path(rest), folder)) for name, rest in splits if name in gallery.positions]
    if not readings:
        gallery.position(splits[0][0])
    return next((reading for reading in readings if os.path.exists(reading[1])), readings[-1])


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] + text[-1] in _QUOTES else text


def _located(path: Path, folder: Path) -> Path:
    return folder / path if not os.path.exists(path) and os.path.exists(folder / path) else path
