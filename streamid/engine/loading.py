"""From settings to a pipeline and its calibration."""

from pathlib import Path

from streamid.compute.arrays import load_arrays
from streamid.config.recognition import RecognitionSettings
from streamid.engine.pipeline import Pipeline
from streamid.frontend.analysis import FrontEnd
from streamid.frontend.speech import SpeechDetector
from streamid.models import load_model
from streamid.scoring.calibration import Calibration
from streamid.scoring.fusion import Ensemble
from streamid.scoring.normalization import normalized


def load_front_end(settings: RecognitionSettings) -> FrontEnd:
    return FrontEnd(SpeechDetector(load_arrays(settings.file("detector.npz"))))


def load_pipeline(settings: RecognitionSettings) -> Pipeline:
    models = [load_model(name, settings) for name in settings.models]
    if settings.normalization:
        models = [normalized(model, settings) for model in models]
    return Pipeline(load_front_end(settings), Ensemble(models))


def own_calibration_path(settings: RecognitionSettings, ensemble: Ensemble) -> Path:
    return settings.own_folder / ensemble.calibration_name


def load_calibration(settings: RecognitionSettings, ensemble: Ensemble) -> Calibration | None:
    for path in (own_calibration_path(settings, ensemble), settings.file(ensemble.calibration_name)):
        if path.exists():
            return Calibration.load(path)
    return None
