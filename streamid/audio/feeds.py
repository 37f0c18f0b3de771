"""Live audio: a format, and chunks in it."""

import dataclasses
import io
import math
import time
import wave
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import IO, Unpack, cast, get_args

from streamid.audio.containers import Decoder
from streamid.audio.content import Content, FileContent, PipeContent
from streamid.audio.formats import AudioFormat, Encoding
from streamid.audio.kinds import SIGNATURE_BYTES, Headerless, signature_of
from streamid.audio.source import AudioSource, ReadOptions
from streamid.errors import AudioError

_PIECE_SAMPLES = 1024
_WAV_PROBE_BYTES = 1 << 16
_PIPE_BYTES_KEPT = 32 << 20
_PROBE_BYTES = 7680  # a block of the default format, so that waiting for them delays nothing
_PROBE_FRAMES = 3  # plain samples can pass for two


@dataclass(frozen=True)
class Feed:
    description: str
    format: AudioFormat
    chunks: Iterable[bytes]

    def in_real_time(self, speed: float = 1.0) -> Feed:
        def paced() -> Iterator[bytes]:
            due = time.monotonic()
            for chunk in self.chunks:
                due += len(chunk) / self.format.bytes_per_second / speed
                time.sleep(max(0.0, due - time.monotonic()))
                yield chunk

        return Feed(self.description, self.format, paced())


def recorded_feed(source: AudioSource) -> Feed:
    audio_format, pieces = source.open(_PIECE_SAMPLES)
    return Feed(source.name, audio_format, (piece.tobytes() for piece in pieces))


def piped_feed(pipe: IO[bytes], *, all_tracks: bool = False, **options: Unpack[ReadOptions]) -> Feed:
    """Headerless audio, unless it starts like a recording: `arecord` and `sox` write WAV."""
    name, content = "standard input", PipeContent(pipe, _PIPE_BYTES_KEPT)
    stated = Headerless(options.get("sample_rate"), options.get("encoding"), options.get("channels"))
    start, encoding = content.peek(0, SIGNATURE_BYTES), stated.encoding or "s16le"
    recorded = signature_of(start) or (not stated.stated and _decodes(content.peek(0, _PROBE_BYTES)))
    if recorded or encoding not in get_args(Encoding):
        source = AudioSource.of(content, name, **options)
        endless = dataclasses.replace(
            source.with_all_tracks() if all_tracks else source, max_seconds=math.inf
        )
        return _wav_feed(content, endless, options.get("channel")) or recorded_feed(endless)
    layout = stated.layout()
    audio_format = AudioFormat(
        layout.sample_rate, cast(Encoding, encoding), layout.channels, options.get("channel")
    )
    return Feed(name, audio_format, _chunks(content))


def _decodes(start: bytes) -> bool:
    """As a broadcast does, which has no header and may be joined in the middle of a frame."""
    frames = Decoder(FileContent(io.BytesIO(start)), "", Headerless(), lambda _: None).frames(None)
    try:
        return len(list(islice(frames, _PROBE_FRAMES))) == _PROBE_FRAMES
    except AudioError:
        return False


def _wav_feed(content: Content, source: AudioSource, channel: int | None) -> Feed | None:
    """FFmpeg holds back the first seconds of a WAV while it probes, so those of a 16-bit one go round it."""
    try:
        with wave.open(start := io.BytesIO(content.read(0, _WAV_PROBE_BYTES))) as header:
            if header.getsampwidth() != 2 or (source.audio_track or 1) > 1:
                return None
            own = AudioFormat(header.getframerate(), "s16le", header.getnchannels(), channel)
            early_frames = min(header.getnframes() or _WAV_PROBE_BYTES, _WAV_PROBE_BYTES // own.frame_bytes)
            first_byte = start.tell()
    except wave.Error, EOFError, RuntimeError:
        return None

    def chunks() -> Iterator[bytes]:
        given = 0
        while given < early_frames:
            wanted = min(_PIECE_SAMPLES, early_frames - given) * own.frame_bytes
            if len(data := content.peek(first_byte + given * own.frame_bytes, wanted)) < wanted:
                break
            given += wanted // own.frame_bytes
            yield own.decode(data).tobytes()
        for piece in source.open(_PIECE_SAMPLES).pieces:
            yield piece[given:].tobytes()
            given = max(0, given - len(piece))

    return Feed(source.name, AudioFormat(own.sample_rate, "f32le", own.heard_channels), chunks())


def _chunks(content: Content) -> Iterator[bytes]:
    position = 0
    while chunk := content.read(position, 4096):
        position += len(chunk)
        yield chunk
