"""The monitor's terminal view."""

import numpy as np
from rich.console import RenderableType
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from streamid.audio.feeds import Feed
from streamid.cli.output import because
from streamid.names import printable
from streamid.tasks.events import Event, Identity, Verification
from streamid.transcripts.formats import clock

_BAR = 32
_QUIETEST_DB = -70.0
_FALL_DB_A_SECOND = 40
_LLR_RANGE = 15
_STATUS_WORDS = {
    "unknown": ("someone who is not enrolled", "yellow"),
    "undecided": ("listening...", "dim"),
    "no_speech": ("nobody is speaking", "dim"),
}
_DECISION_STYLES = {"accept": "bold green", "reject": "bold red"}


class Meters:
    """The level and speech rows and the frame, which every view has.

    Names are only ever given to rich as `Text`, so none is read as markup.
    """

    def __init__(self, feed: Feed) -> None:
        self._feed = feed
        self._unread = b""
        self._level = _QUIETEST_DB
        self._speaking = False
        self.seconds = 0.0

    def update(self, chunk: bytes, speaking: bool) -> None:
        audio_format = self._feed.format
        data = self._unread + chunk
        whole = len(data) - len(data) % audio_format.frame_bytes
        samples, self._unread = audio_format.decode(data[:whole]), data[whole:]
        if len(samples):
            seconds = len(samples) / audio_format.sample_rate
            self.seconds += seconds
            level = 20 * float(np.log10(samples.std(0).max() + 1e-9))
            self._level = max(level, self._level - _FALL_DB_A_SECOND * seconds, _QUIETEST_DB)
        self._speaking = speaking

    def rows(self) -> Table:
        rows = Table.grid(padding=(0, 2))
        rows.add_column(style="bold", min_width=8, max_width=20, no_wrap=True)
        rows.add_column(min_width=_BAR + 8, no_wrap=True)
        filled = round(_BAR * min(1, 1 - self._level / _QUIETEST_DB))
        rows.add_row(
            "Level",
            Text.assemble(_bar(0, filled, "red" if self._level > -6 else "cyan"), f" {self._level:4.0f} dB"),
        )
        rows.add_row("Speech", Text("● yes", "green") if self._speaking else Text("○ no", "dim"))
        return rows

    def framed(self, content: RenderableType) -> Panel:
        title = Text(printable(self._feed.description))
        return Panel(content, title=title, subtitle=f"{clock(self.seconds)}  Ctrl-C stops", expand=False)


class View:
    def __init__(self, feed: Feed) -> None:
        self._meters = Meters(feed)
        self._identity = Identity(0.0, "no_speech", None, 0.0, {})
        self._verification: Verification | None = None

    def update(self, chunk: bytes, speaking: bool, events: list[Event]) -> None:
        self._meters.update(chunk, speaking)
        for event in events:
            if isinstance(event, Identity):
                self._identity = event
            elif isinstance(event, Verification):
                self._verification = event

    def __rich__(self) -> Panel:
        identity = self._identity
        rows = self._meters.rows()
        speaker = (
            (printable(identity.speaker), "bold green")
            if identity.speaker
            else _STATUS_WORDS[identity.status]
        )
        rows.add_row("Speaker", Text.assemble(speaker, (because(identity.reason), "dim")))
        if claim := self._verification:
            verdict = (claim.decision.replace("_", " "), _DECISION_STYLES.get(claim.decision, "dim"))
            ratio = "" if claim.llr is None else f" (llr {claim.llr:+.1f} at {claim.time:.1f} s)"
            rows.add_row(
                "Claim", Text.assemble(f"{printable(claim.claim)}: ", verdict, ratio, because(claim.reason))
            )
        if identity.scores:
            rows.add_row()
        for name, llr in identity.scores.items():
            reach = round(_BAR / 2 * (1 + max(-1, min(1, llr / _LLR_RANGE))))
            bar = _bar(min(reach, _BAR // 2), max(reach, _BAR // 2), "green" if llr > 0 else "red")
            rows.add_row(Text(printable(name), "not bold"), Text.assemble(bar, f" {llr:+6.1f}"))
        return self._meters.framed(rows)


def _bar(start: int, stop: int, style: str) -> Text:
    return Text.assemble(("·" * start, "dim"), ("█" * (stop - start), style), ("·" * (_BAR - stop), "dim"))
