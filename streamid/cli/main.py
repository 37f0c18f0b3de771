"""The entry point: finds the commands, and turns every failure into one line and a status."""

import gc
import importlib
import logging
import os
import pkgutil
import sys
from typing import Annotated

import typer

import streamid
from streamid.cli import commands
from streamid.cli.output import BAD_INPUT, Complaints, complain
from streamid.errors import StreamIdError


def _root(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False,
) -> None:
    """Streaming speaker recognition. Start with `streamid demo`."""
    if version:
        print(streamid.__version__)
        raise typer.Exit
    if context.invoked_subcommand is None:
        print(context.get_help())


def run(arguments: list[str]) -> int:
    """Run one command line, and give its exit status."""
    app = typer.Typer(add_completion=False, context_settings={"help_option_names": ["-h", "--help"]})
    app.callback(invoke_without_command=True)(_root)
    for module in pkgutil.iter_modules(commands.__path__):
        importlib.import_module(f"{commands.__name__}.{module.name}").register(app)
    try:
        return typer.main.get_command(app).main(arguments, "streamid", standalone_mode=False) or 0
    except StreamIdError as error:
        complain(error)
    except OSError as error:
        complain(f"{error.filename}: {error.strerror}" if error.filename else error)
    except typer.TyperException as error:
        complain(error.format_message())
    return BAD_INPUT


def main() -> None:
    # Libraries make few cycles while they load, and scanning them is a tenth of a short run.
    gc.set_threshold(50_000)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # idle BLAS threads spin
    logging.basicConfig(format="%(message)s", handlers=[Complaints()])
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    status = run(sys.argv[1:])
    gc.freeze()
    sys.exit(status)
