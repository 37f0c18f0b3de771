"""`streamid train` and `streamid calibrate`."""

import math
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from streamid.cli.options import ConfigOption, ModelOption, StoreOption, settings
from streamid.cli.output import note, progress, say
from streamid.cli.reading import reads_recordings
from streamid.errors import UsageError

if TYPE_CHECKING:
    from streamid.audio.source import ReadOptions

_SPEECH = typer.Argument(metavar="DIR", help="DIR/<name>/<audio files>, DIR/index.tsv or Kaldi data.")
SpeechArgument = Annotated[Path, _SPEECH]
NoiseOption = Annotated[Path | None, typer.Option(help="A folder of recordings without speech, to mix in.")]
RoomsOption = Annotated[Path | None, typer.Option(help="A folder of room impulse responses.")]
SeedOption = Annotated[int, typer.Option(min=0)]


def register(app: typer.Typer) -> None:
    app.command()(train)
    app.command()(calibrate)


@reads_recordings
def train(
    reading: ReadOptions,
    speech: SpeechArgument,
    out: Annotated[Path, typer.Option(help="The folder for the models, and for checkpoints.")] = Path(
        "streamid-models"
    ),
    noise: NoiseOption = None,
    rooms: RoomsOption = None,
    detector: Annotated[bool, typer.Option("--detector", help="First train a speech detector too.")] = False,
    segmenter: Annotated[bool, typer.Option("--segmenter", help="And a segmenter for meetings.")] = False,
    steps: Annotated[
        int | None, typer.Option(min=1, help="For each network. Default: as for the shipped ones.")
    ] = None,
    minutes: Annotated[
        float, typer.Option(min=0, help="Pause after this long; the same command resumes.")
    ] = math.inf,
    seed: SeedOption = 0,
    store: StoreOption = None,
    config: ConfigOption = "default",
    model: ModelOption = None,
) -> None:
    """Train the preset's models on your own speech. One speaker in ten is left out for `calibrate`."""
    from streamid.training.recipes import train_all
    from streamid.training.run import TrainingRun

    deadline = time.monotonic() + 60 * minutes
    recognition = settings(config, model).recognition
    if recognition.pretrained:
        raise UsageError("a pretrained model is not trained here; run `streamid calibrate` with it")
    run = TrainingRun.prepare(
        speech, noise, rooms, out, seed=seed, steps=steps, deadline=deadline, track=progress, options=reading
    )
    if train_all(recognition, run, detector=detector, segmenter=segmenter):
        say(f"Trained. Next: streamid calibrate {speech} --held-out --config {run.config_path}")
    else:
        note("Paused at the time limit. Run the same command to go on.")


@reads_recordings
def calibrate(
    reading: ReadOptions,
    speech: Annotated[Path | None, _SPEECH] = None,
    outside: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Instead of DIR: past claims, with an outside score.")
    ] = None,
    held_out: Annotated[
        bool, typer.Option("--held-out", help="Use only the speakers that `train` left out.")
    ] = False,
    noise: NoiseOption = None,
    rooms: RoomsOption = None,
    draws: Annotated[
        int, typer.Option(min=1, max=100, help="Random channels for each speaker and band.")
    ] = 4,
    seed: SeedOption = 0,
    store: StoreOption = None,
    config: ConfigOption = "default",
    model: ModelOption = None,
) -> None:
    """Fit log-likelihood ratios and thresholds on speakers that the models were not trained on."""
    from streamid.training.calibrate import calibrate_models
    from streamid.training.corpus import find_voices, read_channels
    from streamid.training.outside import calibrate_outside

    recognition = settings(config, model).recognition
    if outside and not speech:
        path, reports = calibrate_outside(outside, recognition)
    elif speech and not outside:
        voices = find_voices(speech, reading)
        path, reports = calibrate_models(
            recognition,
            [voice for voice in voices if voice.held_out or not held_out],
            read_channels(rooms, noise),
            draws=draws,
            seed=seed,
            track=progress,
            others=[voice for voice in voices if held_out and not voice.held_out],
        )
    else:
        raise UsageError("give either DIR or --outside FILE")
    for report in reports:
        say(report)
    say(f"Wrote {path}; it is used from now on.")
