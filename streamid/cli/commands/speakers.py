"""`streamid speakers`."""

from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from streamid.cli.options import (
    ConfigOption,
    JsonOption,
    ModelOption,
    StoreOption,
    open_recognizer,
    opens_store,
)
from streamid.cli.output import note, say, say_json
from streamid.errors import UsageError

if TYPE_CHECKING:
    from streamid.service.speakers import Store
    from streamid.store.records import Speaker

_speakers = typer.Typer(help="List, change, erase, export and import enrolled people.")

_LiftOption = Annotated[bool, typer.Option("--lift", help="Undo it.")]


class State(StrEnum):
    ACTIVE = "active"
    WATCHLISTED = "watchlisted"
    OPTED_OUT = "opted_out"


def register(app: typer.Typer) -> None:
    app.add_typer(_speakers, name="speakers")


@_speakers.command("list")
@opens_store
def list_speakers(
    store: Store,
    state: Annotated[State | None, typer.Option(help="Default: everyone enrolled.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Everyone enrolled."""
    speakers = store.speakers(state.value if state else None)
    if not speakers:
        note(f"Nobody is {state}." if state else "Nobody is enrolled yet: run `streamid enroll NAME FILE`.")
    width = min(40, max((len(speaker.name) for speaker in speakers), default=0))
    for speaker in speakers:
        if as_json:
            say_json(_plain(speaker))
        else:
            say(f"{speaker.name:{width}}  {_in_words(speaker)}")


@_speakers.command()
@opens_store
def show(store: Store, name: str, as_json: JsonOption = False) -> None:
    """One person's record, and their recordings."""
    speaker, recordings = store.speaker(name), store.recordings(name)
    if as_json:
        say_json(_plain(speaker) | {"recordings": _plain(recordings)})
        return
    consent = speaker.consent
    say(f"{speaker.name}: {_in_words(speaker).strip()}")
    say(f"  id         {speaker.id}")
    say(f"  since      {_when(speaker.enrolled_at)}")
    say(f"  last used  {_when(speaker.last_used_at)}")
    say(f"  consent    {consent and f'{consent.method}, by {consent.by}, {_when(consent.at)}'}")
    for one in recordings:
        kind = "adapted from" if one.adapted else "from"
        say(f"  recording {one.id}: {one.speech_seconds:.1f} s, {_when(one.added_at)}, {kind} {one.source}")


@_speakers.command()
@opens_store
def rename(store: Store, name: str, new_name: str) -> None:
    """Give a person another name."""
    store.rename(name, new_name)
    note(f"Renamed {name} to {new_name}.")


@_speakers.command()
@opens_store
def remove(
    store: Store,
    names: list[str],
    recording: Annotated[
        int | None, typer.Option(metavar="ID", help="Erase just this recording of theirs.")
    ] = None,
) -> None:
    """Erase people's names, speech and profiles."""
    if recording is not None and len(names) > 1:
        raise UsageError("--recording goes with one name")
    if recording is None:
        store.remove(*names)
    else:
        store.remove_recording(names[0], recording)
    note(f"Removed {'' if recording is None else f'recording {recording} of '}{', '.join(names)}.")


@_speakers.command()
@opens_store
def reset(store: Store, names: list[str]) -> None:
    """Undo adaptation: return people to their original enrolment."""
    store.reset(*names)
    note(f"Reset {', '.join(names)}.")


@_speakers.command()
@opens_store
def consent(
    store: Store,
    name: str,
    method: Annotated[str, typer.Argument(help='How they agreed, such as "signed form".')],
    by: Annotated[str | None, typer.Option(help="Who took their word. Default: your user name.")] = None,
    at: Annotated[datetime | None, typer.Option(help="When, in local time. Default: now.")] = None,
) -> None:
    """Record a person's consent."""
    from streamid.consent import Consent, now

    store.record_consent(name, Consent(method, by, at or now()))
    note(f"Recorded the consent of {name}.")


@_speakers.command()
@opens_store
def watchlist(store: Store, name: str, lift: _LiftOption = False) -> None:
    """Put an enrolled voice on the watchlist."""
    store.set_watchlisted(name, not lift)
    note(f"{name} is {'off' if lift else 'on'} the watchlist.")


@_speakers.command()
@opens_store
def opt_out(store: Store, name: str, lift: _LiftOption = False) -> None:
    """Erase a person's voice, and refuse to enrol their name again."""
    (store.lift_opt_out if lift else store.opt_out)(name)
    note(f"{name} can be enrolled again." if lift else f"{name} has opted out; no voice of theirs is kept.")


@_speakers.command()
@opens_store
def unlock(store: Store, name: str) -> None:
    """Forget the failed claims to a name."""
    store.unlock(name)
    note(f"Unlocked {name}.")


@_speakers.command()
@opens_store
def changes(
    store: Store,
    name: Annotated[str | None, typer.Argument(help="Default: everyone.")] = None,
    limit: Annotated[int, typer.Option(min=0, help="How many of the newest; 0 for all.")] = 100,
    as_json: JsonOption = False,
) -> None:
    """The record of changes to people, oldest first."""
    for one in reversed(store.changes(name, limit=limit or None)):
        if as_json:
            say_json(_plain(one))
        else:
            who, detail = (
                one.name or f"(erased, {one.speaker[:8]})",
                f" ({one.detail})" if one.detail else "",
            )
            say(f"{_when(one.at)}  {who}: {one.action}{detail}, by {one.actor} ({one.interface})")


@_speakers.command()
@opens_store
def export(
    store: Store,
    file: Path,
    names: Annotated[list[str] | None, typer.Argument(help="Default: everyone.")] = None,
) -> None:
    """Write speakers, with their speech, to a new file."""
    from streamid.service.transfer import export_speakers

    note(f"Exported {export_speakers(store, file, names or ())} to {file}.")


@_speakers.command("import")
def import_file(
    file: Path,
    replace: Annotated[bool, typer.Option("--replace", help="Overwrite people of the same name.")] = False,
    store: StoreOption = None,
    config: ConfigOption = "default",
    model: ModelOption = None,
) -> None:
    """Add the speakers of an export: all of them, or none."""
    with open_recognizer(store, config, model) as recognizer:
        note(f"Imported {recognizer.import_speakers(file, replace=replace)} from {file}.")


def _plain(record: object) -> Any:
    from pydantic_core import to_jsonable_python

    return to_jsonable_python(record)


def _when(time: datetime | None) -> str:
    return f"{time.astimezone():%Y-%m-%d %H:%M:%S}" if time else "never"


def _in_words(speaker: Speaker) -> str:
    if speaker.state == "opted_out":
        return "opted out"
    remarks = {
        "profile only": not speaker.audio_kept,
        f"{speaker.adapted_seconds:.1f} s of it adapted": speaker.adapted_seconds,
        "on the watchlist": speaker.state == "watchlisted",
        "locked": speaker.locked,
    }
    return ", ".join(
        [f"{speaker.speech_seconds:5.1f} s", f"{speaker.band} band", *filter(remarks.get, remarks)]
    )
