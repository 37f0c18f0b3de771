"""Labelled speech: a folder of speakers, a folder with an index.tsv, or a Kaldi data folder."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from streamid.audio import files
from streamid.errors import UsageError
from streamid.evaluation.lines import composed, locate, records, seconds


@dataclass(frozen=True, slots=True)
class Utterance:
    """A recording, or the part of one between two times."""

    path: Path
    start: float = 0.0
    end: float | None = None


@dataclass(frozen=True)
class Corpus:
    utterances: dict[str, Utterance]
    speakers: dict[str, list[str]]
    """Each one's utterances, in order."""


def read_listed(folder: Path) -> Corpus | None:
    """None if nothing in the folder lists its recordings."""
    if (folder / "wav.scp").is_file():
        return read_kaldi(folder)
    return _read_index(folder / "index.tsv") if (folder / "index.tsv").exists() else None


def read_speakers(folder: Path) -> Corpus:
    if corpus := read_listed(folder):
        if not corpus.speakers:
            raise UsageError(f"{folder}: needs utt2spk or spk2utt, to say who speaks")
        return corpus
    people = {composed(name): paths for name, paths in files.find_by_speaker(folder).items() if paths}
    return Corpus(
        {str(path): Utterance(path) for paths in people.values() for path in paths},
        {name: [str(path) for path in paths] for name, paths in people.items()},
    )


def _read_index(path: Path) -> Corpus:
    """Its columns are `file` and `speaker`, and for parts of files `start` and `end`."""
    lines = list(records(path, stripped=False))
    delimiter = next((mark for mark in "\t;," if lines and mark in lines[0][1]), "\t")
    rows = [(where, _cells(line, delimiter, where)) for where, line in lines]
    columns = [cell.lower() for cell in rows[0][1]] if rows else []
    if not {"file", "speaker"} <= set(columns) or len(rows) < 2:
        raise UsageError(f"{path}: needs a first line that names the columns file and speaker, then rows")
    utterances: dict[str, Utterance] = {}
    owners: dict[str, str] = {}
    for where, cells in rows[1:]:
        row = defaultdict(str, zip(columns, cells, strict=False))
        if not (row["file"] and row["speaker"]):
            raise UsageError(f"{where}: needs a file and a speaker")
        key, utterance = composed(row["file"]), Utterance(locate(row["file"], [path.parent]))
        if row["start"] and row["end"]:
            key, utterance = f"{key}@{row['start']}", _part(utterance, row["start"], row["end"], where)
        utterances[key] = utterance
        _assign(owners, key, composed(row["speaker"]), where)
    return Corpus(utterances, _by_speaker(owners.items()))


def _cells(line: str, delimiter: str, where: str) -> list[str]:
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter))]
    except csv.Error as error:
        raise UsageError(f"{where}: {error}") from None


def _assign(owners: dict[str, str], key: str, speaker: str, where: str) -> None:
    if owners.setdefault(key, speaker) != speaker:
        raise UsageError(f"{where}: {key!r} already belongs to {owners[key]!r}")


def _by_speaker(owners: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    speakers = defaultdict(list)
    for key, speaker in owners:
        speakers[speaker].append(key)
    return dict(speakers)


def _part(recording: Utterance, first: str, last: str, where: str) -> Utterance:
    start = seconds(first, where)
    end = None if re.fullmatch(r"-1(\.0*)?", last) else seconds(last, where)
    if end is not None and end <= start:
        raise UsageError(f"{where}: the end must come after the start")
    return Utterance(recording.path, start, end)


def read_kaldi(folder: Path) -> Corpus:
    utterances = {key: Utterance(path) for key, path in _recordings(folder)}
    listed_in = "wav.scp"
    if (folder / "segments").exists():
        utterances, listed_in = dict(_segments(folder / "segments", utterances)), "segments"
    owners: dict[str, str] = {}
    for where, key, speaker in _owners(folder):
        if key not in utterances:
            raise UsageError(f"{where}: {key!r} is not in {listed_in}")
        _assign(owners, key, speaker, where)
    return Corpus(utterances, _by_speaker(sorted(owners.items())))


def _table(path: Path, form: str, values: int | None = None) -> Iterator[tuple[str, str, str]]:
    """Place, key and the rest of each line, which has so many values."""
    seen: dict[str, str] = {}
    for where, line in records(path):
        key, *rest = line.split(maxsplit=1)
        if not rest or values not in (None, len(rest[0].split())):
            raise UsageError(f"{where}: expected `{form}`")
        if seen.setdefault(key, rest[0]) != rest[0]:
            raise UsageError(f"{where}: {key!r} is listed twice")
        yield where, composed(key), rest[0]


def _recordings(folder: Path) -> Iterator[tuple[str, Path]]:
    # Kaldi's recipes run two folders above their data.
    places = [Path(), folder, *folder.resolve().parents[:2]]
    for where, key, value in _table(folder / "wav.scp", "<recording> <audio path>"):
        if value.endswith("|"):
            raise UsageError(f"{where}: this is a shell command, and none is run; list the audio file itself")
        yield key, locate(value.strip("\"'"), places)


def _segments(path: Path, recordings: dict[str, Utterance]) -> Iterator[tuple[str, Utterance]]:
    for where, key, rest in _table(path, "<utterance> <recording> <start> <end>", 3):
        recording, first, last = composed(rest).split()
        if recording not in recordings:
            raise UsageError(f"{where}: {recording!r} is not in wav.scp")
        yield key, _part(recordings[recording], first, last, where)


def _owners(folder: Path) -> Iterator[tuple[str, str, str]]:
    if (folder / "utt2spk").exists():
        for where, key, speaker in _table(folder / "utt2spk", "<utterance> <speaker>", 1):
            yield where, key, composed(speaker)
    elif (folder / "spk2utt").exists():
        for where, speaker, keys in _table(folder / "spk2utt", "<speaker> <utterance>..."):
            yield from ((where, key, speaker) for key in composed(keys).split())
