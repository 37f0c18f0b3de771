"""Recordings on disk: finding them in folders, and reading short ones whole."""

import mimetypes
import os
import re
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

import numpy as np
import soxr

from streamid.audio.kinds import RECORDING_SUFFIXES
from streamid.audio.source import AudioSource
from streamid.compute.arrays import Floats
from streamid.errors import AudioError

_MOST_SAMPLES_IN_MEMORY = 1 << 28  # a gigabyte
_DOCUMENT_TYPES = ("text/", "image/", "application/json", "application/pdf", "application/vnd.ms")
_DOCUMENT_SUFFIXES = frozenset(
    ".7z .ark .db .db-shm .db-wal .docx .export .gz .ini .lnk .log .npy .npz .odt .ods .onnx .parquet .pkl "
    ".pptx .pt .pyc .rtf .sqlite .srt .tar .textgrid .tgz .webp .xlsx .xml .zip".split()
)
_PACKED = (".gz", ".zip", ".7z")
_NOT_TEXT = re.compile("[\0-\x08\x0e-\x1a\x7f\ufffd]")


def read(audio: Path | AudioSource, rate: int) -> Floats:
    """A whole recording in memory, mono, at this rate."""
    own_rate, pieces = AudioSource.of(audio, max_seconds=_MOST_SAMPLES_IN_MEMORY / rate).open_mono()
    return np.concatenate(list(resampled(pieces, own_rate, rate)))


def resampled(pieces: Iterable[Floats], own_rate: int, rate: int) -> Iterator[Floats]:
    if own_rate == rate:
        yield from pieces
        return
    resampler = soxr.ResampleStream(own_rate, rate, 1)
    yield from map(resampler.resample_chunk, pieces)
    yield resampler.resample_chunk(np.empty(0, np.float32), last=True)


def find(path: Path) -> list[Path]:
    """The file itself, or the recordings under a folder: all but hidden files and documents."""
    if not os.path.isdir(path):
        return [path]
    found: list[Path] = []
    visited = set()  # links can form a loop
    for folder, folders, names in os.walk(path, onerror=_refuse_folder, followlinks=True):
        if (real := os.path.realpath(folder)) in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        paths = (Path(folder, name) for name in names if not name.startswith("."))
        found += filter(_may_be_recording, paths)
    return sorted(found)


def _may_be_recording(path: Path) -> bool:
    """A file of no known kind counts, so that it is read or refused, and never passed over in silence."""
    suffix, inner = path.suffix.lower(), Path(path.stem).suffix.lower()
    if suffix in RECORDING_SUFFIXES or (suffix in _PACKED and inner in RECORDING_SUFFIXES):
        return True
    if suffix in _DOCUMENT_SUFFIXES or _media_types().get(suffix, "").startswith(_DOCUMENT_TYPES):
        return False
    if not path.is_file():
        return False
    try:
        with path.open(encoding="utf-8", errors="replace") as file:
            return bool(_NOT_TEXT.search(file.read(1 << 14)))
    except OSError:
        return True


@cache
def _media_types() -> dict[str, str]:
    """Python's own table, which is the same on every system."""
    return mimetypes.MimeTypes().types_map[True]


def _refuse_folder(error: OSError) -> None:
    raise AudioError(f"{error.filename}: {error.strerror}") from error


def find_by_speaker(folder: Path) -> dict[str, list[Path]]:
    """The recordings of a `<name>/<audio files>` tree."""
    if not folder.is_dir():
        raise AudioError(f"{folder}: no such folder")
    people = (p for p in sorted(folder.iterdir()) if p.is_dir() and not p.name.startswith("."))
    recordings = {person.name: find(person) for person in people}
    if not any(recordings.values()):
        raise AudioError(f"{folder}: no recordings; expected {folder}/<name>/<audio files>")
    return recordings
