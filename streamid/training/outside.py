"""Fits what an outside score adds to the voice's ratio, from a list of past claims."""

import math
import re
from itertools import dropwhile
from pathlib import Path

import numpy as np

from streamid.compute.arrays import Bools, Doubles
from streamid.config.recognition import RecognitionSettings
from streamid.errors import UsageError
from streamid.evaluation.lines import number_or_nan
from streamid.evaluation.lists import Row, labelled, read_rows
from streamid.evaluation.metrics import equal_error_rate
from streamid.scoring.outside import OutsideCalibration, outside_path
from streamid.training.logistic import fit_logistic

_FEWEST_OF_EACH = 20
_FORM = "`target|nontarget <outside score> [<voice llr>]`"


def calibrate_outside(listed: Path, settings: RecognitionSettings) -> tuple[Path, list[str]]:
    """Write the calibration; gives its path and a line of figures."""
    target, scores, voices = _read(listed)
    if min(target.sum(), (~target).sum()) < _FEWEST_OF_EACH or not scores.std():
        raise UsageError(
            f"{listed}: needs {_FEWEST_OF_EACH} targets and as many non-targets, with varied scores"
        )
    features = np.column_stack([(scores - scores.mean()) / scores.std(), np.ones(len(scores))])
    slope, offset = fit_logistic(features, target, np.ones(len(scores)), known=voices)
    slope /= scores.std()
    # A mated score beyond the typical one says little more, and an outlier must not decide alone.
    lowest, highest = sorted([np.median(scores[target]), np.median(scores[~target])])
    calibration = OutsideCalibration(
        slope=slope, offset=offset - slope * scores.mean(), lowest=lowest, highest=highest
    )
    calibration.save(path := outside_path(settings))
    fused = voices + np.array([calibration.llr(score) for score in scores])
    systems = {"outside": slope * scores} | ({"voice": voices, "fused": fused} if voices.any() else {})
    rates = (f"{name} {equal_error_rate(s[target], s[~target]):.1%}" for name, s in systems.items())
    return path, [f"{target.sum()} genuine and {(~target).sum()} impostor trials, EER: {', '.join(rates)}"]


def _read(path: Path) -> tuple[Bools, Doubles, Doubles]:
    truths: list[bool] = []
    rows: list[list[float]] = []
    # Beside semicolons or tabs, a comma is a spreadsheet's decimal mark.
    listed = [
        Row(row.where, row.text.replace(",", ".")) if re.search(r"[;\t]", row.text) else row
        for row in read_rows(path)
    ]
    for target, row in labelled(list(dropwhile(_is_title, listed)), _FORM):
        values = [number_or_nan(cell) for cell in row.cells()]
        if len(values) not in (1, 2) or not all(map(math.isfinite, values)):
            raise UsageError(f"{row.where}: expected {_FORM}")
        if rows and len(values) != len(rows[0]):
            raise UsageError(f"{row.where}: give the voice's ratio on every line or on none")
        truths.append(target)
        rows.append(values)
    table = np.array([[*row, 0.0][:2] for row in rows]).reshape(-1, 2)
    return np.array(truths, np.bool_), table[:, 0], table[:, 1]


def _is_title(row: Row) -> bool:
    """The columns are named for the user's own systems, so a header can hold any words."""
    return not row.without_label() and all(math.isnan(number_or_nan(cell)) for cell in row.cells()[1:])
