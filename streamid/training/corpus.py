"""Labelled speech on disk, and which speakers are kept for calibration."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from streamid.audio import files
from streamid.audio.source import AudioSource, ReadOptions
from streamid.compute.arrays import Floats
from streamid.errors import AudioError, UsageError
from streamid.evaluation.corpus import Utterance, read_speakers
from streamid.evaluation.reading import by_recording, excerpts
from streamid.frontend.spectra import WIDE_RATE
from streamid.training.channels import Channels

_HELD_OUT_ONE_IN = 10
_MOST_SAMPLES = 600 * WIDE_RATE


@dataclass(frozen=True)
class TrainingSpeaker:
    """One speaker. Voices of one `source` were recorded alike, and so make hard impostors."""

    name: str
    source: str
    utterances: tuple[Utterance, ...]
    options: ReadOptions = field(default_factory=ReadOptions, compare=False)

    @property
    def paths(self) -> tuple[Path, ...]:
        return tuple(utterance.path for utterance in self.utterances)

    @property
    def seed(self) -> int:
        return zlib.crc32(self.name.encode())

    @property
    def held_out(self) -> bool:
        """Decided by the name alone, so that `train` and `calibrate` agree."""
        return self.seed % _HELD_OUT_ONE_IN == 0

    def read(self) -> Floats:
        """The first ten minutes, at 16 kHz. The rest is not decoded."""
        pieces, length = [], 0
        for piece in self._pieces():
            pieces.append(piece)
            if (length := length + len(piece)) >= _MOST_SAMPLES:
                break
        return np.concatenate(pieces)[:_MOST_SAMPLES]

    def _pieces(self) -> Iterator[Floats]:
        for path, own in by_recording(self.utterances).items():
            for utterance, audio in excerpts(AudioSource.of(path, **self.options), own):
                if audio is None:
                    raise AudioError(f"{path}: has no audio at the segment from {utterance.start:g} s")
                yield from files.resampled(audio, audio.rate, WIDE_RATE)


def find_voices(folder: Path, options: ReadOptions | None = None) -> list[TrainingSpeaker]:
    """Speakers whose first recordings share a folder have one source."""
    corpus = read_speakers(folder)
    own = {name: tuple(corpus.utterances[key] for key in keys) for name, keys in corpus.speakers.items()}
    places = {name: utterances[0].path.parent for name, utterances in own.items()}
    shared = len(set(places.values())) < len(places)
    return [
        TrainingSpeaker(name, places[name].name if shared else "", own[name], options or {}) for name in own
    ]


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
