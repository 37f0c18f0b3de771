"""`streamid identify`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from streamid.cli.batch import Batch
from streamid.cli.options import (
    CandidateOption,
    ConfigOption,
    JsonOption,
    ModelOption,
    StoreOption,
    open_recognizer,
)
from streamid.cli.output import because, note, progress, say, say_json
from streamid.cli.reading import reads_recordings

if TYPE_CHECKING:
    from streamid.audio.source import ReadOptions
    from streamid.tasks.events import Identity


def register(app: typer.Typer) -> None:
    app.command()(identify)


@reads_recordings
def identify(
    reading: ReadOptions,
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Recordings, or folders of them.")],
    top: Annotated[int, typer.Option(min=0, help="How many scores to give; 0 for everyone's.")] = 5,
    candidates: CandidateOption = None,
    as_json: JsonOption = False,
    store: StoreOption = None,
    config: ConfigOption = "default",
    model: ModelOption = None,
) -> int:
    """Say who speaks in each recording, from all of its speech."""
    from streamid.tasks.events import IdentityByChannel
    from streamid.tasks.identify import IdentifyWhole

    batch = Batch()
    with open_recognizer(store, config, model) as recognizer:
        recognizer.stream(IdentifyWhole(candidates))  # refuses unknown candidates once, not for each file
        if not recognizer.store.speakers(limit=1):
            note("Nobody is enrolled yet: run `streamid enroll NAME FILE`.")
        recordings = batch.recordings(paths)
        for path in progress(recordings, "Identifying", len(recordings)):
            with batch.item():
                identity = recognizer.identify(path, candidates=candidates, top=top, **reading)
                if isinstance(identity, IdentityByChannel):
                    for channel, own in identity.channels.items():
                        _report(path, channel, own, as_json)
                else:
                    _report(path, None, identity, as_json)
    return batch.status


def _report(path: Path, channel: int | None, identity: Identity, as_json: bool) -> None:
    if as_json:
        record = identity.to_dict()
        del record["type"], record["time"]
        say_json({"file": str(path)} | ({"channel": channel} if channel else {}) | record)
    else:
        say(f"{path}{f', channel {channel}' if channel else ''}: {_in_words(identity)}")


def _in_words(identity: Identity) -> str:
    if identity.status == "no_speech":
        return "no speech"
    scores = "".join(f", {name} {llr:+.1f}" for name, llr in identity.scores.items())
    answer = identity.speaker or identity.status + because(identity.reason)
    likely = "" if identity.probability is None else f"; the best has probability {identity.probability:.2f}"
    return f"{answer} ({identity.speech_seconds:.1f} s of speech{scores}{likely})"
