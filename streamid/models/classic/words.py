"""Word n-grams: what a speaker tends to say, as an English recogniser hears it."""

from streamid.compute.arrays import load_arrays
from streamid.config.recognition import RecognitionSettings
from streamid.frontend.bands import Band
from streamid.models.classic.recognised import NGramModel, NGrams

GRAMS = NGrams("words", longest=2, buckets=4096, prior_count=2000, discount=0.3)


def load(settings: RecognitionSettings) -> NGramModel:
    frequencies = load_arrays(settings.file("words.npz"))
    return NGramModel(GRAMS, {band: frequencies[band] for band in Band})
