"""`streamid prepare`."""

import typer

from streamid.cli.options import ConfigOption, ModelOption, SegmenterOption, StoreOption, open_recognizer
from streamid.cli.output import note


def register(app: typer.Typer) -> None:
    app.command()(prepare)


def prepare(
    store: StoreOption = None,
    config: ConfigOption = "default",
    model: ModelOption = None,
    segmenter: SegmenterOption = None,
) -> None:
    """Do a first start's work now: download the models, build everyone's profiles, compile the kernels."""
    from streamid.meeting import warm_up_meetings

    with open_recognizer(store, config, model, segmenter) as recognizer:
        recognizer.warm_up()
        warm_up_meetings(recognizer.config.recognition)
        note(f"Ready, with {len(recognizer.roster.by_name)} people.")
