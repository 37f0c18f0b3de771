"""Phone n-grams: how a speaker pronounces, as an English phone recogniser hears it."""

from streamid.compute.arrays import load_arrays
from streamid.config.recognition import RecognitionSettings
from streamid.frontend.bands import Band
from streamid.models.classic.recognised import NGramModel, NGrams

GRAMS = NGrams("phones", longest=2, buckets=4096, prior_count=2000, discount=0.7)


def load(settings: RecognitionSettings) -> NGramModel:
    frequencies = load_arrays(settings.file("phones.npz"))
    return NGramModel(GRAMS, {band: frequencies[band] for band in Band})
