"""Following a meeting: as a terminal view that takes commands, as lines of text, or as JSON."""

import contextlib
import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace

from rich.live import Live

from streamid.audio.feeds import Feed
from streamid.cli.live import follow
from streamid.cli.meeting.line_editor import LineEditor, open_line_editor
from streamid.cli.meeting.view import COMMANDS, MeetingView
from streamid.cli.output import note, say, say_json
from streamid.engine.stream import Stream
from streamid.errors import StreamIdError, UsageError
from streamid.meeting.events import Relabel, Turn
from streamid.meeting.label import Label
from streamid.meeting.talk import talk_lines
from streamid.service.recognizer import Recognizer
from streamid.tasks.events import Event


def watch_meeting(recognizer: Recognizer, candidates: list[str] | None, feed: Feed, *, as_json: bool) -> None:
    """Until the feed ends or the user presses Ctrl-C; then the talk time."""
    interactive = sys.stdout.isatty() and not as_json
    stream = recognizer.stream(task := Label(candidates, keep_speech=interactive), feed.format)
    steps = follow(recognizer, stream, replace(feed, chunks=_until_interrupted(feed.chunks)))
    events = (event for _, events in steps for event in events)
    with contextlib.suppress(KeyboardInterrupt):
        if interactive:
            with open_line_editor() as editor:
                _show(recognizer, stream, task, steps, MeetingView(feed, editor), editor)
        elif as_json:
            for event in events:
                say_json(event.to_dict())
        else:
            _say_changes(events)
    talk = task.talk_time()
    stream.wake()
    if as_json:
        say_json(talk.result().to_dict())
    else:
        for line in talk_lines(talk.result().seconds):
            note(line)


def _until_interrupted(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Ctrl-C ends the audio, so that its last second still gets final labels."""
    with contextlib.suppress(KeyboardInterrupt):
        yield from chunks


def _say_changes(events: Iterable[Event]) -> None:
    said = None
    for event in events:
        if isinstance(event, Turn) and event.final and event.speaker not in (None, said):
            said = event.speaker
            say(f"{event.start:7.2f} s  {said}")
        elif isinstance(event, Relabel):
            say(f"{event.time:7.2f} s  ({event.speaker} is now {event.name})")


def _show(
    recognizer: Recognizer, stream: Stream, task: Label, steps: Iterable[tuple[bytes, list[Event]]],
    view: MeetingView, editor: LineEditor | None,
) -> None:  # fmt: skip
    def handle(line: str) -> str:
        verb, key, rest = (*line.split(maxsplit=2), "", "", "")[:3]
        if verb not in ("name", "enroll", "merge") or not rest:
            raise UsageError(f"type one of: {COMMANDS}")
        speaker = view.label_of(key)
        request = task.merge(speaker, view.label_of(rest)) if verb == "merge" else task.name(speaker, rest)
        view.hear(stream.wake())
        name = request.result().name
        if verb != "enroll":
            return f"{speaker} is now {name}."
        clips = task.speech_of(name)
        view.hear(stream.wake())
        return f"Enrolled {name} on {recognizer.enroll(name, clips.result()).added_seconds:.0f} s of speech."

    with Live(view, auto_refresh=False) as live:
        for chunk, events in steps:
            view.meters.update(chunk, stream.speaking)
            view.hear(events)
            for line in editor.lines() if editor else ():
                try:
                    view.message = handle(line)
                except StreamIdError as refusal:
                    view.message = str(refusal)
            if view.due():
                live.refresh()
