"""Recordings of meetings with their reference turns (RTTM) and scoring regions (UEM)."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from streamid.audio import files
from streamid.errors import UsageError
from streamid.evaluation.diarization import Span
from streamid.evaluation.lines import composed, records, seconds
from streamid.transcripts.formats import rttm_field

_OTHER_RTTM_TYPES = frozenset(
    "A/P CB EDIT FILLER IP LEXEME NO_RT_METADATA NON-LEX NON-SPEECH NOSCORE SEGMENT SPKR-INFO SU".split()
)
_Spans = dict[str, list[Span]]


@dataclass(frozen=True)
class Meeting:
    turns: list[Span]
    regions: list[Span] | None
    """None: the whole recording."""


def read_rttm(path: Path) -> _Spans:
    turns = defaultdict(list)
    for where, line in records(path):
        fields = composed(line).split()
        if fields[0].upper() in _OTHER_RTTM_TYPES:
            continue
        # Some tools leave the last fields out; a word there is the rest of a name with a space.
        if fields[0].upper() != "SPEAKER" or not 8 <= len(fields) <= 10 or "".join(fields[8:9]).isalpha():
            raise UsageError(
                f"{where}: expected `SPEAKER <recording> 1 <start> <duration> <NA> <NA> <name> <NA> <NA>`,"
                " with no space in a name"
            )
        start = seconds(fields[3], where)
        turns[fields[1]].append(Span(start, start + seconds(fields[4], where), fields[7]))
    return dict(turns)


def read_uem(path: Path) -> _Spans:
    regions = defaultdict(list)
    for where, line in records(path):
        fields = composed(line).split()
        if len(fields) != 4 or (start := seconds(fields[2], where)) >= (end := seconds(fields[3], where)):
            raise UsageError(f"{where}: expected `<recording> 1 <start> <end>`, with the end after the start")
        regions[fields[0]].append(Span(start, end))
    return dict(regions)


def find_meetings(
    audio: Path, references: Path | None, complain: Callable[[str], None]
) -> dict[Path, Meeting | None]:
    """`references` is an RTTM file or a folder; by default, the audio's. None: one has no reference."""
    for given in filter(None, (audio, references)):
        if not given.exists():
            raise UsageError(f"{given}: no such file or folder")
    recordings = {path: _identifier(path) for path in files.find(audio)}
    if not recordings:
        raise UsageError(f"{audio}: no recordings in this folder")
    name, count = Counter(recordings.values()).most_common(1)[0]
    if count > 1:
        raise UsageError(f"{audio}: {count} recordings are named {name!r}; references go by name")
    place = references or (audio if audio.is_dir() else audio.with_suffix(".rttm"))
    if place.is_dir():
        rttms, uems = (sorted(place.rglob(f"[!.]*.{kind}")) for kind in ("rttm", "uem"))
    else:
        rttms, uems = [place], [path for path in [place.with_suffix(".uem")] if path.exists()]
    names = set(recordings.values())
    turns, regions = _gathered(rttms, read_rttm, names), _gathered(uems, read_uem, names)
    if not names & set(turns):
        raise UsageError(f"{place}: no RTTM turns for a recording such as {name!r}")
    for path, name in recordings.items():
        if name not in turns:
            complain(f"{path}: no RTTM turns for {name!r} in {place}")
    return {
        path: Meeting(turns[name], regions.get(name)) if name in turns else None
        for path, name in recordings.items()
    }


def _identifier(path: Path) -> str:
    return rttm_field(composed(path.stem))


def _gathered(paths: list[Path], read: Callable[[Path], _Spans], recordings: set[str]) -> _Spans:
    """A file that is named as a recording, and is about just one, is that recording's."""
    found: _Spans = {}
    for path in paths:
        spans = read(path)
        if len(spans) == 1 and _identifier(path) in recordings:
            spans = {_identifier(path): next(iter(spans.values()))}
        for name, own in spans.items():
            if sorted(found.setdefault(name, own)) != sorted(own):
                raise UsageError(f"{path}: another file gives different times for {name!r}")
    return found
