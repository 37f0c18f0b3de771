"""Training speech in the phrases that a recogniser is given, and phone HMMs fitted to them."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.random import Generator

from streamid.compute.arrays import Floats, Ints
from streamid.compute.hmm import States
from streamid.compute.mixture import fit_mixture
from streamid.errors import UsageError
from streamid.frontend.analysis import FrontEnd
from streamid.frontend.bands import Band
from streamid.frontend.spectra import WIDE_RATE
from streamid.frontend.transcription import PHONES
from streamid.models.classic.hmm import STATES_A_PHONE, realigned
from streamid.models.classic.recognised import NGrams, Phrase
from streamid.training.background import speech_blocks
from streamid.training.corpus import sample
from streamid.training.hearing import through_telephone
from streamid.training.run import TrainingRun

_MOST_VOICES = 1000
_SECONDS_A_VOICE = 12
_FRAMES_A_GAUSSIAN = 20
_UNSEEN_COUNT = 0.5


def phrases_of_voices(run: TrainingRun, *, calls: bool = True) -> Iterator[tuple[list[Band], list[Phrase]]]:
    """The bands that each voice trains, and its phrases. With `calls`, every second voice is in one."""
    rng, front_end = np.random.default_rng(run.seed), run.front_end()
    voices = sample(run.voices, _MOST_VOICES, rng)
    for number, voice in enumerate(run.track(voices, "Recognising speech", len(voices))):
        audio = voice.read()[: _SECONDS_A_VOICE * WIDE_RATE]
        if calls and number % 2:
            yield [Band.NARROW], _phrases(front_end, *through_telephone(audio, run.channels, rng))
        else:
            yield list(Band), _phrases(front_end, audio, WIDE_RATE)


def _phrases(front_end: FrontEnd, audio: Floats, rate: int) -> list[Phrase]:
    blocks, phrases = speech_blocks(front_end, audio, rate), [Phrase()]
    for row in range(len(blocks.speech)):
        if phrases[-1].add(blocks, row):
            phrases.append(Phrase())
    return [phrase for phrase in phrases if phrase.samples]


def background_frequencies(grams: NGrams, run: TrainingRun) -> dict[str, Floats]:
    counts = {band: np.full(grams.buckets, _UNSEEN_COUNT, np.float32) for band in Band}
    for bands, phrases in phrases_of_voices(run):
        own = sum(grams.count(phrase.tokens(grams.units)) for phrase in phrases)
        for band in bands:
            counts[band] += own
    return {band: own / own.sum() for band, own in counts.items()}


def fit_phone_states(
    utterances: Sequence[tuple[Floats, Ints]], components: int, rng: Generator, realignments: int = 2
) -> States:
    """Viterbi training, from frames with rough states."""
    utterances = [(frames, states) for frames, states in utterances if len(frames)]
    if sum(len(frames) for frames, _ in utterances) < _FRAMES_A_GAUSSIAN * components:
        raise UsageError("too little speech was recognised to train on")
    frames, states = (np.concatenate(parts) for parts in zip(*utterances, strict=True))
    for _ in range(realignments):
        model = _fit_states(frames, states, 1, rng)
        states = np.concatenate([realigned(model, *utterance) for utterance in utterances])
    return _fit_states(frames, states, components, rng)


def _fit_states(frames: Floats, states: Ints, components: int, rng: Generator) -> States:
    mixtures = []
    for state in range(STATES_A_PHONE * len(PHONES)):
        own = frames[states == state]
        if (missing := _FRAMES_A_GAUSSIAN * components - len(own)) > 0:  # a rare phone stays vague
            own = np.vstack([own, rng.choice(frames, missing)])
        mixtures.append(fit_mixture(own, components, rng, rounds=5))
    return States(*(np.stack([getattr(mixture, part) for mixture in mixtures]) for part in States.PARTS))
