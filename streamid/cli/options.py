"""The options that every command takes, and what they open."""

import functools
import inspect
from annotationlib import Format
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Annotated, Any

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


def with_options[Result](
    options: Mapping[str, tuple[Any, Any]], opened: Callable[..., AbstractContextManager[Any]],
    command: Callable[..., Result],
) -> Callable[..., Result]:  # fmt: skip
    """Adds options, each an annotation and a default. The command's first argument is what they open."""

    @functools.wraps(command)
    def wrapper(**arguments: Any) -> Result:
        with opened(**{name: arguments.pop(name) for name in options}) as first:
            return command(first, **arguments)

    own = list(inspect.signature(command, annotation_format=Format.FORWARDREF).parameters.values())[1:]
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)
        for name, (annotation, default) in options.items()
    ]
    wrapper.__signature__ = inspect.Signature(own + added)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in own + added}
    return wrapper


def opens_store[Result](command: Callable[..., Result]) -> Callable[..., Result]:
    options = {
        "store": (StoreOption, None),
        "config": (ConfigOption, "default"),
        "model": (ModelOption, None),
    }
    return with_options(options, open_store, command)
