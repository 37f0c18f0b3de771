"""`streamid serve`."""

import contextlib
import os
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from streamid.cli.options import ConfigOption, ModelOption, StoreOption, settings
from streamid.cli.output import progress
from streamid.cli.serving import announce
from streamid.errors import UsageError

if TYPE_CHECKING:
    from contextlib import AbstractAsyncContextManager

    from streamid.server.app import Server
    from streamid.server.cluster.supervisor import Supervisor
    from streamid.service.peers import Link

_OPEN_FILES = 10_000


def register(app: typer.Typer) -> None:
    app.command()(serve)


def serve(
    host: Annotated[str, typer.Option(help="Any but a loopback address needs a token.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8765,
    workers: Annotated[int, typer.Option(min=0, max=256, help="Processes; 0 is one for each core.")] = 1,
    store: StoreOption = None,
    config: ConfigOption = "default",
    model: ModelOption = None,
) -> None:
    """Serve streams, calls from carriers and the browser page."""
    if sys.platform == "win32":
        from asyncio import run
    else:
        from uvloop import run

    from streamid.service.events import logs

    if workers != 1 and sys.platform != "linux":
        raise UsageError("--workers needs Linux, which spreads a port's connections over processes")
    _allow_many_sockets()
    chosen, link = settings(config, model), _link_to_other_servers(store)
    starting: AbstractAsyncContextManager[Server | Supervisor]
    with contextlib.ExitStack() as stack:
        if workers == 1:
            from streamid.server.app import running
            from streamid.service.peers import Peers
            from streamid.service.recognizer import Recognizer

            recognizer = stack.enter_context(Recognizer(store, chosen, track=progress))
            starting = running(recognizer, host, port, Peers(link))
        else:
            from streamid.server.cluster.supervisor import Plan, supervising

            count = workers or len(os.sched_getaffinity(0))
            starting = supervising(Plan(store, chosen, host, port), count, link)
        stack.enter_context(logs.to_standard_error())
        run(_serve_until_stopped(starting, "wss" if chosen.server.tls else "ws", host))


def _link_to_other_servers(store: str | None) -> Link | None:
    from streamid.store.database import postgresql_options

    if (options := postgresql_options(store)) is None:
        return None
    from streamid.server.cluster.postgres import PostgresLink

    return PostgresLink(options)


def _allow_many_sockets() -> None:
    """The usual soft limit, 1024 files or fewer, is below `max_streams` and its subscribers."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        with contextlib.suppress(ValueError, OSError):
            wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, _OPEN_FILES)
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))


async def _serve_until_stopped(
    starting: AbstractAsyncContextManager[Server | Supervisor], scheme: str, host: str
) -> None:
    from streamid.service.events import logs

    async with starting as server:
        signals = announce(scheme, host, server.port, "/v1/stream")
        if server.audiosocket_port is not None:
            logs.record("listening for AudioSocket", port=server.audiosocket_port)
        await server.until_stopped(signals)
