"""`streamid rates`."""

import dataclasses

import typer

from streamid.cli.options import ConfigOption, JsonOption, ModelOption, StoreOption, open_recognizer
from streamid.cli.output import progress, say, say_json

_FEWEST_CLAIMS = 300


def register(app: typer.Typer) -> None:
    app.command()(rates)


def rates(
    as_json: JsonOption = False,
    store: StoreOption = None,
    config: ConfigOption = "default",
    model: ModelOption = None,
) -> None:
    """Report the error rates that the enrolled people suggest, with each in turn as a stranger."""
    from streamid.evaluation.store_rates import store_rates

    with open_recognizer(store, config, model) as recognizer:
        found, settings = store_rates(recognizer, progress), recognizer.config.decisions
    # Where a probability decides on names, no rate is set for them.
    name_rate = None if settings.min_probability else settings.false_name_rate
    if as_json:
        wanted = {"false_accept_rate": settings.false_accept_rate, "false_name_rate": name_rate}
        say_json(dataclasses.asdict(found) | wanted)
        return
    say(f"{found.strangers:,} of {found.people:,} people made {found.claims:,} false claims.")
    for what, rate, plain, set_rate in (
        ("Impostors accepted", found.false_accepts, found.plain_false_accepts, settings.false_accept_rate),
        ("Strangers named", found.strangers_named, found.plain_strangers_named, name_rate),
    ):
        wanted_rate = "none" if set_rate is None else f"{100 * set_rate:g}%"
        say(f"{what}: {rate:.2%} (set: {wanted_rate}; without caution: {plain:.2%})")
    if found.unfamiliar:
        say(f"{found.unfamiliar:,} sound unlike the training speech, which makes accepts rarer.")
    if found.without_speech:
        say(f"{found.without_speech:,} have no kept speech; their one look understates the first rate.")
    if found.claims < _FEWEST_CLAIMS:
        say("So few claims give only a rough figure.")
