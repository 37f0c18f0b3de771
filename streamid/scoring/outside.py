"""Another system's score of the same claim, such as a face matcher's, as a log-likelihood ratio."""

import math
from pathlib import Path

from streamid.config.recognition import RecognitionSettings
from streamid.config.section import Saved
from streamid.errors import ConfigError, UsageError


class OutsideCalibration(Saved):
    """What the score adds to the voice's ratio. Beyond the range that was seen, it adds no more."""

    slope: float
    offset: float
    lowest: float
    highest: float

    def llr(self, score: float) -> float:
        return self.slope * min(max(score, self.lowest), self.highest) + self.offset


def outside_path(settings: RecognitionSettings) -> Path:
    return settings.own_folder / "calibration-outside.json"


def outside_llr(score: float, settings: RecognitionSettings) -> float:
    if not math.isfinite(score):
        raise UsageError("an outside score must be a finite number")
    if not (path := outside_path(settings)).exists():
        raise ConfigError("outside scores have no calibration; run `streamid calibrate --outside FILE`")
    return OutsideCalibration.load(path).llr(score)
