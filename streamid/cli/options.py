"""The options that every command takes, and what they open."""

from typing import TYPE_CHECKING, Annotated

import typer

from streamid.cli.output import progress

if TYPE_CHECKING:
    from streamid.config import Config
    from streamid.service.recognizer import Recognizer
    from streamid.service.speakers import Store

StoreOption = Annotated[
    str | None,
    typer.Option(
        "--store", metavar="PATH|URL", help="Enrolled speakers. Default: STREAMID_STORE, or your data folder."
    ),
]
ConfigOption = Annotated[str, typer.Option("--config", metavar="NAME|FILE", help="A preset or a TOML file.")]
ModelOption = Annotated[
    str | None,
    typer.Option("--model", metavar="NAME|PATH", help="A pretrained model: campplus, or an ONNX file."),
]
SegmenterOption = Annotated[
    str | None,
    typer.Option("--segmenter", metavar="NAME|PATH", help="For meetings: pyannote, or its ONNX file."),
]
JsonOption = Annotated[bool, typer.Option("--json", help="One JSON object a line.")]
DeviceOption = Annotated[
    str | None, typer.Option("--device", help="A microphone's number, or part of its name.")
]
CandidateOption = Annotated[
    list[str] | None,
    typer.Option("--candidate", metavar="NAME", help="Consider only these people; repeatable."),
]


def settings(config: str, model: str | None, segmenter: str | None = None) -> Config:
    from streamid.config import load_config

    given = {"pretrained": model, "segmenter": segmenter}
    return load_config(config, recognition={key: value for key, value in given.items() if value is not None})


def open_recognizer(
    store: str | None, config: str, model: str | None, segmenter: str | None = None
) -> Recognizer:
    from streamid.service.grants import Grant
    from streamid.service.recognizer import Recognizer

    return Recognizer(store, settings(config, model, segmenter), track=progress, grant=Grant.local("cli"))


def open_store(store: str | None, config: str, model: str | None) -> Store:
    from streamid.service.grants import Grant
    from streamid.service.speakers import Store

    return Store(store, settings(config, model), grant=Grant.local("cli"))
