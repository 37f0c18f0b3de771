"""Live audio. A source is a context manager that gives its format and its chunks."""

import io
import re
import time
import wave
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from streamid.audio import files
from streamid.audio.formats import AudioFormat
from streamid.compute.arrays import Floats
from streamid.errors import AudioError

_PIECE_SAMPLES = 1024
_CONTAINER_START = re.compile(rb"RIFF|RF64|FORM|OggS|fLaC|\x1aE\xdf\xa3|ID3[\x02-\x04]|(?s:.{4})ftyp")


@dataclass(frozen=True)
class Feed:
    description: str
    format: AudioFormat
    chunks: Iterable[bytes]

    def in_real_time(self, speed: float = 1.0) -> "Feed":
        def paced() -> Iterator[bytes]:
            due = time.monotonic()
            for chunk in self.chunks:
                due += len(chunk) / self.format.bytes_per_second / speed
                time.sleep(max(0.0, due - time.monotonic()))
                yield chunk

        return Feed(self.description, self.format, paced())


@contextmanager
def open_file(path: Path) -> Iterator[Feed]:
    yield _decoded(str(path), files.decode(path, _PIECE_SAMPLES))


@contextmanager
def open_pipe(pipe: io.BufferedReader, raw_format: AudioFormat) -> Iterator[Feed]:
    """Headerless audio, unless it starts like a recording: `arecord` and `sox` write WAV."""
    start = pipe.peek(12)
    if (wav_format := _skip_wav_header(pipe)) is None and _CONTAINER_START.match(start):
        yield _decoded("standard input", files.decode(pipe, _PIECE_SAMPLES))
    else:
        yield Feed("standard input", wav_format or raw_format, iter(lambda: pipe.read1(4096), b""))


def _skip_wav_header(pipe: io.BufferedReader) -> AudioFormat | None:
    """FFmpeg would hold back seconds of a live 16-bit WAV while it probes."""
    start = io.BytesIO(pipe.peek(44))
    with suppress(wave.Error, EOFError, RuntimeError), wave.open(start) as header:
        if header.getsampwidth() == 2:
            pipe.read(start.tell())
            return AudioFormat(header.getframerate(), "s16le", header.getnchannels())
    return None


def _decoded(description: str, pieces: Iterator[tuple[Floats, int]]) -> Feed:
    first = next(pieces)
    chunks = (samples.tobytes() for samples, _ in chain([first], pieces))
    with AudioError.about(description):
        return Feed(description, AudioFormat(first[1], "f32le"), chunks)
