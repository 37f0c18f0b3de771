"""`streamid monitor`."""

import contextlib
import io
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer

from streamid.cli.options import (
    CandidateOption,
    ConfigOption,
    DeviceOption,
    JsonOption,
    ModelOption,
    StoreOption,
    open_recognizer,
)
from streamid.cli.output import say, say_json
from streamid.errors import UsageError

if TYPE_CHECKING:
    from streamid.audio.feeds import Feed
    from streamid.audio.formats import AudioFormat, Encoding


def register(app: typer.Typer) -> None:
    app.command()(monitor)


def monitor(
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
    rate: Annotated[int, typer.Option(help="Of headerless audio on standard input.")] = 16_000,
    encoding: Annotated[str, typer.Option(help="Of the same: s16le, f32le, mulaw or alaw.")] = "s16le",
    channels: Annotated[int, typer.Option(help="Of the same.")] = 1,
    candidates: CandidateOption = None,
    as_json: JsonOption = False,
    store: StoreOption = None,
    config: ConfigOption = "default",
    model: ModelOption = None,
) -> None:
    """Show who is speaking, live. Ctrl-C stops."""
    from streamid.audio.formats import AudioFormat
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
    raw_format = AudioFormat(rate, cast("Encoding", encoding), channels)
    task: Task = Identify(candidates) if claim is None else Together(Identify(candidates), Verify(claim))
    with open_recognizer(store, config, model) as recognizer:
        if source is None:
            recognizer.warm_up()
            if label:
                warm_up_meetings()
        with open_feed(source, device, raw_format, paced=not as_json and sys.stdout.isatty()) as feed:
            if label:
                watch_meeting(recognizer, candidates, feed, as_json=as_json)
            else:
                watch(recognizer, task, feed, as_json=as_json)


@contextlib.contextmanager
def open_feed(
    source: str | None, device: str | None, raw_format: "AudioFormat", *, paced: bool
) -> Iterator["Feed"]:
    from streamid.audio import feeds, microphone

    if source is None:
        opened = microphone.open_microphone(device)
    elif source == "-":
        opened = feeds.open_pipe(cast(io.BufferedReader, sys.stdin.buffer), raw_format)
    else:
        opened = feeds.open_file(Path(source))
    with opened as feed:
        yield feed.in_real_time() if paced and source is not None else feed


def _list_devices(as_json: bool) -> None:
    from streamid.audio.microphone import input_devices

    for device in input_devices():
        if as_json:
            say_json(vars(device))
        else:
            say(f"{device.number:3} {device.name} ({device.sample_rate} Hz{', default' * device.default})")
