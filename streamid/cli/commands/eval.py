"""`streamid eval`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from streamid.cli.options import JsonOption, SegmenterOption, settings
from streamid.cli.output import BAD_INPUT, complain, note, progress, say, say_json
from streamid.cli.reading import reads_recordings
from streamid.errors import UsageError
from streamid.extras import require_extra

if TYPE_CHECKING:
    from streamid.audio.source import ReadOptions
    from streamid.evaluation.reading import Reader
    from streamid.evaluation.recognition import Figures
    from streamid.evaluation.system import System
    from streamid.evaluation.trials import Trials


def register(app: typer.Typer) -> None:
    app.command("eval")(evaluate)


@reads_recordings
def evaluate(
    reading: ReadOptions,
    folder: Annotated[
        Path | None,
        typer.Argument(metavar="DIR", help="DIR/<name>/<audio files>, DIR/index.tsv or Kaldi data."),
    ] = None,
    tests: Annotated[
        Path | None, typer.Argument(metavar="TEST_DIR", help="The tests, if all of DIR is enrolment.")
    ] = None,
    trials: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A Kaldi or VoxCeleb trial list of what is in DIR.")
    ] = None,
    meetings: Annotated[
        Path | None, typer.Option(metavar="PATH", help="Label these recordings instead, with DIR enrolled.")
    ] = None,
    rttm: Annotated[
        Path | None, typer.Option(metavar="PATH", help="The meetings' references, if not beside them.")
    ] = None,
    live: Annotated[bool, typer.Option("--live", help="Score the meetings' live labels.")] = False,
    segmenter: SegmenterOption = None,
    enroll_count: Annotated[
        int | None,
        typer.Option(min=1, help="With DIR alone: recordings to enrol a speaker on. Default: half."),
    ] = None,
    target_prior: Annotated[float, typer.Option(help="Of the minimum detection cost.")] = 0.01,
    collar: Annotated[
        float, typer.Option(help="Seconds not scored each side of a reference boundary.")
    ] = 0.25,
    plots: Annotated[Path | None, typer.Option(metavar="DIR", help="Draw the curves in this folder.")] = None,
    scores: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write each trial's score, as JSON lines.")
    ] = None,
    as_json: JsonOption = False,
    configs: Annotated[
        list[str] | None,
        typer.Option("--config", metavar="NAME|FILE", help="A preset or TOML file; repeatable."),
    ] = None,
    models: Annotated[
        list[str] | None, typer.Option("--model", metavar="NAME|PATH", help="A pretrained model; repeatable.")
    ] = None,
    store: Annotated[
        str | None, typer.Option(metavar="PATH|URL", help="Ignored: no store is opened.")
    ] = None,
) -> int:
    """Measure presets and models, side by side, on your own labelled audio."""
    from streamid.evaluation import report
    from streamid.evaluation.reading import Reader

    faults: set[str] = set()

    def complain_once(line: str) -> None:
        if line not in faults:
            faults.add(line)
            complain(line)

    reader = Reader(complain_once, progress, reading)
    systems = _systems(configs or [], models or [], segmenter)
    if meetings:
        if tests or trials or enroll_count or plots or scores:
            raise UsageError(
                "--meetings goes with none of TEST_DIR, --trials, --enroll-count, --plots, --scores"
            )
        figures = _measure_meetings(systems, meetings, rttm, folder, reader, collar, live)
    else:
        if rttm or live or segmenter:
            raise UsageError("--rttm needs --meetings, as do --live and --segmenter")
        if not 0 < target_prior < 1:
            raise UsageError("--target-prior must lie between 0 and 1")
        chosen = _trials([path for path in (folder, tests) if path], trials, enroll_count, reader)
        figures = _measure_trials(systems, chosen, reader, target_prior, plots, scores)
    if as_json:
        for record in figures:
            say_json(record)
    else:
        for line in (report.meeting_report if meetings else report.recognition_report)(figures):
            say(line)
    return BAD_INPUT if faults else 0


def _systems(configs: list[str], models: list[str], segmenter: str | None) -> Iterator[System]:
    """Loaded when first asked for, so that a bad list is refused without that wait."""
    from streamid.evaluation.system import System

    chosen = {name: settings(name, None, segmenter) for name in configs or ([] if models else ["default"])}
    chosen |= {name: settings(configs[0] if configs else "default", name, segmenter) for name in models}
    yield from [System(name, config) for name, config in chosen.items()]


def _trials(folders: list[Path], listed: Path | None, enroll_count: int | None, reader: Reader) -> Trials:
    from streamid.evaluation.corpus import read_speakers
    from streamid.evaluation.trial_lists import listed_trials
    from streamid.evaluation.trials import everyone_against_everything, split

    if enroll_count and (listed or len(folders) != 1):
        raise UsageError("--enroll-count divides one DIR; it goes with neither TEST_DIR nor --trials")
    if listed:
        return listed_trials(listed, folders, reader.complain)
    if not folders:
        raise UsageError("give a folder of speakers, --trials FILE or --meetings PATH")
    corpora = [read_speakers(folder) for folder in folders]
    return everyone_against_everything(*(corpora if len(corpora) == 2 else split(corpora[0], enroll_count)))


def _measure_trials(
    systems: Iterator[System], trials: Trials, reader: Reader, target_prior: float,
    plots: Path | None, score_file: Path | None,
) -> list[Figures]:  # fmt: skip
    from streamid.evaluation.recognition import recognition_figures, require_both_kinds, tradeoff
    from streamid.evaluation.report import score_lines
    from streamid.evaluation.scoring import score

    # Whatever can be refused is refused before the long part.
    require_both_kinds(trials)
    if plots:
        require_extra("matplotlib", "plots", "--plots")
        plots.mkdir(parents=True, exist_ok=True)
    if score_file:
        score_file.open("a").close()
    scored = {system.name: score(system, trials, reader, shorten=bool(plots)) for system in systems}
    figures = [{"system": name, **recognition_figures(trials, s, target_prior)} for name, s in scored.items()]
    if score_file:
        with score_file.open("w", encoding="utf-8") as file:
            for name, scores in scored.items():
                file.writelines(score_lines(name, trials, scores))
    if plots:
        from streamid.evaluation.plots import save_plots

        tradeoffs = [errors for scores in scored.values() if (errors := tradeoff(trials, scores.llrs))]
        note(f"Drew {', '.join(map(str, save_plots(plots, figures, tradeoffs)))}")
    return figures


def _measure_meetings(
    systems: Iterator[System], audio: Path, rttm: Path | None, folder: Path | None, reader: Reader,
    collar: float, live: bool,
) -> list[Figures]:  # fmt: skip
    from streamid.evaluation.corpus import read_speakers
    from streamid.evaluation.meetings import meeting_figures
    from streamid.evaluation.references import find_meetings
    from streamid.evaluation.trials import enrollments_of

    if not 0 <= collar <= 60:
        raise UsageError("--collar must be from 0 to 60 seconds")
    meetings = find_meetings(audio, rttm, reader.complain)
    people = enrollments_of(read_speakers(folder)) if folder else {}
    return [{"system": s.name, **meeting_figures(s, meetings, people, reader, collar, live)} for s in systems]
