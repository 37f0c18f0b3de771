"""`streamid enroll`."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from streamid.cli.batch import Batch
from streamid.cli.options import (
    ConfigOption,
    DeviceOption,
    JsonOption,
    ModelOption,
    SegmenterOption,
    StoreOption,
    open_recognizer,
)
from streamid.cli.output import note, progress, say, say_json
from streamid.cli.reading import reads_recordings
from streamid.consent import Consent
from streamid.errors import EnrollmentError, UsageError
from streamid.names import normal_name, normal_names

if TYPE_CHECKING:
    from streamid.audio.clips import Clip
    from streamid.audio.source import ReadOptions
    from streamid.service.recognizer import Recognizer
    from streamid.tasks.events import Enrollment

_GIVE_UP_SECONDS = 15  # of the microphone hearing no speech


def register(app: typer.Typer) -> None:
    app.command()(enroll)


@reads_recordings
def enroll(
    reading: ReadOptions,
    name: Annotated[str | None, typer.Argument(metavar="NAME")] = None,
    paths: Annotated[
        list[Path] | None, typer.Argument(metavar="[FILE...]", help="With none, the microphone.")
    ] = None,
    from_dir: Annotated[Path | None, typer.Option(help="Enrol everyone in DIR/<name>/<audio files>.")] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Discard the name's earlier speech.")] = False,
    insist: Annotated[
        bool,
        typer.Option(
            "--insist", help="Enrol a voice that seems two people's, another's, listed or badly recorded."
        ),
    ] = False,
    consent: Annotated[
        str | None, typer.Option(metavar="HOW", help='Record how they agreed, such as "signed form".')
    ] = None,
    without: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Leave out this enrolled person's speech; repeatable."),
    ] = None,
    seconds: Annotated[float, typer.Option(min=1, help="Of speech to take from the microphone.")] = 20,
    device: DeviceOption = None,
    as_json: JsonOption = False,
    store: StoreOption = None,
    config: ConfigOption = "default",
    model: ModelOption = None,
    segmenter: SegmenterOption = None,  # so that one set of options serves this and `label`
) -> int:
    """Enrol a voice under a name, or add speech to it. About 20 s of speech works well."""
    from streamid.audio import files
    from streamid.tasks.identify import IdentifyWhole

    if (name is None) == (from_dir is None):
        raise UsageError("give NAME [FILE...], or --from-dir DIR")
    if name and not paths and Path(name).suffix and os.path.isfile(name):
        raise UsageError(f"{name} is a file, not a name; give NAME before it")
    batch, agreed = Batch(), None if consent is None else Consent(consent)
    people = (
        files.find_by_speaker(from_dir)
        if from_dir
        else {normal_name(name or ""): batch.recordings(paths or ())}
    )
    if replace and batch.status:
        return batch.status
    with open_recognizer(store, config, model, segmenter) as recognizer:
        if others := normal_names(without or ()):
            recognizer.stream(IdentifyWhole(others))  # refuses unknown names once, not for each person
        read = partial(recognizer.speech_in, without=others, **reading)
        for person, recordings in progress(people.items(), "Enrolling", len(people)):
            with batch.item():
                if from_dir and not recordings:
                    raise EnrollmentError(f"{from_dir / person}: no recordings in this folder")
                sources: Iterator[Clip] | None
                if not (from_dir or paths):
                    sources = _record(recognizer, device, reading.get("channel"), seconds)
                else:
                    # The old speech must not go for a part of the new, so a bad file stops a replacement.
                    sources = _readable(read, recordings, nullcontext if replace else batch.item)
                if sources is not None:
                    done = recognizer.enroll(
                        person, sources, replace=replace, insist=insist, consent=agreed, without=others
                    )
                    _report(done, as_json)
    return batch.status


def _readable(
    read: Callable[[Path], list[Clip]], paths: list[Path], guard: Callable[[], AbstractContextManager[None]]
) -> Iterator[Clip] | None:
    """The speech of the files that can be read, each when it is wanted; None if none can."""

    def each() -> Iterator[list[Clip]]:
        for path in paths:
            with guard():
                clips = read(path)
                if not clips and len(paths) > 1:
                    note(f"{path}: no speech")
                yield clips

    found = each()
    first = next(found, None)
    return None if first is None else chain(first, chain.from_iterable(found))


def _record(
    recognizer: Recognizer, device: str | None, channel: int | None, seconds: float
) -> Iterator[Clip]:
    """Only once it is asked for, so that a refusal of the name comes before any speech."""
    from rich.console import Console
    from rich.progress import Progress

    from streamid.audio.microphone import open_microphone
    from streamid.tasks.enroll import Record

    with (
        open_microphone(device, channel) as feed,
        Progress(console=Console(stderr=True), disable=not sys.stderr.isatty()) as bar,
    ):
        note(f"Listening on {feed.description}. Speak naturally for {seconds:g} s; Ctrl-C cancels.")
        stream = recognizer.stream(task := Record(), feed.format)
        row, quiet = bar.add_task("Speech", total=seconds), 0.0
        for chunk in feed.chunks:
            quiet = 0.0 if stream.feed(chunk) else quiet + len(chunk) / feed.format.bytes_per_second
            bar.update(row, completed=task.speech_seconds)
            if task.done or task.speech_seconds >= seconds or quiet > _GIVE_UP_SECONDS:
                break
    yield from task.clips()


def _report(result: Enrollment, as_json: bool) -> None:
    if as_json:
        say_json({key: value for key, value in result.to_dict().items() if key not in ("type", "time")})
    elif result.added_seconds:
        say(
            f"{result.name}: added {result.added_seconds:.1f} s of speech, {result.speech_seconds:.1f} in all"
        )
        if (quality := result.quality) and quality.flaws:
            note(
                f"{result.name}: {', '.join(quality.flaws).replace('_', ' ')} may delay or prevent decisions "
                f"({quality.snr_db:.0f} dB above the noise, {quality.clipping:.1%} clipped)"
            )
    else:
        say(f"{result.name}: this audio is already enrolled")
    if other := result.resembles:
        note(f"{result.name}: sounds like {other}, who is enrolled. If they are one person, remove one name.")
