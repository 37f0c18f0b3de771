"""The terminal view of a meeting: who is speaking, the last half minute, and talk time."""

from collections import deque
from collections.abc import Iterable
from dataclasses import replace
from itertools import count, product
from string import ascii_lowercase

from rich.console import Group
from rich.panel import Panel
from rich.text import Text

from streamid.audio.feeds import Feed
from streamid.cli.meeting.line_editor import LineEditor
from streamid.cli.view import Meters
from streamid.errors import UsageError
from streamid.meeting.events import Relabel, Turn
from streamid.meeting.talk import Talk
from streamid.names import printable
from streamid.tasks.events import Event
from streamid.transcripts.formats import clock

COMMANDS = "name ROW NAME | enroll ROW NAME | merge ROW ROW"

_CELLS = 32  # of a second each
_QUIET_AFTER_SECONDS = 1.2
_REDRAW_SECONDS = 0.1
_COLOURS = ("blue", "yellow", "green", "magenta", "cyan", "red")


class MeetingView:
    def __init__(self, feed: Feed, editor: LineEditor | None) -> None:
        self.meters = Meters(feed)
        self.message = ""
        self._editor = editor
        self._talk = Talk()
        self._recent: deque[Turn] = deque()
        self._now: Turn | None = None
        self._keys = ("".join(key) for size in count(1) for key in product(ascii_lowercase, repeat=size))
        self._labels: dict[str, str] = {}
        """By the letter that commands use, which a row keeps."""
        self._drawn = -1.0

    def hear(self, events: Iterable[Event]) -> None:
        for event in events:
            self._talk.add(event)
            if isinstance(event, Relabel):
                self._relabel(event)
            elif isinstance(event, Turn) and not event.final:
                self._now = event
            elif isinstance(event, Turn) and event.speaker is not None:
                if event.speaker not in self._labels.values():
                    self._labels[next(self._keys)] = event.speaker
                self._recent.append(event)
                while self._recent[0].end < event.end - _CELLS:
                    self._recent.popleft()

    def label_of(self, key: str) -> str:
        if key not in self._labels:
            raise UsageError(f"there is no row {key!r}; use the letter before the name")
        return self._labels[key]

    def due(self) -> bool:
        """Whether it is time to redraw."""
        if due := self.meters.seconds >= self._drawn + _REDRAW_SECONDS:
            self._drawn = self.meters.seconds
        return due

    def __rich__(self) -> Panel:
        rows, now = self.meters.rows(), self._now
        if now and self.meters.seconds - now.end < _QUIET_AFTER_SECONDS:
            rows.add_row("Speaker", Text(printable(str(now.speaker)), "bold green"))
        else:
            rows.add_row("Speaker", Text("nobody is speaking", "dim"))
        if self._labels:
            rows.add_row()
        total = sum(self._talk.ranked().values())
        for key, label in self._labels.items():
            seconds = self._talk.of(label)
            lane = self._lane(label, _COLOURS[ord(key[-1]) % len(_COLOURS)])
            figures = f" {clock(round(seconds)):>7} {seconds / total:4.0%}"
            rows.add_row(Text.assemble((f"{key} ", "dim"), printable(label)), lane.append(figures))
        if self._editor is None:
            return self.meters.framed(rows)
        message = Text(printable(self.message)) if self.message else Text(COMMANDS, "dim")
        return self.meters.framed(Group(rows, "", message, Text(f"> {printable(self._editor.typed)}▏")))

    def _lane(self, label: str, colour: str) -> Text:
        spoken = {int((turn.start + turn.end) / 2) for turn in self._recent if turn.speaker == label}
        cells = range(int(self.meters.seconds) - _CELLS, int(self.meters.seconds))
        return Text.assemble(*(("█", colour) if second in spoken else ("·", "dim") for second in cells))

    def _relabel(self, event: Relabel) -> None:
        def moved(turn: Turn) -> Turn:
            return replace(turn, speaker=event.name) if turn.speaker == event.speaker else turn

        self._recent, self._now = deque(map(moved, self._recent)), self._now and moved(self._now)
        for key in [key for key, label in self._labels.items() if label == event.speaker != event.name]:
            if event.name in self._labels.values():
                del self._labels[key]
            else:
                self._labels[key] = event.name
