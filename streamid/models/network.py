"""The embedded speaker network. Statistics are the count, sum and sum of squares of its frames."""

from collections.abc import Sequence

import numpy as np

from streamid.compute.affine import Affine
from streamid.compute.arrays import Arrays, Bools, Floats, load_arrays
from streamid.compute.convnet import ConvNet
from streamid.compute.jit import kernel
from streamid.compute.states import stacked
from streamid.config.recognition import RecognitionSettings
from streamid.frontend.analysis import Blocks
from streamid.frontend.bands import Band
from streamid.frontend.level import keep_band
from streamid.models.cosine import SCORE_SPREAD, CosineBackEnd, cosine_scorer
from streamid.models.protocol import Likeness, Pace, ProbingModel, Scorer, Traits, fingerprint

VARIANCE_FLOOR = 1e-3
# Held-out speech seems more remote the less there is of it.
_SHORT_REMOTENESS, _LONG_REMOTENESS = 12.0, -3.35


def load(settings: RecognitionSettings) -> SpeakerNetwork:
    return SpeakerNetwork(load_arrays(settings.file("network.npz")))


class SpeakerNetwork(ProbingModel):
    scores_in_deviations = True
    score_spread = SCORE_SPREAD
    traits: Traits = Traits(context=1, agreement=0.23, strangers=0.73, drift=0.03, sharpness=84, evidence=33)

    def __init__(self, arrays: Arrays) -> None:
        self._frames = ConvNet(arrays, coarse=True)  # as it was trained
        self._project = Affine(arrays["projection"], arrays["offset"], coarse=True)
        self.embedding_size = self._project.outputs
        weights = (arrays[f"weight{number}"] for number in range(len(arrays["layers"])))
        self.statistics_key = fingerprint("network", weights)
        self._back_ends = {band: CosineBackEnd.of(arrays, band) for band in Band}
        self.score_key = fingerprint("network", [arrays[f"{band}.cohort"] for band in Band])

    def statistics_size(self, band: Band) -> int:
        return 1 + 2 * self._frames.channels

    def new_state(self, band: Band, pace: Pace) -> Floats:
        return np.zeros(self._frames.state_size, np.float32)

    def observe(self, blocks: Blocks, band: Band, states: Sequence[Floats]) -> Floats:
        spectra = blocks.spectra.copy()
        keep_band(spectra, band)
        with stacked(states) as state:
            outputs = self._frames(spectra, blocks.owners, state)
        return _pool(outputs, blocks.speech)

    def embed(self, statistics: Floats) -> Floats:
        return self._project(self.moments(statistics))

    def moments(self, statistics: Floats) -> Floats:
        """The mean and deviation of each channel of the frames."""
        return _moments(np.ascontiguousarray(statistics, np.float32))

    def profiles(self, statistics: Floats, band: Band) -> Floats:
        return self._back_ends[band].profiles(self.embed(statistics))

    def embeddings(self, statistics: Floats, band: Band) -> Floats:
        return self._back_ends[band].whitened(self.embed(statistics))

    probes = profiles

    def probe_scorer(self, profiles: Floats, band: Band) -> Scorer:
        return cosine_scorer(profiles)

    def likeness(self, profiles: Floats, band: Band) -> Likeness | None:
        return self._back_ends[band].likeness(profiles)

    def unfamiliarity(self, profiles: Floats, seconds: Floats, band: Band) -> Floats:
        """How unlike the training speech each voice is. Ordinary speech of any length gets about 0."""
        usual = np.float32(_SHORT_REMOTENESS) / (seconds + 1) + np.float32(_LONG_REMOTENESS)
        return self._back_ends[band].remoteness(profiles) - usual


@kernel
def _pool(outputs: Floats, speech: Bools) -> Floats:
    blocks, frames, channels = outputs.shape
    stride = speech.shape[1] // frames
    statistics = np.zeros((blocks, 1 + 2 * channels), np.float32)
    for block in range(blocks):
        sums, squares = statistics[block, 1:], statistics[block, 1 + channels :]
        for t in range(frames):
            if speech[block, t * stride]:
                statistics[block, 0] += 1
                values = outputs[block, t]
                for i in range(channels):
                    sums[i] += values[i]
                    squares[i] += values[i] * values[i]
    return statistics


@kernel
def _moments(statistics: Floats) -> Floats:
    channels = statistics.shape[1] // 2
    moments = np.empty((len(statistics), 2 * channels), np.float32)
    for row in range(len(statistics)):
        sums, squares = statistics[row, 1:], statistics[row, 1 + channels :]
        means, deviations = moments[row], moments[row, channels:]
        share = np.float32(1) / max(statistics[row, 0], np.float32(1e-6))
        for i in range(channels):
            mean = means[i] = sums[i] * share
            variance = max(squares[i] * share - mean * mean, np.float32(0))
            deviations[i] = np.sqrt(variance + np.float32(VARIANCE_FLOOR))
    return moments
