"""Whether a recording that should be of one person holds two, and which speech is whose.

The speech is divided into the two groups of turns that differ most, as it would be if two people spoke,
and the groups are then compared: as any two voices are, along the directions in which two people in one
recording differ more than one person does, and by whether the meetings' segmenter hears a change between
their turns. The shipped networks always do this, so that the rule is the same under every preset.
`python -m benchmarks.two_voices --fit` makes the weights.
"""

import math
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from streamid.audio.clips import Clip
from streamid.audio.formats import AudioFormat
from streamid.compute.arrays import Arrays, Bools, Doubles, Floats, load_arrays
from streamid.config.places import SHIPPED_MODELS
from streamid.engine.loading import shipped_pipeline
from streamid.engine.stream import Stream
from streamid.frontend.analysis import Blocks
from streamid.frontend.bands import Band
from streamid.frontend.framing import BLOCK_SECONDS
from streamid.models.cosine import cosine_scorer
from streamid.models.network import SpeakerNetwork
from streamid.models.segmenter import CHANGE, DELAYS, STEPS_A_BLOCK, EmbeddedSegmenter
from streamid.tasks.task import Block, Steps, Task

FEWEST_SECONDS = 7.0
"""Of speech. Less cannot be judged."""

_WINDOW_BLOCKS = 260  # about a minute
_SMOOTHED_BLOCKS = 4
_FEWEST_BLOCKS = 6  # of a voice
_CHANGE = 1.5  # the cost of one, in deviations of a block's score
_STARTS, _ROUNDS = 3, 4

WEIGHTS_FILE = SHIPPED_MODELS / "two-voices.npz"
# By seconds of speech, the ratio that means two people. More speech parts the cases further, and the room
# goes to refusing fewer single voices.
_SECONDS, _THRESHOLDS = (11.0, 21.0), (1.0, 1.5)


class Contrast(NamedTuple):
    """Between two groups of speech."""

    score: float
    cosine: float
    shortness: float
    change: float
    """The mean log probability of a change of speaker, where the groups meet."""
    difference: Floats
    """Of the moments of the network's frames."""

    def features(self, weights: Arrays) -> Doubles:
        """For logistic regression."""
        scaled = self.difference / weights["scale"]
        distances = np.log([np.square(scaled @ weights["directions"]).sum(), np.square(scaled).sum()])
        return np.array([self.score, self.cosine, self.shortness, self.change, *distances, 1.0])


class Division(NamedTuple):
    """Of some of a clip's blocks with speech."""

    spans: list[slice]
    """Each block's samples."""
    first: Bools
    """Whether a block is the first voice's."""
    contrast: Contrast
    odds: float
    """Above 0, these are two people."""


class _Blocks(Task):
    def __init__(self, band: Band) -> None:
        self.bands, self._band = (band,), band
        self.spectra: list[Floats] = []
        """Of every block. The other lists are of those with speech."""
        self.numbers: list[int] = []
        self.spans: list[slice] = []
        self.vectors: list[Floats] = []
        self.seconds: list[float] = []

    def hear(self, block: Block) -> Steps:
        if (vector := block.statistics.vectors.get(self._band)) is not None:
            self.numbers.append(len(self.spectra))
            self.spans.append(slice(round(block.start * block.rate), round(block.end * block.rate)))
            self.vectors.append(vector.copy())
            self.seconds.append(block.statistics.seconds)
        if len(block.samples):
            self.spectra.append(block.spectra.copy())
        yield from ()
        return []


def _network() -> SpeakerNetwork:
    (network,) = shipped_pipeline().ensemble.models
    assert isinstance(network, SpeakerNetwork)
    return network


def _heard(clip: Clip, band: Band) -> _Blocks:
    Stream(shipped_pipeline(), heard := _Blocks(band), AudioFormat(clip.rate)).play([clip.samples])
    return heard


@cache
def _weights() -> Arrays:
    return load_arrays(WEIGHTS_FILE)


@cache
def _segmenter() -> EmbeddedSegmenter:
    return EmbeddedSegmenter(load_arrays(SHIPPED_MODELS / "segmenter.npz"))


def divisions(clip: Clip, band: Band) -> Iterator[Division]:
    """One for about each minute of speech, so that a short turn is not lost in a long recording."""
    if sum((heard := _heard(clip, band)).seconds) < FEWEST_SECONDS:
        return
    windows = np.array_split(np.arange(len(heard.spans)), math.ceil(len(heard.spans) / _WINDOW_BLOCKS))
    for window in windows:
        part = slice(window[0], window[-1] + 1)
        statistics, seconds = np.stack(heard.vectors[part]), np.array(heard.seconds[part])
        embeddings = _network().embeddings(statistics, band).astype(np.float64)
        if (first := _likeliest_turns(embeddings @ embeddings.T, seconds / BLOCK_SECONDS)) is None:
            continue
        groups = np.stack([first, ~first]).astype(np.float32)
        change = _change(heard.spectra, heard.numbers[part], first)
        contrast = _contrast(groups @ statistics, groups @ seconds, change, band)
        threshold = np.interp(seconds.sum(), _SECONDS, _THRESHOLDS) + math.log(len(windows))
        yield Division(heard.spans[part], first, contrast, _llr(contrast) - float(threshold))


def _llr(contrast: Contrast) -> float:
    return float(contrast.features(_weights()) @ _weights()["coefficients"])


def _contrast(pooled: Floats, seconds: Doubles, change: float, band: Band) -> Contrast:
    network = _network()
    profiles, embeddings = network.profiles(pooled, band), network.embeddings(pooled, band)
    score, cosine = cosine_scorer(profiles)(profiles)[0, 1], embeddings[0] @ embeddings[1]
    one, other = network.moments(pooled)
    return Contrast(float(score), float(cosine), float((1 / seconds).sum()), change, one - other)


def _change(spectra: list[Floats], numbers: list[int], first: Bools) -> float:
    own, segmenter = np.stack(spectra[numbers[0] : numbers[-1] + 1]), _segmenter()
    blocks = Blocks(own, np.ones(own.shape[:2], np.bool_), np.zeros(len(own), np.int64), [], [])
    *earlier, last = segmenter(blocks, segmenter.new_state())
    settled = [cues[:STEPS_A_BLOCK] for cues in earlier[DELAYS - 1 :]]
    changes = np.concatenate([*settled, last])[:, CHANGE]
    starts = (np.array(numbers) - numbers[0]) * STEPS_A_BLOCK
    peaks = [
        changes[max(0, starts[i] - STEPS_A_BLOCK // 2) : starts[i + 1] + STEPS_A_BLOCK].max()
        for i in np.flatnonzero(np.diff(first))
    ]
    return float(np.log(np.array(peaks) + 0.01).mean())


def _likeliest_turns(cosines: Doubles, weights: Doubles) -> Bools | None:
    """Spectral clustering from several starts, each refined by Viterbi. None if no second group holds."""
    distances = np.abs(np.arange(len(weights))[:, None] - np.arange(len(weights)))
    pairs = np.outer(weights, weights) * (distances > 1)  # neighbours share sounds as well as a speaker
    means = (cosines * pairs).sum(1) / pairs.sum(1)
    affinity = (cosines - means[:, None] - means + (cosines * pairs).sum() / pairs.sum()) * pairs
    affinity /= math.sqrt(np.square(affinity).sum() / np.square(pairs).sum()) + 1e-12
    smoothing = np.maximum(0, 1 - distances / _SMOOTHED_BLOCKS)
    best, most = None, -math.inf
    for direction in np.linalg.eigh(smoothing @ affinity @ smoothing)[1].T[-_STARTS:]:
        first = smoothing @ direction > 0
        for remaining in range(_ROUNDS, -1, -1):
            one, other = weights @ first, weights @ ~first
            if min(one, other) < _FEWEST_BLOCKS:
                break
            contrast = np.where(first, 1 / one, -1 / other)
            scores = affinity @ contrast
            if remaining:
                high, low = scores @ first / one, scores @ ~first / other
                spread = np.sqrt(np.square(scores - weights * np.where(first, high, low)).mean()) + 1e-9
                first = _viterbi((scores - weights * (high + low) / 2) / spread)
            elif (gain := scores @ contrast * one * other / (one + other) - np.diff(first).sum() / 2) > most:
                best, most = first, gain
    return best


def _viterbi(scores: Doubles) -> Bools:
    """Of two states, from each block's score for the first over the second."""
    leads, lead = [], 0.0
    for score in scores.tolist():
        leads.append(lead := min(max(lead, -_CHANGE), _CHANGE) + score)
    path = [leads.pop() > 0]
    for lead in reversed(leads):
        path.append(lead > (-_CHANGE if path[-1] else _CHANGE))
    return np.array(path[::-1])
