"""Text-dependent HMMs: one left-to-right model a word, with optional pauses between them.

A word's background model is a row of phone states. Enrolment adapts the word's own copy of them.
"""

import math
from collections.abc import Sequence
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from streamid.compute.arrays import Floats, Ints
from streamid.compute.hmm import Graph, States, connect, forward, viterbi
from streamid.frontend.transcription import SILENCE
from streamid.models.classic.hmm import states_of

DIGITS = (
    "Z IH IY R OW OW", "W AH AH N", "T UW UW", "TH R IY IY", "F AO AO R",
    "F AY AY V", "S IH K S", "S EH V AH N", "EY EY T", "N AY AY N",
)  # fmt: skip
"""A long vowel is written twice, which gives it more states."""

_RELEVANCE = 4
_WORD_COST = 40.0  # nats, so that a breath or a click is not heard as a word

Text = Sequence[int]
"""Words by their numbers."""


def text_of(digits: str) -> list[int]:
    return [int(digit) for digit in digits]


class Match(NamedTuple):
    shortfall: float
    """Minus the log of the chance that exactly this text was said, of all texts."""
    voice: float
    """The speaker's log-likelihood ratio against the background along the text, for each frame of a word."""


class Words:
    """Immutable: the models of a vocabulary, for the background or for one speaker."""

    def __init__(self, states: States, chains: Sequence[Ints], background: Words | None = None) -> None:
        self.states, self._chains, self._background = states, chains, background or self
        self._pause = np.array([len(states.weights) - len(states_of(SILENCE))])
        count = len(chains)
        every = range(count + 1)
        links = list(product(every, every))[:-1]
        self._any_text = connect([*chains, self._pause], links, every, every, [_WORD_COST] * count + [0])

    @classmethod
    def from_phones(cls, phones: States, pronunciations: Sequence[str] = DIGITS) -> Words:
        rows = [np.concatenate([states_of(phone) for phone in word.split()]) for word in pronunciations]
        ends = np.cumsum([0, *map(len, rows)])
        states = phones.select(np.concatenate([*rows, states_of(SILENCE)]))
        return cls(states, [np.arange(*span) for span in pairwise(ends)])

    def adapted(self, statistics: Floats) -> Words:
        states = self.states
        means = states.means + states.shifts(statistics, _RELEVANCE)
        return Words(States(states.weights, means, states.variances), self._chains, self)

    def statistics(self, frames: Floats, text: Text) -> Floats:
        """What a take adds to an enrolment; nothing, if it is too short for its text."""
        graph = self._graph(text)
        if (path := viterbi(self._emitted(frames), graph)) is None:
            return np.zeros(self.states.statistics_shape, np.float32)
        spoken = graph.states[path] != self._pause
        return self.states.statistics(frames[spoken], graph.states[path][spoken])

    def recognise(self, frames: Floats) -> list[int]:
        if (path := viterbi(self._emitted(frames), self._any_text)) is None:
            return []
        heads = {int(chain[0]): word for word, chain in enumerate(self._chains)}
        return [heads[node] for node in path[np.diff(path, prepend=-1) != 0].tolist() if node in heads]

    def match(self, frames: Floats, text: Text) -> Match:
        emitted, graph = self._emitted(frames), self._graph(text)
        if (path := viterbi(emitted, graph)) is None:
            return Match(math.inf, 0.0)
        likelihood = forward(emitted, graph)
        ratio = likelihood - forward(self._background._emitted(frames), graph)
        spoken = np.count_nonzero(graph.states[path] != self._pause)
        return Match(forward(emitted, self._any_text) - likelihood, ratio / int(spoken))

    def _emitted(self, frames: Floats) -> Floats:
        """A pause has no order, so its states act as one."""
        emitted = self.states.log_likelihoods(frames)
        emitted[:, self._pause[0]] = emitted[:, self._pause[0] :].max(1)
        return emitted

    def _graph(self, text: Text) -> Graph:
        """Chain 2i + 1 is word i, between pauses that can be skipped."""
        chains = [self._pause]
        for word in text:
            chains += [self._chains[word], self._pause]
        last = len(chains) - 1
        links = [*pairwise(range(last + 1)), *pairwise(range(1, last, 2))]
        return connect(chains, links, [0, 1], [last - 1, last], [0, _WORD_COST] * len(text) + [0])
