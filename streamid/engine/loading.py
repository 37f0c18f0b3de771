"""From settings to a pipeline and its calibration."""

import logging
from functools import cache
from pathlib import Path

from streamid.compute.arrays import load_arrays
from streamid.config.places import SHIPPED_MODELS
from streamid.config.recognition import RecognitionSettings
from streamid.engine.pipeline import Pipeline
from streamid.frontend.analysis import FrontEnd
from streamid.frontend.speech import SpeechDetector
from streamid.models import load_model, network
from streamid.models.protocol import fingerprint
from streamid.scoring.calibration import Calibration
from streamid.scoring.fusion import Ensemble
from streamid.scoring.normalization import normalized

_log = logging.getLogger(__name__)

_NOT_USED = "your calibration %s is not used, since it was made for %s; run `streamid calibrate` again"


def load_front_end(settings: RecognitionSettings) -> FrontEnd:
    return FrontEnd(SpeechDetector(load_arrays(settings.file("detector.npz"))))


def load_pipeline(settings: RecognitionSettings) -> Pipeline:
    models = [load_model(name, settings) for name in settings.models]
    if settings.normalization:
        models = [normalized(model, settings) for model in models]
    witness = network.load(settings) if settings.pretrained else None
    return Pipeline(load_front_end(settings), Ensemble(models, witness))


@cache
def shipped_pipeline() -> Pipeline:
    """For rules that must be the same under every preset."""
    return load_pipeline(RecognitionSettings(models=("network",)))


def own_calibration_path(settings: RecognitionSettings, ensemble: Ensemble) -> Path:
    return settings.own_folder / ensemble.calibration_name


def detector_key(settings: RecognitionSettings) -> str:
    """The detector chooses the frames that are scored, so a calibration holds for one detector."""
    arrays = load_arrays(settings.file("detector.npz"))
    return fingerprint("detector", (arrays[name] for name in sorted(arrays)))


def load_calibration(settings: RecognitionSettings, ensemble: Ensemble) -> Calibration | None:
    """The user's own, or else the shipped one. An own one that no longer applies is reported."""
    own, detector = own_calibration_path(settings, ensemble), detector_key(settings)
    if not own.exists():
        for other in sorted(own.parent.glob(f"{own.name.rpartition('-')[0]}-*.json")):
            _log.warning(_NOT_USED, other, "other model files or settings")
    elif (calibration := Calibration.load(own)).detector in (None, detector):
        return calibration
    else:
        _log.warning(_NOT_USED, own, "another speech detector")
    shipped = SHIPPED_MODELS / ensemble.calibration_name
    if shipped.exists() and (calibration := Calibration.load(shipped)).detector == detector:
        return calibration
    return None
