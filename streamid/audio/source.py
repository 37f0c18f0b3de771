"""A recording, in whichever form a caller has it, and how to read it."""

import dataclasses
import io
import logging
import math
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import IO, Any, NamedTuple, TypedDict, Unpack, cast

import av
import numpy as np
from numpy.typing import NDArray

from streamid.audio.channels import Mixer
from streamid.audio.containers import Decoder
from streamid.audio.content import Content, Place, content_of
from streamid.audio.formats import AudioFormat, require_channel
from streamid.audio.kinds import Headerless
from streamid.audio.pieces import PIECE_SAMPLES, Piece, array_pieces, frame_pieces, side_by_side
from streamid.compute.arrays import Bools, Floats
from streamid.errors import AudioError, UsageError

_log = logging.getLogger(__name__)


MAX_SECONDS = 24 * 3600
_LEAST_BYTES_A_SECOND = 400  # less than any speech codec takes
_SURELY_PLAUSIBLE_SECONDS = 600


class ReadOptions(TypedDict, total=False):
    channel: int | None
    """Hear this one alone, counted from 1."""
    audio_track: int | None
    """Counted from 1."""
    sample_rate: int | None
    """Of an array, or of audio without a header, as are the next two."""
    encoding: str | None
    channels: int | None
    max_seconds: float | None
    """Longer audio is refused. At most 24 hours."""


class Decoded(NamedTuple):
    format: AudioFormat
    pieces: Iterator[Floats]
    """[samples, channels]."""


class Muting(NamedTuple):
    step: int
    muted: Bools
    """For each so many samples."""

    def gains(self, start: int, count: int) -> Floats:
        """They glide from step to step, since a jump would click."""
        first = max(0, start // self.step - 1)
        near = ~self.muted[min(first, len(self.muted) - 1) : first + count // self.step + 4]
        steps = np.arange(start, start + count) / self.step - 0.5 - first
        return np.asarray(np.interp(steps, np.arange(len(near)), near), np.float32)


@dataclass(frozen=True, eq=False, repr=False)
class AudioSource:
    """Make one with `of`. It can be read more than once, by one thread at a time."""

    name: str
    """What messages call it."""
    _origin: Callable[[], AbstractContextManager[Content]] | NDArray[Any]
    _suffix: str = ""
    _headerless: Headerless = field(default_factory=Headerless)
    chosen_channels: tuple[int, ...] | None = None
    """Counted from 1."""
    audio_track: int | None = None
    all_tracks: bool = False
    """Unless one is chosen, the tracks' channels follow each other, as if of one track."""
    max_seconds: float = MAX_SECONDS
    muting: Muting | None = None
    notes: list[str] = field(default_factory=list)
    """What reading has left out so far. Each is also logged as a warning."""
    _peeked: list[Decoded] = field(default_factory=list, init=False)

    @classmethod
    def of(cls, audio: Audio | Content, name: str = "", **options: Unpack[ReadOptions]) -> AudioSource:
        """Options that are given replace those of a source. A name's suffix can tell a headerless format."""
        if unknown := options.keys() - ReadOptions.__annotations__.keys():
            raise TypeError(f"unexpected keyword argument {min(unknown)!r}")
        source = audio if isinstance(audio, AudioSource) else cls._plain(audio, name)
        channel, track, most = options.get("channel"), options.get("audio_track"), options.get("max_seconds")
        if any(number is not None and number < 1 for number in (channel, track)):
            raise UsageError("channels and audio tracks are counted from 1")
        stated = Headerless(options.get("sample_rate"), options.get("encoding"), options.get("channels"))
        return dataclasses.replace(
            source,
            _headerless=stated if stated.stated else source._headerless,
            chosen_channels=source.chosen_channels if channel is None else (channel,),
            audio_track=track or source.audio_track,
            max_seconds=min(source.max_seconds, math.inf if most is None else most),
        )

    @classmethod
    def _plain(cls, audio: Any, name: str) -> AudioSource:
        if isinstance(audio, (str, os.PathLike)):
            return cls(name or os.fspath(audio), Place(Path(audio)).opened, Path(audio).suffix.lower())
        if hasattr(audio, "__array__"):
            return cls(name or "the audio", np.asarray(audio))
        if isinstance(audio, (bytes, bytearray, memoryview)):
            audio = io.BytesIO(audio)
        if isinstance(audio, io.TextIOBase) or not hasattr(audio, "read"):
            kind = type(audio).__name__
            raise UsageError(f"audio must be a path, bytes, a file open as binary or an array, not {kind}")
        if getattr(audio, "closed", False):
            raise UsageError("the audio's file is closed")
        name = name or (own if isinstance(own := getattr(audio, "name", None), str) else "the audio")
        content = audio if isinstance(audio, Content) else content_of(audio)
        return cls(name, lambda: nullcontext(content), Path(name).suffix.lower())

    def with_channels(self, channels: Iterable[int]) -> AudioSource:
        return dataclasses.replace(self, chosen_channels=tuple(channels))

    def with_all_tracks(self) -> AudioSource:
        return dataclasses.replace(self, all_tracks=self.chosen_channels is None or self.all_tracks)

    def peek(self) -> AudioFormat:
        """The next `open` goes on from here, so this costs nothing."""
        self._peeked.append(decoded := self.open())
        return decoded.format

    def open(self, piece_samples: int = PIECE_SAMPLES) -> Decoded:
        """The chosen channels, a piece at a time."""
        if self._peeked:
            return self._peeked.pop()
        pieces = self._pieces(piece_samples)
        first = next(pieces)
        audio_format = AudioFormat(first.rate, "f32le", first.samples.shape[1])
        return Decoded(audio_format, (piece.samples for piece in chain([first], pieces)))

    def open_mono(self) -> tuple[int, Iterator[Floats]]:
        """The rate, and pieces mixed as a live stream's are."""
        audio_format, pieces = self.open()
        if audio_format.channels == 1:
            return audio_format.sample_rate, (piece[:, 0] for piece in pieces)

        def mixed() -> Iterator[Floats]:
            mixer = Mixer(audio_format.sample_rate, audio_format.channels)
            yield from map(mixer.push, pieces)
            yield mixer.push(np.empty((0, audio_format.channels), np.float32), last=True)

        return audio_format.sample_rate, mixed()

    def _pieces(self, piece_samples: int) -> Iterator[Piece]:
        heard = 0
        with AudioError.about(self.name):
            try:
                for samples, rate in self._all_channels(piece_samples):
                    if self.chosen_channels:
                        require_channel(max(self.chosen_channels), samples.shape[1])
                        samples = samples.take([number - 1 for number in self.chosen_channels], axis=1)
                    if self.muting:
                        samples = samples * self.muting.gains(heard, len(samples))[:, None]
                    heard += len(samples)
                    yield Piece(samples, rate)
            except OSError as error:
                raise AudioError(error.strerror or str(error)) from error
            if not heard:
                raise AudioError("holds no audio")

    def _all_channels(self, piece_samples: int) -> Iterator[Piece]:
        if isinstance(self._origin, np.ndarray):
            if (self.audio_track or 1) > 1:
                raise AudioError(f"has no audio track {self.audio_track}, only 1")
            seconds = 0.0
            for piece in array_pieces(self._origin, self._headerless, piece_samples):
                self._limit(seconds := seconds + len(piece.samples) / piece.rate)
                yield piece
            return
        with self._origin() as content:
            decoder = self._decoder(content)
            pieces = frame_pieces(self._frames(decoder, content, self.audio_track), piece_samples)
            if (first := next(pieces, None)) is None:
                return
            tracks, own = decoder.tracks, chain([first], pieces)
            if self.audio_track or tracks.total == 1:
                yield from own
            elif self.all_tracks:
                if lacking := sorted(set(range(1, tracks.total + 1)) - set(tracks.decodable)):
                    self._tell(f"audio track {lacking[0]} is in a codec that FFmpeg lacks, and was left out")
                others = (self._frames(self._decoder(content), content, n) for n in tracks.decodable)
                yield from side_by_side([frame_pieces(one, piece_samples, first.rate) for one in others])
            else:
                self._tell(
                    f"has {tracks.total} audio tracks; track {tracks.default}, the default, is heard "
                    "(`audio_track` chooses another)"
                )
                yield from own

    def _decoder(self, content: Content) -> Decoder:
        return Decoder(content, self._suffix, self._headerless, self._tell)

    def _frames(
        self, decoder: Decoder, content: Content, track: int | None
    ) -> Iterator[av.AudioFrame | float]:
        """A header can lie, and days of silence fit in a small file. Counting is quicker than analysing."""
        size = math.inf if content.size is None else content.size
        plausible, seconds = max(_SURELY_PLAUSIBLE_SECONDS, size / _LEAST_BYTES_A_SECOND), 0.0
        for item in decoder.frames(track):
            if not seconds and content.size is not None and decoder.stated_seconds > self.max_seconds:
                plausible = 0.0
            self._limit(seconds := seconds + _seconds_of(item))
            if seconds > plausible:
                plausible, total = math.inf, 0.0
                for counted in self._decoder(content).frames(track):
                    self._limit(total := total + _seconds_of(counted))
            yield item

    def _limit(self, seconds: float) -> None:
        if seconds > (most := self.max_seconds):
            raise AudioError(f"longer than {f'{most / 3600:.2g} hours' if most > 3600 else f'{most:g} s'}")

    def _tell(self, note: str) -> None:
        if note not in self.notes:
            self.notes.append(note)
            _log.warning("%s: %s", self.name, note)


type Audio = str | os.PathLike[str] | bytes | bytearray | memoryview | IO[bytes] | NDArray[Any] | AudioSource
"""A path, a file's bytes, an open binary file, or an array of samples."""


def one_or_many[Item](audio: Audio | Iterable[Item]) -> Iterable[Audio | Item]:
    """Most forms of one recording can be iterated too."""
    plain = isinstance(audio, (str, bytes, bytearray, memoryview)) or not isinstance(audio, Iterable)
    alone = plain or hasattr(audio, "read") or hasattr(audio, "__array__")
    return cast(Iterable[Audio | Item], [audio] if alone else audio)


def _seconds_of(item: av.AudioFrame | float) -> float:
    return item if isinstance(item, float) else item.samples / item.sample_rate
