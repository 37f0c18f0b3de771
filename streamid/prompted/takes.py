"""Recordings of digits with their text, and what is kept of them."""

import dataclasses
import math
import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import Annotated, NamedTuple, Protocol

import numpy as np
from pydantic import Field

from streamid.audio import files
from streamid.audio.clips import Clip
from streamid.audio.formats import AudioFormat
from streamid.audio.source import Audio, AudioSource
from streamid.compute.arrays import Floats
from streamid.compute.hmm import States
from streamid.engine.parties import only_party
from streamid.engine.stream import Stream
from streamid.errors import EnrollmentError, UsageError
from streamid.frontend.spectra import WIDE_RATE
from streamid.prompted.attachment import Attachment
from streamid.tasks.enroll import Record
from streamid.tasks.task import Task

MOST_TAKES = 100
_MOST_DIGITS = 50
_LONGEST_SECONDS = 90
_FEWEST_DIGITS = 4  # the cepstral mean of fewer says more about them than about the channel
_JOINED_FILES = 10
_GAP_SAMPLES = WIDE_RATE // 4
_LARGEST_SUM = 1e8


class Listener(Protocol):
    def stream(self, task: Task, audio_format: AudioFormat) -> Stream: ...


class Take(NamedTuple):
    clip: Clip
    digits: str
    since: int | None = None
    """The store's revision when its lesson began."""


class DigitRecord(Attachment):
    """It holds no audio: that is among the person's recordings, if the store keeps any."""

    KIND = "digits"

    model: str
    texts: dict[str, Annotated[str, Field(pattern=f"^[0-9]{{1,{_MOST_DIGITS}}}$")]] = Field(
        min_length=1, max_length=MOST_TAKES
    )
    """By the digest of each recording."""
    sums: bytes = Field(repr=False)

    def statistics(self, states: States) -> Floats:
        if len(self.sums) != 4 * math.prod(states.statistics_shape):
            raise self.damaged()
        sums = np.frombuffer(self.sums, "<f4").reshape(states.statistics_shape)
        if not ((np.abs(sums) < _LARGEST_SUM).all() and (sums[..., 0] >= 0).all()):
            raise self.damaged()
        return sums


def digits_in(text: str) -> str:
    """`35-72-41` and `3 5 7 2 4 1` are the same six digits."""
    digits = re.sub(r"[\s,.-]", "", text)
    if not (digits.isdecimal() and len(digits) <= _MOST_DIGITS):
        raise UsageError(
            f"{text[:60]!r}: the text of a recording must be 1 to {_MOST_DIGITS} digits, given before it"
        )
    return "".join(str(unicodedata.decimal(digit)) for digit in digits)


def read_takes(recognizer: Listener, recordings: Iterable[tuple[Audio, str]]) -> Iterator[Take]:
    """Files of very few digits are joined to each other."""
    listed = [
        (AudioSource.of(audio, max_seconds=_LONGEST_SECONDS), digits_in(text)) for audio, text in recordings
    ]
    short = [one for one in listed if len(one[1]) < _FEWEST_DIGITS]
    joined = math.ceil(len(short) / _JOINED_FILES)
    groups = [[one] for one in listed if len(one[1]) >= _FEWEST_DIGITS]
    for group in groups + [short[start::joined] for start in range(joined)]:
        sources, texts = zip(*group, strict=True)
        source = ", ".join(one.name for one in sources)
        audio = [np.pad(_read(one), (0, _GAP_SAMPLES)) for one in sources]
        recognizer.stream(record := Record(), AudioFormat(WIDE_RATE, "f32le")).play(audio)
        if not (clips := record.clips()):
            raise EnrollmentError(f"{source}: no speech")
        yield Take(dataclasses.replace(clips[0], source=source), "".join(texts))


def _read(source: AudioSource) -> Floats:
    rate, pieces = only_party(source).open_mono()
    return np.concatenate(list(files.resampled(pieces, rate, WIDE_RATE)))
