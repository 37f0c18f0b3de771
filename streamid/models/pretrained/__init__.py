"""WeSpeaker and 3D-Speaker models in ONNX form."""

from streamid.config.recognition import RecognitionSettings
from streamid.errors import ConfigError
from streamid.models.pretrained.cohort import find_cohort
from streamid.models.pretrained.embedder import Embedder
from streamid.models.pretrained.hub import locate
from streamid.models.pretrained.model import PretrainedModel


def load(settings: RecognitionSettings) -> PretrainedModel:
    if settings.pretrained is None:
        raise ConfigError("recognition.models: give a pretrained model as recognition.pretrained, or --model")
    embedder = Embedder(locate(settings.pretrained), settings.pretrained_threads)
    return PretrainedModel(embedder, find_cohort(embedder, settings))
