"""Labelled speech on disk, and which speakers are kept for calibration."""

import csv
import zlib
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from streamid.audio import files
from streamid.compute.arrays import Floats
from streamid.errors import UsageError
from streamid.frontend.spectra import WIDE_RATE
from streamid.training.channels import Channels

_HELD_OUT_ONE_IN = 10


@dataclass(frozen=True)
class TrainingSpeaker:
    """One speaker. Voices of one `source` were recorded alike, and so make hard impostors."""

    name: str
    source: str
    paths: tuple[Path, ...]

    @property
    def seed(self) -> int:
        return zlib.crc32(self.name.encode())

    @property
    def held_out(self) -> bool:
        """Decided by the name alone, so that `train` and `calibrate` agree."""
        return self.seed % _HELD_OUT_ONE_IN == 0

    def read(self) -> Floats:
        return np.concatenate([files.read(path, WIDE_RATE) for path in self.paths])


def find_voices(folder: Path) -> list[TrainingSpeaker]:
    """A `<name>/<audio>` tree, or the `file` and `speaker` columns of its index.tsv."""
    index = folder / "index.tsv"
    if not index.exists():
        people = files.find_by_speaker(folder)
        return [TrainingSpeaker(name, "", tuple(paths)) for name, paths in people.items() if paths]
    listed = defaultdict(list)
    with index.open(encoding="utf-8-sig", errors="replace", newline="") as lines:
        rows = csv.DictReader(lines, delimiter="\t", restval="")
        if not {"file", "speaker"} <= set(rows.fieldnames or ()):
            raise UsageError(f"{index}: the first line must name the columns file and speaker")
        for row in rows:
            if row["file"].strip():
                listed[row["speaker"].strip()].append(folder / row["file"].strip())
    return [TrainingSpeaker(name, paths[0].parent.name, tuple(paths)) for name, paths in listed.items()]


def sample(voices: list[TrainingSpeaker], most: int, rng: np.random.Generator) -> list[TrainingSpeaker]:
    return [voices[i] for i in sorted(rng.permutation(len(voices))[:most])]


def read_channels(rooms: Path | None, noises: Path | None) -> Channels:
    return Channels(read_sounds(rooms), read_sounds(noises))


def read_sounds(folder: Path | None) -> list[Floats]:
    if folder is None:
        return []
    if not (paths := files.find(folder)):
        raise UsageError(f"{folder}: no recordings in this folder")
    return [files.read(path, WIDE_RATE) for path in paths]
