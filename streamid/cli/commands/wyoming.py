"""`streamid wyoming`."""

import ipaddress
from typing import TYPE_CHECKING, Annotated

import typer

from streamid.cli.options import ConfigOption, ModelOption, StoreOption, open_recognizer
from streamid.cli.serving import announce
from streamid.errors import UsageError
from streamid.extras import require_extra

if TYPE_CHECKING:
    from contextlib import AbstractAsyncContextManager


def register(app: typer.Typer) -> None:
    app.command()(wyoming)


def wyoming(
    stt: Annotated[str, typer.Argument(metavar="tcp://HOST:PORT", help="The speech-to-text service.")],
    host: Annotated[str, typer.Option(help="Any but a loopback address needs --allow.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 10301,
    allow: Annotated[
        list[str] | None, typer.Option(metavar="ADDRESS", help="An address or network to serve; repeatable.")
    ] = None,
    template: Annotated[str, typer.Option(help="A transcript's text, from {text} and {speaker}.")] = "{text}",
    drop_strangers: Annotated[
        bool, typer.Option("--drop-strangers", help="Empty the transcript of whoever gets no name.")
    ] = False,
    enroll: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="May enrol through a satellite; repeatable.")
    ] = None,
    phrase: Annotated[str, typer.Option(help="What they begin with, to enrol.")] = "my name is {name}",
    store: StoreOption = None,
    config: ConfigOption = "default",
    model: ModelOption = None,
) -> None:
    """Stand between Home Assistant and its speech-to-text service, and add who spoke."""
    require_extra("wyoming", "wyoming", "the Home Assistant proxy")
    import asyncio

    from streamid.integrations.attribution import Template
    from streamid.integrations.introductions import Introductions
    from streamid.integrations.wyoming import Proxy
    from streamid.service.events import logs

    try:
        networks = [ipaddress.ip_network(one, strict=False) for one in allow or ()]
    except ValueError as error:
        raise UsageError(f"--allow: {error}") from None
    proxy = Proxy(stt, Template(template), drop_strangers, Introductions(enroll or (), phrase), networks)
    with open_recognizer(store, config, model) as recognizer, logs.to_standard_error():
        asyncio.run(_serve_until_stopped(proxy.listening(recognizer, host, port), host))


async def _serve_until_stopped(listening: AbstractAsyncContextManager[int], host: str) -> None:
    async with listening as port:
        await announce("tcp", host, port).get()
