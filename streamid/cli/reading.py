"""The options of every command that reads recordings."""

from collections.abc import Callable
from contextlib import nullcontext
from typing import Annotated, Any

import typer

from streamid.cli.options import with_options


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
    """The command gets the options that were given as its first argument."""
    return with_options({name: (annotation, None) for name, annotation in _OPTIONS.items()}, _given, command)


def _given(**values: Any) -> nullcontext[dict[str, Any]]:
    from streamid.audio.source import AudioSource

    given = {name: value for name, value in values.items() if value is not None}
    AudioSource.of(b"", **given)  # refuses a bad value once, not for each file
    return nullcontext(given)
