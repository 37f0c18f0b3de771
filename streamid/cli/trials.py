"""The claims of a trial list: an enrolled name and a recording on each line."""

import os
from pathlib import Path

from streamid.cli.batch import Batch
from streamid.errors import NotEnrolledError, UsageError
from streamid.evaluation.lines import composed, locate
from streamid.evaluation.lists import Row, read_rows
from streamid.scoring.gallery import Gallery


def read_trials(path: Path, gallery: Gallery, batch: Batch) -> list[tuple[str, Path]]:
    """A relative path is looked for in the current folder, then beside the list. Labels are ignored."""
    trials = []
    for row in read_rows(path):
        with batch.item(), UsageError.about(row.where), NotEnrolledError.about(row.where):
            trials.append(_claim(row, path.parent, gallery))
    return trials


def _claim(row: Row, folder: Path, gallery: Gallery) -> tuple[str, Path]:
    splits = [(composed(name), rest) for own in (row, *row.without_label()) for name, rest in own.splits()]
    if not splits:
        raise UsageError("expected `<name> <audio path>`")
    claims = [(name, locate(rest, [Path(), folder])) for name, rest in splits if name in gallery.positions]
    if not claims:
        gallery.position(splits[0][0])
    return next((claim for claim in claims if os.path.exists(claim[1])), claims[-1])
