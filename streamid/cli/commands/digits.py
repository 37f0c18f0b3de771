"""`streamid digits`: verification by random prompts."""

import math
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from streamid.cli.commands.monitor import open_feed
from streamid.cli.commands.train import NoiseOption, RoomsOption, SeedOption, SpeechArgument
from streamid.cli.options import (
    ConfigOption,
    DeviceOption,
    JsonOption,
    ModelOption,
    StoreOption,
    open_recognizer,
    settings,
)
from streamid.cli.output import NOT_ACCEPTED, note, progress, say, say_json
from streamid.cli.reading import reads_recordings
from streamid.errors import UsageError
from streamid.names import normal_name

if TYPE_CHECKING:
    from streamid.audio.source import ReadOptions
    from streamid.prompted import Challenge, Lesson
    from streamid.service.recognizer import Recognizer
    from streamid.tasks.events import Event

_digits = typer.Typer(help="Verify a voice by random digits, so that an old recording fails.")

_NameArgument = Annotated[str, typer.Argument(metavar="NAME")]
_InputOption = Annotated[
    str | None,
    typer.Option("--input", metavar="PIPE|-", help="Instead of a microphone; headerless is 16 kHz s16le."),
]
_REASONS = {
    "voice": "by the voice",
    "digits": "what was heard is not the prompt's digits",
    "expired": "out of time",
    "answer": "by the answer",
    "watchlist": "the voice is on the watchlist",
}


def register(app: typer.Typer) -> None:
    app.add_typer(_digits, name="digits")


@_digits.command()
@reads_recordings
def enroll(
    reading: ReadOptions,
    name: _NameArgument,
    recordings: Annotated[
        list[str] | None, typer.Argument(metavar="[DIGITS FILE]...", help="With none, you are prompted.")
    ] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Discard the name's earlier digits.")] = False,
    device: DeviceOption = None,
    source: _InputOption = None,
    as_json: JsonOption = False,
    store: StoreOption = None,
    config: ConfigOption = "default",
    model: ModelOption = None,
) -> None:
    """Enrol how someone says each digit. A new name is enrolled by this speech."""
    from streamid.audio.source import AudioSource
    from streamid.prompted import Prompter

    name = normal_name(name)
    if recordings and (len(recordings) % 2 or source):
        raise UsageError("give each recording as DIGITS FILE, or else --input")
    with open_recognizer(store, config, model) as recognizer:
        prompter = Prompter(recognizer)
        if recordings:
            sources = [AudioSource.of(path, **reading) for path in recordings[1::2]]
            pairs = zip(sources, recordings[::2], strict=True)
            result = prompter.enroll_files(name, pairs, replace=replace)
        else:
            recognizer.warm_up()
            _run(recognizer, lesson := prompter.lesson(), source, device, reading, as_json)
            result = prompter.enroll(name, lesson.takes, replace=replace)
    _show(result, as_json)


@_digits.command()
@reads_recordings
def verify(
    reading: ReadOptions,
    name: _NameArgument,
    device: DeviceOption = None,
    source: _InputOption = None,
    as_json: JsonOption = False,
    store: StoreOption = None,
    config: ConfigOption = "default",
    model: ModelOption = None,
) -> int:
    """Prompt for random digits, and check them and the voice. Exits with 1 unless accepted."""
    from streamid.prompted import Prompter

    with open_recognizer(store, config, model) as recognizer:
        recognizer.warm_up()
        _run(recognizer, challenge := Prompter(recognizer).challenge(name), source, device, reading, as_json)
    while question := challenge.question:
        _show(question, as_json)
        _show(challenge.answer(None if source == "-" else _read_answer()), as_json)
    return 0 if challenge.result and challenge.result.decision == "accept" else NOT_ACCEPTED


@_digits.command()
def question(
    name: _NameArgument,
    text: Annotated[str | None, typer.Argument(metavar="QUESTION")] = None,
    remove: Annotated[bool, typer.Option("--remove", help="Erase the name's question.")] = False,
    store: StoreOption = None,
    config: ConfigOption = "default",
    model: ModelOption = None,
) -> None:
    """Set the question for when the voice is inconclusive. The answer is read from standard input."""
    from streamid.prompted import Prompter

    if remove != (text is None):
        raise UsageError("give NAME QUESTION, or NAME --remove")
    with open_recognizer(store, config, model) as recognizer:
        if text is None:
            Prompter(recognizer).remove_question(name)
        else:
            Prompter(recognizer).set_question(name, text, _read_answer(twice=True) or "")
    say(f"{normal_name(name)}: question {'removed' if remove else 'set'}")


@_digits.command()
@reads_recordings
def train(
    reading: ReadOptions,
    speech: SpeechArgument,
    commands: Annotated[Path, typer.Argument(metavar="COMMANDS", help="Speech Commands, to calibrate on.")],
    out: Annotated[Path, typer.Option(help="The folder for the model.")] = Path("streamid-models"),
    noise: NoiseOption = None,
    rooms: RoomsOption = None,
    seed: SeedOption = 0,
    store: StoreOption = None,
    config: ConfigOption = "default",
    model: ModelOption = None,
) -> None:
    """Train the digits' background model on any English speech."""
    from streamid.training.digits import train_digits
    from streamid.training.run import TrainingRun

    settings(config, model)
    run = TrainingRun.prepare(
        speech, noise, rooms, out, seed=seed, steps=None, deadline=math.inf, track=progress, options=reading
    )
    say(train_digits(run, commands))
    say(f"Trained. To use it, set recognition.folder to {out}.")


def _run(
    recognizer: Recognizer,
    task: Challenge | Lesson,
    source: str | None,
    device: str | None,
    reading: ReadOptions,
    as_json: bool,
) -> None:
    _show(task.prompt, as_json)  # first: opening a pipe waits for audio, which waits for the prompt
    with open_feed(source, device, reading, paced=False) as feed:
        stream = recognizer.stream(task, feed.format)

        def show(events: list[Event]) -> None:
            for event in events:
                if event.type != "question":
                    _show(event, as_json)

        for chunk in feed.chunks:
            show(stream.feed(chunk))
            if task.done:
                return
        show(stream.finish())


def _read_answer(*, twice: bool = False) -> str | None:
    """Never an argument, which the shell's history and other users could see."""
    if not sys.stdin.isatty():
        return sys.stdin.readline().strip() or None
    try:
        return str(typer.prompt("Answer", hide_input=True, confirmation_prompt=twice, err=True))
    except typer.Abort:
        return None


def _show(event: Event, as_json: bool) -> None:
    from streamid.prompted import DigitEnrollment, Prompt, PromptVerdict, Question

    if as_json:
        say_json(event.to_dict())
    elif isinstance(event, Prompt):
        later = f"  ({event.remaining} more)" if event.remaining else ""
        note(f"{'Once more, say' if event.again else 'Say'}: {' '.join(event.digits)}{later}")
    elif isinstance(event, Question):
        note(event.question)
    elif isinstance(event, PromptVerdict):
        ratio = "" if event.llr is None else f", llr {event.llr:+.1f}"
        say(f"{event.claim}: {event.decision.replace('_', ' ')} ({_REASONS[event.reason or 'voice']}{ratio})")
    elif isinstance(event, DigitEnrollment):
        say(f"{event.name}: digits enrolled, at least {event.takes} takes of each")
