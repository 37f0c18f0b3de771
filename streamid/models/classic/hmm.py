"""Text-independent HMMs: three states a phone, MAP-adapted to each speaker.

A recogniser finds the phones, and Viterbi aligns the frames along them. Statistics are each
Gaussian's occupancy and first-order statistics. With that alignment held, a speaker's
log-likelihood ratio is linear in the statistics; the score is its mean a frame.
"""

import math
from collections.abc import Sequence

import numpy as np

from streamid.compute.affine import Affine
from streamid.compute.arrays import Arrays, Bools, Floats, Ints, load_arrays
from streamid.compute.hmm import States, connect, viterbi
from streamid.config.recognition import RecognitionSettings
from streamid.frontend.bands import Band
from streamid.frontend.cepstra import Cepstra
from streamid.frontend.transcription import PHONES, Token
from streamid.models.classic.recognised import Phrase, PhraseModel
from streamid.models.protocol import Scorer, fingerprint

STATES_A_PHONE = 3
_RELEVANCE = 16


def load(settings: RecognitionSettings) -> PhoneHmm:
    return PhoneHmm({band: load_arrays(settings.file(f"hmm-{band}.npz")) for band in Band})


def states_of(phone: str) -> Ints:
    return STATES_A_PHONE * PHONES.index(phone) + np.arange(STATES_A_PHONE)


def rough_states(tokens: Sequence[Token], usable: Bools) -> Ints:
    """Each frame's state, if a phone's states shared its usable frames evenly; -1 for the others."""
    states = np.full(len(usable), -1)
    for token in tokens:
        frames = token.start + np.flatnonzero(usable[token.start : token.end])
        if len(frames) >= STATES_A_PHONE:
            states[frames] = states_of(token.text)[np.arange(len(frames)) * STATES_A_PHONE // len(frames)]
    return states


def realigned(model: States, frames: Floats, states: Ints) -> Ints:
    """The best path through the same sequence of states."""
    sequence = states[np.diff(states, prepend=-1) != 0]
    path = viterbi(model.log_likelihoods(frames), connect([sequence], [], [0], [0]))
    assert path is not None
    aligned: Ints = sequence[path]
    return aligned


def labelled_frames(phrase: Phrase, cepstra: Cepstra) -> tuple[Floats, Ints]:
    """The features of the recognised speech, and their rough states."""
    if phrase.memory is None:
        phrase.memory = np.zeros((1, cepstra.state_size), np.float32)
    speech = np.stack(phrase.speech)
    frames = cepstra(np.stack(phrase.spectra), speech, np.zeros(len(speech), np.int64), phrase.memory)
    states = rough_states(phrase.tokens("phones"), speech.ravel())[speech.ravel()]
    return frames[states >= 0], states[states >= 0]


class PhoneHmm(PhraseModel):
    def __init__(self, arrays: dict[Band, Arrays]) -> None:
        super().__init__("phones")
        self._cepstra = {band: Cepstra(band, arrays[band]["prior_mean"]) for band in Band}
        self._states = {band: States.of(arrays[band]) for band in Band}
        parts = [arrays[band][part] for band in Band for part in ("prior_mean", *States.PARTS)]
        self.statistics_key = self.score_key = fingerprint("hmm", parts)

    def statistics_size(self, band: Band) -> int:
        return math.prod(self._states[band].statistics_shape)

    def statistics_of(self, phrase: Phrase, band: Band) -> Floats:
        model = self._states[band]
        frames, states = labelled_frames(phrase, self._cepstra[band])
        if not len(frames):
            return np.zeros(self.statistics_size(band), np.float32)
        return model.statistics(frames, realigned(model, frames, states)).ravel()

    def profiles(self, statistics: Floats, band: Band) -> Floats:
        """Each mean's shift, in deviations."""
        model = self._states[band]
        shifts = model.shifts(statistics.reshape(-1, *model.statistics_shape), _RELEVANCE)
        return (shifts / np.sqrt(model.variances)).reshape(len(statistics), -1).astype(np.float32)

    def scorer(self, profiles: Floats, band: Band) -> Scorer:
        model = self._states[band]
        shifts = profiles.reshape(-1, *model.means.shape)
        on_sums = shifts / np.sqrt(model.variances)
        on_counts = -(on_sums * model.means + shifts * shifts / 2).sum(-1, keepdims=True)
        product = Affine(
            np.concatenate([on_counts, on_sums], -1, dtype=np.float32).reshape(len(profiles), -1)
        )

        def score(statistics: Floats) -> Floats:
            frames = statistics[:, :: model.statistics_shape[-1]].sum(1, keepdims=True)
            return np.asarray(product(statistics) / np.maximum(frames, 1), np.float32)

        return score
