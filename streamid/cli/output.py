"""Results go to standard output; messages and progress to standard error."""

import json
import logging
import os
import re
import sys
from collections.abc import Iterable, Iterator
from typing import Any

from streamid.names import printable

NOT_ACCEPTED = 1
BAD_INPUT = 2
_READER_GONE = 141
_FLAGS = {
    "channel": "--channel N", "audio_track": "--audio-track N", "encoding": "--encoding",
    "sample_rate": "--rate", "without": "--without NAME", "insist": "--insist",
}  # fmt: skip
_OPTION = re.compile(f"`({'|'.join(_FLAGS)})`")


def say(line: str) -> None:
    try:
        print(printable(line), flush=True)
    except BrokenPipeError:  # as a shell reports it; 1 would read as "not accepted"
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(_READER_GONE)


def say_json(record: dict[str, Any]) -> None:
    say(json.dumps(record))


def note(line: object) -> None:
    print(printable(str(line)), file=sys.stderr, flush=True)


def complain(cause: object) -> None:
    note(f"streamid: {_OPTION.sub(lambda option: _FLAGS[option[1]], str(cause))}")


class Complaints(logging.Handler):
    """The library's warnings."""

    def emit(self, record: logging.LogRecord) -> None:
        complain(self.format(record))


def because(reason: str | None) -> str:
    """What follows a decision's name."""
    return f": {reason.replace('_', ' ')}" if reason else ""


def progress[Item](items: Iterable[Item], description: str, total: int) -> Iterator[Item]:
    """A bar on a terminal, while there is more than one thing to do."""
    if total < 2 or not sys.stderr.isatty():
        yield from items
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    console = Console(stderr=True, soft_wrap=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
        yield from bar.track(items, total, description=description)
