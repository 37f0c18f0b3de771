"""How a person's pitch, loudness and timing are distributed, against how everyone's are.

The score is the count-weighted log ratio of the two distributions, for each voiced frame.
"""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import gaussian_filter1d

from streamid.compute.affine import Affine
from streamid.compute.arrays import Arrays, Floats, load_arrays
from streamid.config.recognition import RecognitionSettings
from streamid.frontend.analysis import Blocks
from streamid.frontend.bands import Band
from streamid.frontend.prosody import SIZE, SPANS, Contours
from streamid.models.protocol import Pace, Scorer, SpeakerModel, fingerprint

_BLUR_BINS = {"pitch": 1.5}  # a voice is a little higher or lower from day to day
_BACKGROUND_SHARE = 0.1  # bounds what one odd frame can cost
_PRIOR_COUNT = 30
_FEWEST_FRAMES = 20


def load(settings: RecognitionSettings) -> Prosody:
    return Prosody(load_arrays(settings.file("prosody.npz")))


def histograms(blocks: Blocks, states: Sequence[Contours]) -> Floats:
    each = zip(blocks.owners, blocks.samples, blocks.rates, blocks.spectra, blocks.speech, strict=True)
    return np.stack([states[owner].histograms(*block) for owner, *block in each])


def distributions(counts: Floats, prior: Floats) -> Floats:
    """Each histogram of each row, smoothed, and scaled to add up to one."""
    shares = np.empty_like(counts)
    for name, span in SPANS.items():
        own = gaussian_filter1d(counts[:, span], _BLUR_BINS.get(name, 0.5), axis=1)
        own += (
            prior[span] / prior[span].sum() * (_PRIOR_COUNT + _BACKGROUND_SHARE * own.sum(1, keepdims=True))
        )
        shares[:, span] = own / own.sum(1, keepdims=True)
    return shares


class Prosody(SpeakerModel):
    has_embeddings = False
    statistics_key = "prosody-1"

    def __init__(self, arrays: Arrays) -> None:
        self._backgrounds = {band: arrays[f"{band}.background"] for band in Band}
        self.score_key = fingerprint("prosody", self._backgrounds.values())

    def statistics_size(self, band: Band) -> int:
        return SIZE

    def new_state(self, band: Band, pace: Pace) -> Contours:
        return Contours()

    def observe(self, blocks: Blocks, band: Band, states: Sequence[Contours]) -> Floats:
        return histograms(blocks, states)

    def profiles(self, statistics: Floats, band: Band) -> Floats:
        background = self._backgrounds[band]
        ratios: Floats = np.log(distributions(statistics, background) / background)
        return ratios

    def scorer(self, profiles: Floats, band: Band) -> Scorer:
        ratios = Affine(profiles)

        def score(statistics: Floats) -> Floats:
            voiced = statistics[:, SPANS["pitch"]].sum(1, keepdims=True)
            return np.asarray(ratios(statistics) / np.maximum(voiced, _FEWEST_FRAMES), np.float32)

        return score
