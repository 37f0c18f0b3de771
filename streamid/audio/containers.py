"""One audio track, decoded by FFmpeg and laid on the clock of a player.

Recorders join files end to end, change their settings and die, so a file is read as a series of parts.
"""

import re
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from typing import NamedTuple, cast

import av
from av.container import InputContainer

from streamid.audio.content import Content, Cursor
from streamid.audio.kinds import ANY_SIGNATURE, SIGNATURE_BYTES, Headerless, name_for_probing, signature_of
from streamid.errors import AudioError

_OPTIONS = {
    "protocol_whitelist": "none",  # so that no file can make FFmpeg open another, or a URL
    "max_pixels": "1",  # no picture is decoded
}
_WAV_OPTIONS = {"max_probe_packets": "1"}  # searching for a hidden codec takes as long as analysing 3 s
_LIVE_OPTIONS = {"analyzeduration": "1", "max_size": "2048"}
_FILE_OPTIONS = {"max_size": "8192"}  # of a WAV's packets: small ones cost calls, and the first is probed
_PLAYLISTS = ("concat", "hls", "dash")
_MATCH_ANY_NOISE = ("amrnb", "amrwb", "ea_cdata", "adp")
_STAMPS_MADE_UP = ("aac", "loas")  # from the first frame's rate, which may change
_STATE_THEIR_LENGTH = ("wav", "aiff", "w64", "caf")  # which a recorder that died has not brought up to date
_UNREADABLE = "empty, damaged or not an audio file; if it has no header, give `encoding` and `sample_rate`"
_DAMAGED = "damaged, or cut off before its recorder wrote the index"
_CHUNK = re.compile(rb"\0?([A-Za-z_][\w ]{3}...\0|ID3|TAG|APETAGEX)", re.DOTALL)  # tags after the samples

_SHORTEST_HOLE = 0.1
_LONGEST_BROADCAST_HOLE = 600.0  # the clock of such a stream may be set anew at any point
_RESTART = 0.3  # seconds that a timestamp goes back, where a new part begins
_MOST_DRIFT = 0.02
_SKIP_SHOWS_WITHIN = 2.0  # seconds: Ogg has one timestamp a page
_WORTH_TELLING = 0.25
_MOST_TRAILER = 1 << 20  # bytes of index and tags after the last packet


class Tracks(NamedTuple):
    """Counted from 1."""

    total: int
    default: int
    decodable: list[int]


class _Part(NamedTuple):
    start: int
    header: bytes = b""
    """That of a WAV whose samples go on past the length that it states."""


_Frames = Generator[av.AudioFrame | float, None, _Part | None]
"""Returns the next part."""


class _Clock:
    """Compares the frames' timestamps with the audio given so far."""

    def __init__(self, container: InputContainer, *, headerless: bool) -> None:
        self._stamped = not headerless and container.format.name not in _STAMPS_MADE_UP
        self._origin = (container.start_time or 0) / av.time_base
        self._resettable = bool(container.format.flags & av.format.Flags.ts_discont.value)
        self._given = self._dropped = 0.0
        self._last: float | None = None

    def restarts(self, frame: av.AudioFrame) -> bool:
        return self._last is not None and frame.time is not None and frame.time < self._last - _RESTART

    def lead(self, frame: av.AudioFrame) -> float | None:
        """The silence before this frame; None if the audio has run ahead of the clock by a frame."""
        seconds, hole = frame.samples / frame.sample_rate, 0.0
        if self._stamped and frame.time is not None:
            hole = frame.time - self._origin - self._given
            if self.restarts(frame) or (self._resettable and hole > _LONGEST_BROADCAST_HOLE):
                self._origin, hole = frame.time - self._given, 0.0
            self._last = frame.time
        if hole < -_RESTART - seconds and self._dropped + seconds < _MOST_DRIFT * self._given:
            self._dropped += seconds
            return None
        hole = hole if hole >= _SHORTEST_HOLE else 0.0
        self._given += hole + seconds
        return hole


class _Progress:
    """How far into the file the packets have come, in bytes."""

    def __init__(self, start: int) -> None:
        self.first: int | None = None
        self.previous = self.latest = self.furthest = self.end = start
        self._skipped, self._skipped_at = 0, 0.0

    def advance(self, position: int | None, size: int, seconds: float) -> None:
        position = self.end if position is None else position
        if self.first is None:
            self.first = self.latest = position
        elif position - self.end > self._skipped or seconds > self._skipped_at + _SKIP_SHOWS_WITHIN:
            self._skipped, self._skipped_at = max(0, position - self.end), seconds
        self.previous, self.latest, self.end = self.latest, position, max(self.end, position) + size
        self.furthest = max(self.furthest, position)

    def take_skipped(self) -> int:
        """Of late. A muted stretch takes no bytes, but the demuxer skips those of a damaged one."""
        skipped, self._skipped = self._skipped, 0
        return skipped


class Decoder:
    """For one pass over a recording."""

    def __init__(
        self, content: Content, suffix: str, headerless: Headerless, tell: Callable[[str], None]
    ) -> None:
        self._content, self._suffix, self._tell = content, suffix, tell
        has_header = signature_of(content.peek(0, SIGNATURE_BYTES))
        self._demuxing = None if has_header else headerless.demuxing(suffix)
        self._unreadable = _DAMAGED if has_header else _UNREADABLE
        self._seconds, self._missing_seconds, self._good_bytes, self._bad_bytes = 0.0, 0.0, 0, 0
        self.stated_seconds = 0.0
        self.tracks = Tracks(0, 0, [])
        """Known from the first frame on."""

    def frames(self, track: int | None) -> Iterator[av.AudioFrame | float]:
        """Frames, and the seconds of each silence between them. With no track, the default one."""
        part: _Part | None = _Part(0)
        while part:
            before, position = self._seconds, part.start
            start = part.header or self._content.peek(position, SIGNATURE_BYTES)
            try:
                part = yield from self._frames_of(part, start, track)
            except (av.FFmpegError, ValueError, IndexError) as error:
                if not self._seconds:
                    raise AudioError(self._unreadable) from error
                if start.startswith(b"ID3") and self._seconds == before:  # such a tag can also end a file
                    part = self._next_part(position + 1, position + _MOST_TRAILER)
                else:
                    self._tell_of_the_rest()
                    break
        if self._bad_bytes and self._seconds < 1:
            raise AudioError(self._unreadable)
        lost = max(self._missing_seconds, self._seconds * self._bad_bytes / max(self._good_bytes, 1))
        if lost >= _WORTH_TELLING:
            self._tell(f"about {lost:.1f} s are damaged, and were left out")

    @contextmanager
    def _opened(self, cursor: Cursor, start: bytes, *, endless: bool) -> Iterator[InputContainer]:
        options = _OPTIONS | (_FILE_OPTIONS if cursor.seekable() else _LIVE_OPTIONS)
        options |= _WAV_OPTIONS if start[:4] in (b"RIFF", b"RF64", b"riff") else {}
        options |= self._demuxing.options if self._demuxing else {"ignore_length": str(int(endless))}
        demuxer = self._demuxing.demuxer if self._demuxing else None
        with av.open(cursor, "r", demuxer, options, buffer_size=1 << 16) as container:
            if container.format.name in _PLAYLISTS:
                raise AudioError("a playlist, not a recording")
            if container.format.name in _MATCH_ANY_NOISE:
                raise AudioError(_UNREADABLE)
            yield container

    def _stream(self, container: InputContainer, track: int | None) -> av.AudioStream:
        streams = container.streams.audio
        if not (decodable := [number for number, stream in enumerate(streams, 1) if stream.codec_context]):
            raise AudioError("its audio is in a codec that FFmpeg lacks" if streams else "holds no audio")
        marked = (n for n in decodable if streams[n - 1].disposition & av.stream.Disposition.default)
        self.tracks = Tracks(len(streams), next(marked, decodable[0]), decodable)
        if track is not None and track > len(streams):
            raise AudioError(f"has no audio track {track}, only {len(streams)}")
        if track is not None and track not in decodable:
            raise AudioError(f"audio track {track} is in a codec that FFmpeg lacks")
        return streams[(track or self.tracks.default) - 1]

    def _decoder(self, stream: av.AudioStream, start: bytes) -> av.AudioCodecContext:
        own, name = stream.codec_context, self._demuxing and self._demuxing.decoder
        if start.startswith(b"RIFX") and own.name.endswith("le"):  # FFmpeg overlooks it
            name = own.name.removesuffix("le") + "be"
        if not name:
            return own
        decoder = cast(av.AudioCodecContext, av.CodecContext.create(name, "r"))
        decoder.sample_rate, decoder.layout = own.sample_rate, own.layout
        return decoder

    def _frames_of(self, part: _Part, start: bytes, track: int | None) -> _Frames:
        """`start` is the part's first bytes."""
        signature, flac = signature_of(start), start.startswith(b"fLaC")
        cursor = Cursor(
            self._content, *part, name_for_probing("" if part.start else self._suffix),
            seeks=self._content.size is not None or start[4:8] == b"ftyp",  # its index is usually at the end
            until=signature if flac else None,  # the parser reads far ahead, and would mix up two parts
        )  # fmt: skip
        progress = _Progress(part.start)

        def next_part() -> _Part | None:
            """One of another kind is sought only nearby, since a long video would match some by chance."""
            after = max(progress.previous, part.start + 1)
            # FLAC's last packet takes in whatever follows it.
            nearby = self._next_part(
                after if flac else max(after, progress.end), progress.end + _MOST_TRAILER
            )
            alike = signature and self._content.search(signature, after, nearby and nearby.start)
            return _Part(alike) if alike else nearby

        with self._opened(cursor, start, endless=bool(part.header)) as container:
            self.stated_seconds = (container.duration or 0) / av.time_base
            try:
                if following := (yield from self._decoded(container, start, track, progress, cursor.shift)):
                    return following
            except av.FFmpegError:
                # From a pipe, WavPack's demuxer stumbles over the closing tag.
                if (following := next_part()) or self._content.peek(progress.end, 8) == b"APETAGEX":
                    return following
                raise
            if progress.first is None or self._demuxing:
                return None
            if container.format.name in _STATE_THEIR_LENGTH and self._samples_follow(progress.end):
                if container.format.name == "wav" and not part.header:
                    return _Part(progress.end, self._content.peek(part.start, progress.first - part.start))
                self._tell_of_the_rest()
            return next_part()

    def _decoded(
        self, container: InputContainer, start: bytes, track: int | None, progress: _Progress, shift: int
    ) -> _Frames:
        stream, clock = self._stream(container, track), _Clock(container, headerless=bool(self._demuxing))
        decoder, time_base = self._decoder(stream, start), stream.time_base
        never_pauses = container.format.name == "flac"
        for packet in container.demux(stream):
            if packet.size:
                progress.advance(
                    None if packet.pos is None else packet.pos + shift, packet.size, self._seconds
                )
            try:
                frames = decoder.decode(packet if packet.size else None)
            except av.FFmpegError:
                frames = None
            for frame in frames or ():
                frame.time_base = time_base
            if progress.first and (frames is None or (frames and clock.restarts(frames[0]))):
                # Of a fragmented MP4 that was joined on, FFmpeg plays the first one's bytes again.
                replayed = progress.latest < progress.furthest
                since = progress.furthest if replayed else max(progress.previous, progress.first)
                if following := self._next_part(since, None if replayed else progress.latest + packet.size):
                    return following
            if frames is None:
                self._bad_bytes += len(
                    bytes(packet).strip(b"\0")
                )  # zeros are space that a recorder set aside
                continue
            self._good_bytes += packet.size
            for frame in frames:
                if hole := clock.lead(frame):
                    self._bad_bytes += progress.take_skipped() if len(container.streams) == 1 else 0
                    self._missing_seconds += hole if never_pauses else 0
                    yield hole
                if hole is not None:
                    self._seconds += frame.samples / frame.sample_rate
                    yield frame
        return None

    def _next_part(self, start: int, end: int | None = None) -> _Part | None:
        """Where another file begins."""
        found = not self._demuxing and self._content.search(ANY_SIGNATURE, start, end)
        return _Part(found) if found else None

    def _samples_follow(self, position: int) -> bool:
        rest = self._content.peek(position, 1024)
        return len(rest) == 1024 and not _CHUNK.match(rest) and not self._next_part(position, position + 64)

    def _tell_of_the_rest(self) -> None:
        self._tell(f"what follows the first {self._seconds:.1f} s of audio cannot be read")
