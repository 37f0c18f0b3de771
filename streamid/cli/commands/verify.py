"""`streamid verify`."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from streamid.cli.batch import Batch
from streamid.cli.options import ConfigOption, JsonOption, ModelOption, StoreOption, open_recognizer
from streamid.cli.output import NOT_ACCEPTED, because, progress, say, say_json
from streamid.cli.reading import reads_recordings
from streamid.errors import UsageError

if TYPE_CHECKING:
    from streamid.audio.source import ReadOptions
    from streamid.service.recognizer import Recognizer
    from streamid.tasks.events import Verification


def register(app: typer.Typer) -> None:
    app.command()(verify)


@reads_recordings
def verify(
    reading: ReadOptions,
    name: Annotated[str | None, typer.Argument(metavar="NAME", help="Who the speaker claims to be.")] = None,
    paths: Annotated[list[Path] | None, typer.Argument(metavar="FILE...")] = None,
    trials: Annotated[Path | None, typer.Option(help="A list with lines of `<name> <audio path>`.")] = None,
    outside: Annotated[
        float | None, typer.Option(metavar="SCORE", help="Another system's score of the claim, to fuse in.")
    ] = None,
    as_json: JsonOption = False,
    store: StoreOption = None,
    config: ConfigOption = "default",
    model: ModelOption = None,
) -> int:
    """Stream each recording until a claim is accepted or rejected. Exits with 1 unless all are accepted."""
    from streamid.tasks.verify import Verify

    if trials and outside is not None:
        raise UsageError("--outside is the score of one claim; it does not go with --trials")
    if not (name is None if trials else name is not None and paths):
        raise UsageError("give NAME and FILE..., or --trials FILE")
    batch = Batch()
    all_accepted = True
    with open_recognizer(store, config, model) as recognizer:
        if trials:
            results = _listed(recognizer, trials, reading, batch)
        else:
            recognizer.stream(Verify(name or "", outside=outside))  # refuses an unknown name once
            results = _claimed(recognizer, name or "", batch.recordings(paths or ()), outside, reading, batch)
        for path, result in results:
            all_accepted &= result.decision == "accept"
            if as_json:
                record = result.to_dict()
                del record["type"]
                say_json({"file": str(path), **record})
            else:
                ratio = "" if result.llr is None else f", llr {result.llr:+.1f}"
                decision = result.decision.replace("_", " ") + because(result.reason)
                say(f"{path}: {decision} (as {result.claim}, at {result.time:.1f} s{ratio})")
    return batch.status or (0 if trials or all_accepted else NOT_ACCEPTED)


def _claimed(
    recognizer: Recognizer,
    name: str,
    paths: list[Path],
    outside: float | None,
    reading: ReadOptions,
    batch: Batch,
) -> Iterator[tuple[Path, Verification]]:
    for path in progress(paths, "Verifying", len(paths)):
        with batch.item():
            yield path, recognizer.verify(name, path, outside=outside, **reading)


def _listed(
    recognizer: Recognizer, trials: Path, reading: ReadOptions, batch: Batch
) -> Iterator[tuple[Path, Verification]]:
    """In the order given, though a recording is streamed once for all the claims on it. None adapts."""
    from streamid.audio.source import AudioSource
    from streamid.cli.trials import read_trials
    from streamid.tasks.verify import VerifyEach

    recognizer.stream(VerifyEach([]))  # refuses a model without a calibration once
    assert recognizer.gallery is not None
    claims = read_trials(trials, recognizer.gallery, batch)
    names = defaultdict(list)
    for name, path in claims:
        names[path].append(name)
    results: dict[Path, dict[str, Verification]] = {}
    for name, path in progress(claims, "Verifying", len(claims)):
        if path not in results:
            results[path] = {}
            with batch.item():
                recognizer.play_one_person(AudioSource.of(path, **reading), task := VerifyEach(names[path]))
                results[path] = task.results
        if name in results[path]:
            yield path, results[path][name]
