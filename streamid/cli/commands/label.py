"""`streamid label`."""

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from streamid.cli.batch import Batch
from streamid.cli.options import (
    CandidateOption,
    ConfigOption,
    ModelOption,
    SegmenterOption,
    StoreOption,
    open_recognizer,
)
from streamid.cli.output import note
from streamid.cli.reading import reads_recordings
from streamid.consent import Consent
from streamid.errors import UsageError
from streamid.transcripts.formats import Format, file_lines
from streamid.transcripts.words import Cue

if TYPE_CHECKING:
    from streamid.audio.source import ReadOptions
    from streamid.meeting.events import Turn


_NAMING = "Naming the labels"


def register(app: typer.Typer) -> None:
    app.command()(label)


@reads_recordings
def label(
    reading: ReadOptions,
    path: Annotated[Path, typer.Argument(metavar="FILE", help="A recording of a meeting.")],
    output_format: Annotated[
        Format | None, typer.Option("--format", help="By default rttm, or txt with a transcript.")
    ] = None,
    transcript: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The words: SRT, WebVTT or a Whisper's JSON.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="The same as --format jsonl.")] = False,
    live: Annotated[bool, typer.Option("--live", help="Exactly the labels that a live stream gets.")] = False,
    speakers: Annotated[
        int | None, typer.Option(metavar="N", help="How many people speak, if known.")
    ] = None,
    candidates: CandidateOption = None,
    review: Annotated[
        bool, typer.Option("--review", help="Play each label, and ask who it is.", rich_help_panel=_NAMING)
    ] = False,
    samples: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write a WAV file of each label.", rich_help_panel=_NAMING),
    ] = None,
    names: Annotated[
        list[str] | None,
        typer.Option(
            "--name", metavar="LABEL=NAME", help="In this output; repeatable.", rich_help_panel=_NAMING
        ),
    ] = None,
    enrollments: Annotated[
        list[str] | None,
        typer.Option(
            "--enroll", metavar="LABEL=NAME", help="Name and enrol; repeatable.", rich_help_panel=_NAMING
        ),
    ] = None,
    insist: Annotated[
        bool, typer.Option("--insist", help="As for `streamid enroll`.", rich_help_panel=_NAMING)
    ] = False,
    consent: Annotated[
        str | None, typer.Option(metavar="HOW", help="As for `streamid enroll`.", rich_help_panel=_NAMING)
    ] = None,
    segmenter: SegmenterOption = None,
    store: StoreOption = None,
    config: ConfigOption = "default",
    model: ModelOption = None,
) -> None:
    """Say who speaks when, from the whole recording."""
    from streamid.audio.source import AudioSource
    from streamid.cli.meeting.review import Review
    from streamid.meeting.label import Label
    from streamid.meeting.revision import check_speakers
    from streamid.meeting.talk import whole_turns
    from streamid.transcripts.reading import read_transcript

    check_speakers(speakers)
    agreed = None if consent is None else Consent(consent)
    reviewed = bool(review or samples or names or enrollments)
    if live and (speakers or reviewed):
        raise UsageError("--live cannot be used with --speakers, --review, --samples, --name or --enroll")
    output_format = Format.JSONL if as_json else output_format or (Format.TXT if transcript else Format.RTTM)
    if transcript and output_format is Format.RTTM:
        raise UsageError("RTTM has no place for words; use --format txt, srt, vtt or jsonl")
    cues, batch = read_transcript(transcript) if transcript else None, Batch()
    if cues == []:
        note(f"{transcript} has no words.")
    with open_recognizer(store, config, model, segmenter) as recognizer:
        source = AudioSource.of(path, **reading).with_all_tracks()
        turns: Iterable[Turn] = (
            whole_turns(recognizer.play(source, Label(candidates, keep_speech=False)))
            if live
            else recognizer.label(source, candidates=candidates, speakers=speakers).turns
        )
        if reviewed:
            labels = Review(source, turns)
            for assignment in names or ():
                labels.name(assignment)
            for assignment in enrollments or ():
                labels.name(assignment, enroll=True)
            if samples:
                labels.write_samples(samples)
            if review:
                labels.ask()
            labels.enroll(recognizer, batch, insist=insist, consent=agreed)
            turns = labels.turns()
        _write(turns, output_format, cues, path.stem)
    raise typer.Exit(batch.status)


def _write(turns: Iterable[Turn], output_format: Format, cues: list[Cue] | None, recording: str) -> None:
    """The turns as they come, then the talk time."""
    from streamid.meeting.talk import Talk, talk_lines

    talk = Talk()

    def counted() -> Iterator[Turn]:
        for turn in turns:
            talk.add(turn)
            yield turn

    for line in file_lines(output_format, counted(), cues, recording):
        # These files are UTF-8 whatever the locale.
        sys.stdout.buffer.write(f"{line}\n".encode(errors="backslashreplace"))
        sys.stdout.buffer.flush()
    for line in talk_lines(talk.ranked()):
        note(line)
