"""`streamid monitor`."""

import contextlib
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from streamid.cli.options import (
    CandidateOption,
    ConfigOption,
    DeviceOption,
    JsonOption,
    ModelOption,
    SegmenterOption,
    StoreOption,
    open_recognizer,
)
from streamid.cli.output import say, say_json
from streamid.cli.reading import reads_recordings
from streamid.errors import UsageError

if TYPE_CHECKING:
    from streamid.audio.feeds import Feed
    from streamid.audio.source import ReadOptions


def register(app: typer.Typer) -> None:
    app.command()(monitor)


@reads_recordings
def monitor(
    reading: ReadOptions,
    device: DeviceOption = None,
    list_devices: Annotated[
        bool, typer.Option("--list-devices", help="Show the microphones and stop.")
    ] = False,
    claim: Annotated[str | None, typer.Option(metavar="NAME", help="Also verify that this is NAME.")] = None,
    label: Annotated[
        bool, typer.Option("--label", help="Follow a meeting: names, numbered guests and talk time.")
    ] = False,
    source: Annotated[
        str | None, typer.Option("--input", metavar="FILE|-", help="Instead of a microphone.")
    ] = None,
    candidates: CandidateOption = None,
    as_json: JsonOption = False,
    segmenter: SegmenterOption = None,
    store: StoreOption = None,
    config: ConfigOption = "default",
    model: ModelOption = None,
) -> None:
    """Show who is speaking, live. Ctrl-C stops."""
    from streamid.cli.live import watch
    from streamid.cli.meeting.live import watch_meeting
    from streamid.meeting import warm_up_meetings
    from streamid.tasks.identify import Identify
    from streamid.tasks.task import Task, Together
    from streamid.tasks.verify import Verify

    if list_devices:
        _list_devices(as_json)
        return
    if label and claim is not None:
        raise UsageError("--claim is about one speaker, so it cannot be used with --label")
    task: Task = Identify(candidates) if claim is None else Together(Identify(candidates), Verify(claim))
    with open_recognizer(store, config, model, segmenter) as recognizer:
        if source is None:
            recognizer.warm_up()
            if label:
                warm_up_meetings(recognizer.config.recognition)
        paced = not as_json and sys.stdout.isatty()
        with open_feed(source, device, reading, paced=paced, all_tracks=label) as feed:
            if label:
                watch_meeting(recognizer, candidates, feed, as_json=as_json)
            else:
                watch(recognizer, task, feed, as_json=as_json)


@contextlib.contextmanager
def open_feed(
    source: str | None, device: str | None, reading: ReadOptions, *, paced: bool, all_tracks: bool = False
) -> Iterator[Feed]:
    from streamid.audio import feeds, microphone
    from streamid.audio.source import AudioSource

    if source is None:
        with microphone.open_microphone(device, reading.get("channel")) as feed:
            yield feed
        return
    if source == "-":
        feed = feeds.piped_feed(sys.stdin.buffer, all_tracks=all_tracks, **reading)
    else:
        recording = AudioSource.of(source, **reading)
        feed = feeds.recorded_feed(recording.with_all_tracks() if all_tracks else recording)
    yield feed.in_real_time() if paced else feed


def _list_devices(as_json: bool) -> None:
    from streamid.audio.microphone import input_devices

    for device in input_devices():
        if as_json:
            say_json(vars(device))
        else:
            say(f"{device.number:3} {device.name} ({device.sample_rate} Hz{', default' * device.default})")
