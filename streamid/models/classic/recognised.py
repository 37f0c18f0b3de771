"""What the models on recognised speech share: phrases for the recogniser, and n-gram counts."""

import zlib
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from streamid.compute.affine import Affine
from streamid.compute.arrays import Bools, Floats
from streamid.frontend.analysis import Blocks
from streamid.frontend.bands import Band
from streamid.frontend.framing import BLOCK_FRAMES
from streamid.frontend.spectra import hop_length
from streamid.frontend.transcription import SILENCE, Token, Units, transcriber
from streamid.models.protocol import Pace, Scorer, SpeakerModel, fingerprint

_SHORTEST_BLOCKS = 4
_LONGEST_BLOCKS = 8


@dataclass(slots=True, repr=False)
class Phrase:
    """The blocks of speech that one stream holds back, until a pause or about two seconds."""

    most_blocks: int = _LONGEST_BLOCKS
    memory: Any = None
    """The model's own, which outlasts a phrase."""
    rate: int = 0
    samples: list[Floats] = field(default_factory=list)
    spectra: list[Floats] = field(default_factory=list)
    speech: list[Bools] = field(default_factory=list)

    def add(self, blocks: Blocks, row: int) -> bool:
        """True if that completes it."""
        self.rate = blocks.rates[row]
        self.samples.append(blocks.samples[row][: BLOCK_FRAMES * hop_length(self.rate)].copy())
        self.spectra.append(blocks.spectra[row].copy())
        self.speech.append(blocks.speech[row].copy())
        pause = not self.speech[-1][-1]
        return len(self.speech) >= min(self.most_blocks, _SHORTEST_BLOCKS if pause else _LONGEST_BLOCKS)

    def tokens(self, units: Units) -> list[Token]:
        return transcriber(units)(np.concatenate(self.samples), self.rate)

    def clear(self) -> None:
        self.samples, self.spectra, self.speech = [], [], []


class PhraseModel(SpeakerModel):
    """Gives a phrase's statistics with the block that completes it."""

    def __init__(self, units: Units) -> None:
        transcriber(units)  # a missing extra is reported now, not in the first stream

    @abstractmethod
    def statistics_of(self, phrase: Phrase, band: Band) -> Floats: ...

    def new_state(self, band: Band, pace: Pace) -> Phrase:
        return Phrase(1 if pace is Pace.TURNS else _LONGEST_BLOCKS)

    def observe(self, blocks: Blocks, band: Band, states: Sequence[Phrase]) -> Floats:
        statistics = np.zeros((len(blocks.owners), self.statistics_size(band)), np.float32)
        for row, owner in enumerate(blocks.owners):
            if states[owner].add(blocks, row):
                statistics[row] = self.flush(states[owner], band)
        return statistics

    def flush(self, state: Phrase, band: Band) -> Floats | None:
        if not state.samples:
            return None
        statistics = self.statistics_of(state, band)
        state.clear()
        return statistics


@dataclass(frozen=True)
class NGrams:
    """How one kind of unit is counted and scored."""

    units: Units
    longest: int
    buckets: int
    prior_count: float
    """A speaker's frequencies start as this many n-grams of the background's."""
    discount: float
    """The exponent on a test's counts: at 0, an n-gram counts once however often it comes."""

    def count(self, tokens: Sequence[Token]) -> Floats:
        """A pause may begin or end an n-gram, but is not one."""
        texts = [token.text for token in tokens]
        counts = np.zeros(self.buckets, np.float32)
        for length in range(1, self.longest + 1):
            for start in range(len(texts) - length + 1):
                if set(gram := texts[start : start + length]) != {SILENCE}:
                    counts[zlib.crc32(" ".join(gram).encode()) % self.buckets] += 1
        return counts


class NGramModel(PhraseModel):
    """The mean, over a test's n-grams, of the log ratio of a speaker's frequency to the background's."""

    def __init__(self, grams: NGrams, background: dict[Band, Floats]) -> None:
        super().__init__(grams.units)
        self._grams, self._background = grams, background
        self.statistics_key = fingerprint(grams.units, [np.array([grams.longest, grams.buckets])])
        scoring = np.array([grams.prior_count, grams.discount])
        self.score_key = fingerprint(grams.units, [scoring, *background.values()])

    def statistics_size(self, band: Band) -> int:
        return self._grams.buckets

    def statistics_of(self, phrase: Phrase, band: Band) -> Floats:
        return self._grams.count(phrase.tokens(self._grams.units))

    def profiles(self, statistics: Floats, band: Band) -> Floats:
        counts, prior = np.maximum(statistics, 0), np.float32(self._grams.prior_count)
        ratios = (counts / self._background[band] + prior) / (counts.sum(1, keepdims=True) + prior)
        return np.log(ratios).astype(np.float32)

    def scorer(self, profiles: Floats, band: Band) -> Scorer:
        product = Affine(profiles)

        def score(statistics: Floats) -> Floats:
            counts = np.maximum(statistics, 0)
            # A count that has faded under 1 must not grow.
            weights = np.minimum(counts, counts ** np.float32(self._grams.discount))
            return product(np.asarray(weights / np.maximum(weights.sum(1, keepdims=True), 1), np.float32))

        return score
