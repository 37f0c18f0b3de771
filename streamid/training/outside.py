"""Fits what an outside score adds to the voice's ratio, from a list of past claims."""

import math
import re
from pathlib import Path

import numpy as np

from streamid.compute.arrays import Bools, Doubles
from streamid.config.recognition import RecognitionSettings
from streamid.errors import UsageError
from streamid.evaluation.lines import number_or_nan, records
from streamid.evaluation.metrics import equal_error_rate
from streamid.scoring.outside import OutsideCalibration, outside_path
from streamid.training.logistic import fit_logistic

_FEWEST_OF_EACH = 20
_FORM = "`target|nontarget <outside score> [<voice llr>]`"
_TRUTHS = {"target": True, "1": True, "true": True, "nontarget": False, "0": False, "false": False}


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
    for where, line in records(path):
        # Beside semicolons or tabs, a comma is a spreadsheet's decimal mark.
        line = line.replace(",", ".") if re.search(r"[;\t]", line) else line
        truth, *fields = re.findall(r'[^\s,;"]+', line.lower()) or [""]
        if not rows and truth not in _TRUTHS and not any(re.match(r"[-+.]?\d", field) for field in fields):
            continue  # a title or header
        values = [number_or_nan(field) for field in fields]
        if truth not in _TRUTHS or len(values) not in (1, 2) or not all(map(math.isfinite, values)):
            raise UsageError(f"{where}: expected {_FORM}")
        if rows and len(values) != len(rows[0]):
            raise UsageError(f"{where}: give the voice's ratio on every line or on none")
        truths.append(_TRUTHS[truth])
        rows.append(values)
    table = np.array([[*row, 0.0][:2] for row in rows]).reshape(-1, 2)
    return np.array(truths, np.bool_), table[:, 0], table[:, 1]
