"""Whole turns and talk time, from a stream's events."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace

from streamid.meeting.events import Relabel, Timeline, Turn
from streamid.tasks.events import Event
from streamid.transcripts.formats import clock


def whole_turns(events: Iterable[Event]) -> Iterator[Turn]:
    """The final turns that have a speaker, with their stretches joined, in the order of their starts."""
    held: deque[Turn] = deque()
    for turn in events:
        if not isinstance(turn, Turn) or not turn.final or turn.speaker is None:
            continue
        latest = next((i for i in reversed(range(len(held))) if held[i].speaker == turn.speaker), None)
        if latest is not None and held[latest].end >= turn.start:
            held[latest] = replace(turn, start=held[latest].start, end=max(turn.end, held[latest].end))
        else:
            held.append(turn)
        while held[0].end < turn.start:
            yield held.popleft()
    yield from held


def united(turns: Iterable[Turn]) -> list[Turn]:
    """In the order of their starts. One person's turns that overlap become one, as on two channels."""
    kept: list[Turn] = []
    latest: dict[str | None, int] = {}
    for turn in sorted(turns, key=lambda turn: (turn.start, turn.end)):
        if (place := latest.get(turn.speaker)) is not None and turn.start < kept[place].end:
            kept[place] = replace(kept[place], end=max(kept[place].end, turn.end))
        else:
            latest[turn.speaker] = len(kept)
            kept.append(turn)
    return kept


def timeline_of(time: float, turns: Iterable[Turn]) -> Timeline:
    kept, talk = tuple(united(turns)), Talk()
    for turn in kept:
        talk.add(turn)
    return Timeline(time, kept, talk.ranked())


class Talk:
    """Seconds of final turns for each label."""

    def __init__(self) -> None:
        self._seconds: dict[str, float] = {}

    def add(self, event: Event) -> None:
        if isinstance(event, Turn) and event.final and event.speaker is not None:
            self._credit(event.speaker, event.end - event.start)
        elif isinstance(event, Relabel) and event.speaker in self._seconds:
            self._credit(event.name, self._seconds.pop(event.speaker))

    def of(self, label: str) -> float:
        return round(self._seconds.get(label, 0.0), 3)

    def ranked(self) -> dict[str, float]:
        """Most first."""
        return {label: self.of(label) for label in sorted(self._seconds, key=self.of, reverse=True)}

    def _credit(self, label: str, seconds: float) -> None:
        self._seconds[label] = self._seconds.get(label, 0.0) + seconds


def talk_lines(seconds: dict[str, float]) -> list[str]:
    total = sum(seconds.values())
    rows = [f"{clock(round(own)):>8} {own / total:4.0%}  {name}" for name, own in seconds.items()]
    return ["Talk time:", *rows] if rows else ["No speech was found."]
