"""The speaker mixtures of `reynolds`, on linear-prediction cepstra."""

from streamid.config.recognition import RecognitionSettings
from streamid.frontend.prediction import envelopes
from streamid.models.classic.reynolds import SpeakerMixtures


def load(settings: RecognitionSettings) -> SpeakerMixtures:
    return SpeakerMixtures("lpc", envelopes, settings)
