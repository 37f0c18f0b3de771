"""The options of every command that reads recordings."""

import functools
import inspect
from annotationlib import Format
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from streamid.audio.source import ReadOptions


def _option(flag: str, metavar: str, text: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=text, rich_help_panel="Recordings")


_OPTIONS = {
    "channel": Annotated[int | None, _option("--channel", "N", "Hear this channel alone, counted from 1.")],
    "audio_track": Annotated[int | None, _option("--audio-track", "N", "Hear this track, counted from 1.")],
    "encoding": Annotated[
        str | None, _option("--encoding", "NAME", "Of headerless audio: s16le, mulaw, alaw, g722, gsm...")
    ],
    "sample_rate": Annotated[int | None, _option("--rate", "HZ", "Of headerless audio.")],
    "channels": Annotated[int | None, _option("--channels", "N", "How many headerless audio has.")],
}


def reads_recordings[Result](command: Callable[..., Result]) -> Callable[..., Result]:
    """Adds the options to a command, which gets their values as its first argument."""

    @functools.wraps(command)
    def with_options(**arguments: Any) -> Result:
        from streamid.audio.source import AudioSource

        given: Any = {name: value for name in _OPTIONS if (value := arguments.pop(name)) is not None}
        options: ReadOptions = given
        AudioSource.of(b"", **options)  # refuses a bad value once, not for each file
        return command(options, **arguments)

    own = list(inspect.signature(command, annotation_format=Format.FORWARDREF).parameters.values())[1:]
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in _OPTIONS.items()
    ]
    with_options.__signature__ = inspect.Signature(own + added)  # type: ignore[attr-defined]
    with_options.__annotations__ = {parameter.name: parameter.annotation for parameter in own + added}
    return with_options
