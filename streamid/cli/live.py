"""Following a live feed: as a terminal view, as lines of text, or as JSON."""

import contextlib
import sys
import time
from collections.abc import Iterator

from rich.live import Live

from streamid.audio.feeds import Feed
from streamid.cli.output import say, say_json
from streamid.cli.view import View
from streamid.engine.stream import Stream
from streamid.service.recognizer import Recognizer
from streamid.tasks.events import Event, Identity, Verification
from streamid.tasks.task import Task

_REFRESH_SECONDS = 1.0


def watch(recognizer: Recognizer, task: Task, feed: Feed, *, as_json: bool) -> None:
    """Until the feed ends or the user presses Ctrl-C."""
    stream = recognizer.stream(task, feed.format)
    steps = follow(recognizer, stream, feed)
    with contextlib.suppress(KeyboardInterrupt):
        if as_json:
            for _, events in steps:
                for event in events:
                    say_json(event.to_dict())
        elif sys.stdout.isatty():
            view = View(feed)
            with Live(view, refresh_per_second=12):
                for chunk, events in steps:
                    view.update(chunk, stream.speaking, events)
        else:
            lines = ChangeLines()
            for _, events in steps:
                lines.show(events)


def follow(recognizer: Recognizer, stream: Stream, feed: Feed) -> Iterator[tuple[bytes, list[Event]]]:
    """Each chunk and its events, taking in the store's changes meanwhile."""
    refreshed = time.monotonic()
    for chunk in feed.chunks:
        yield chunk, stream.feed(chunk)
        if time.monotonic() - refreshed > _REFRESH_SECONDS:
            recognizer.refresh()
            refreshed = time.monotonic()
    yield b"", stream.finish()


class ChangeLines:
    """Prints a line whenever the answer changes."""

    def __init__(self) -> None:
        self._said: dict[str, str] = {}

    def show(self, events: list[Event]) -> None:
        for event in events:
            if isinstance(event, Identity):
                answer = event.speaker or f"({event.status.replace('_', ' ')})"
                detail = f"  llr {event.scores[event.speaker]:+.1f}" if event.speaker else ""
            elif isinstance(event, Verification):
                answer = f"claim to be {event.claim}: {event.decision.replace('_', ' ')}"
                detail = "" if event.llr is None else f"  llr {event.llr:+.1f}"
            else:
                continue
            if self._said.get(event.type) != answer:
                self._said[event.type] = answer
                say(f"{event.time:7.2f} s  {answer}{detail}")
