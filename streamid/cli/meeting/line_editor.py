"""A line that the user types while the view keeps redrawing."""

import codecs
import os
import re
import select
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_ARROWS_AND_THE_LIKE = re.compile(r"\x1b[\[O][0-9;]*[~A-Za-z]")


class LineEditor:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._decoder = codecs.getincrementaldecoder(sys.stdin.encoding)("ignore")
        self.typed = ""

    def lines(self) -> list[str]:
        """Those finished since the last call. It never waits."""
        if not select.select([self._descriptor], [], [], 0)[0]:
            return []
        lines = []
        for key in _ARROWS_AND_THE_LIKE.sub("", self._decoder.decode(os.read(self._descriptor, 1024))):
            if key in "\r\n":
                lines.append(self.typed.strip())
                self.typed = ""
            elif key in "\b\x7f":
                self.typed = self.typed[:-1]
            elif key >= " ":
                self.typed += key
        return [line for line in lines if line]


@contextmanager
def open_line_editor() -> Iterator[LineEditor | None]:
    """None unless standard input is a POSIX terminal."""
    if sys.platform == "win32" or not sys.stdin.isatty():
        yield None
        return
    import termios
    import tty

    settings = termios.tcgetattr(descriptor := sys.stdin.fileno())
    try:
        tty.setcbreak(descriptor)
        yield LineEditor(descriptor)
    finally:
        termios.tcsetattr(descriptor, termios.TCSAFLUSH, settings)
