"""A recording's bytes, wherever they are, readable from any position by several readers."""

import io
import os
import re
import weakref
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from streamid.errors import AudioError

PIPE_BYTES_KEPT = 256 << 20
_SEARCH_BYTES = 1 << 20
_LONGEST_PATTERN = 64


class Content(ABC):
    size: int | None
    """None for a pipe."""

    @abstractmethod
    def read(self, position: int, most: int) -> bytes:
        """Empty only at the end. A pipe gives what has arrived."""

    def peek(self, position: int, count: int) -> bytes:
        """Short only at the end."""
        data = b""
        while len(data) < count and (more := self.read(position + len(data), count - len(data))):
            data += more
        return data

    def search(self, pattern: re.Pattern[bytes], start: int, end: int | None = None) -> int | None:
        tail = b""
        while (end is None or start < end) and (
            data := self.read(start, _SEARCH_BYTES if end is None else min(_SEARCH_BYTES, end - start))
        ):
            if match := pattern.search(tail + data):
                return start - len(tail) + match.start()
            start, tail = start + len(data), (tail + data)[-_LONGEST_PATTERN:]
        return None


class FileContent(Content):
    """From where the file stands, and it is left there. One that was just written stands at its end."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._stands = file, file.tell()
        end = file.seek(0, os.SEEK_END)
        self._start = self._stands if self._stands < end else 0
        self.size = end - self._start
        file.seek(self._stands)

    def read(self, position: int, most: int) -> bytes:
        if position >= (self.size or 0):
            return b""
        self._file.seek(self._start + position)
        data = self._file.read(most)
        self._file.seek(self._stands)
        return data


class PipeContent(Content):
    """Keeps the latest bytes in memory, so that a recording of ordinary size can be read again."""

    size = None

    def __init__(self, pipe: IO[bytes], most_kept: int = PIPE_BYTES_KEPT) -> None:
        self._receive = pipe.read1 if isinstance(pipe, io.BufferedReader) else pipe.read
        self._kept, self._dropped, self._most_kept = bytearray(), 0, most_kept

    def read(self, position: int, most: int) -> bytes:
        while position >= self._dropped + len(self._kept) and (data := self._receive(1 << 16)):
            excess = max(0, len(self._kept) - self._most_kept)
            del self._kept[:excess]
            self._dropped += excess
            self._kept += data
        if position < self._dropped:
            raise AudioError(f"over {self._most_kept >> 20} MB of this cannot come from a pipe; give a file")
        return bytes(self._kept[position - self._dropped : position - self._dropped + most])


def content_of(file: IO[bytes]) -> Content:
    return FileContent(file) if hasattr(file, "seekable") and file.seekable() else PipeContent(file)


class Place:
    """A path, which is open only while it is read. A named pipe can be opened only once."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._pipe: Content | None = None

    @contextmanager
    def opened(self) -> Iterator[Content]:
        if self._pipe is None and not self._path.is_file():
            self._pipe = PipeContent(pipe := self._path.open("rb"))
            weakref.finalize(self, pipe.close)
        if self._pipe:
            yield self._pipe
        else:
            with self._path.open("rb", buffering=0) as file:
                yield FileContent(file)


class Cursor:
    """What FFmpeg reads: `header`, then the content from `start` on, up to any later match of `until`."""

    def __init__(
        self, content: Content, start: int, header: bytes, name: str, *, seeks: bool,
        until: re.Pattern[bytes] | None = None,
    ) -> None:  # fmt: skip
        self._content, self._header, self._seeks, self._until = content, header, seeks, until
        self.name = name
        self.shift = start - len(header)
        """From FFmpeg's positions to the content's."""
        self._position = 0

    def read(self, most: int) -> bytes:
        here = self._position + self.shift
        data = self._header[self._position : self._position + most] or self._content.read(here, most)
        if self._until:
            ahead = data + self._content.peek(here + len(data), _LONGEST_PATTERN)
            data = data[: match.start()] if (match := self._until.search(ahead, not self._position)) else data
        self._position += len(data)
        return data

    def seekable(self) -> bool:
        return self._seeks

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if whence == os.SEEK_END and self._content.size is None:
            return -1
        ends = (0, self._position, (self._content.size or 0) - self.shift)
        if ends[whence] + offset < 0:
            return -1
        self._position = ends[whence] + offset
        return self._position

    def tell(self) -> int:
        return self._position
