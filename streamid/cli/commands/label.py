"""`streamid label`."""

from collections.abc import Iterator
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from streamid.cli.options import CandidateOption, ConfigOption, ModelOption, StoreOption, open_recognizer
from streamid.cli.output import note

if TYPE_CHECKING:
    from streamid.meeting.events import Turn


class Format(StrEnum):
    RTTM = "rttm"
    VTT = "vtt"
    JSONL = "jsonl"


def register(app: typer.Typer) -> None:
    app.command()(label)


def label(
    path: Annotated[Path, typer.Argument(metavar="FILE", help="A recording of a meeting.")],
    output_format: Annotated[Format, typer.Option("--format", help="Of the turns.")] = Format.RTTM,
    as_json: Annotated[bool, typer.Option("--json", help="The same as --format jsonl.")] = False,
    live: Annotated[bool, typer.Option("--live", help="Exactly the labels that a live stream gets.")] = False,
    candidates: CandidateOption = None,
    store: StoreOption = None,
    config: ConfigOption = "default",
    model: ModelOption = None,
) -> None:
    """Say who speaks when: exactly the labels that a live stream of this recording gets."""
    import sys

    from streamid.meeting import formats
    from streamid.meeting.label import Label
    from streamid.meeting.talk import Talk, whole_turns

    talk = Talk()

    def turns() -> Iterator["Turn"]:
        for turn in whole_turns(recognizer.play(path, Label(candidates, keep_speech=False))):
            talk.add(turn)
            yield turn

    with open_recognizer(store, config, model) as recognizer:
        if as_json or output_format is Format.JSONL:
            lines = formats.json_lines(turns())
        elif output_format is Format.VTT:
            lines = formats.vtt_lines(turns())
        else:
            lines = formats.rttm_lines(turns(), path.stem)
        for line in lines:
            # These files are UTF-8 whatever the locale.
            sys.stdout.buffer.write(f"{line}\n".encode(errors="backslashreplace"))
            sys.stdout.buffer.flush()
    for line in formats.talk_lines(talk.ranked()):
        note(line)
