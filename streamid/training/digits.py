"""Trains the background of prompted digits, and calibrates it on other repeated words.

Digits are rows of phone states, so training needs only English speech. Calibration needs several
takes of each word from each speaker, and any small vocabulary serves for that.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from streamid.audio.clips import Clip
from streamid.compute.arrays import Floats, Ints, save_arrays
from streamid.errors import UsageError
from streamid.evaluation.metrics import equal_error_rate
from streamid.frontend.spectra import WIDE_RATE, hop_length
from streamid.frontend.transcription import SILENCE, Token
from streamid.models.classic.hmm import rough_states, states_of
from streamid.prompted.features import features_of
from streamid.prompted.models import MODEL_FILE
from streamid.prompted.words import Words
from streamid.training.channels import Channels, at_level, coloured
from streamid.training.hearing import through_microphone, through_telephone
from streamid.training.logistic import fit_logistic
from streamid.training.phrases import fit_phone_states, phrases_of_voices
from streamid.training.run import TrainingRun
from streamid.training.single_words import Talker, find_talkers

COMMANDS = {
    "down": "D AW AW N", "go": "G OW OW", "left": "L EH F T", "no": "N OW OW", "right": "R AY AY T",
    "stop": "S T AA AA P", "up": "AH AH P", "yes": "Y EH EH S",
}  # fmt: skip

_COMPONENTS = 8
_PAUSE_FRAMES = 12
_ENROLLED_TAKES = 3
_PROMPT_WORDS = 6
_FEWEST_TALKERS = 10
_FEWEST_WORDS = 3
_TESTS_A_TALKER = 9
_IMPOSTORS_A_TEST = 3
_ONE_WORD_OFF_RATE = 0.01
_MISREADING_MISSED = 0.1


class _Take(NamedTuple):
    frames: Floats
    text: list[int]


def train_digits(run: TrainingRun, commands: Path) -> str:
    """Write the model file; gives a line of figures."""
    rng = np.random.default_rng(run.seed)
    phones = fit_phone_states(list(_labelled(run, rng)), _COMPONENTS, rng)
    background = Words.from_phones(phones, list(COMMANDS.values()))
    talkers = find_talkers(commands, list(COMMANDS), background, run.track)
    people = [_takes(t, run.channels, rng) for t in talkers if len(_testable(t)) >= _FEWEST_WORDS]
    if len(people) < _FEWEST_TALKERS:
        raise UsageError(f"{commands}: needs {_FEWEST_TALKERS} speakers with three takes of several commands")
    fitted, report = _calibrate(background, people, rng)
    save_arrays(run.folder / MODEL_FILE, phones.arrays() | fitted)
    return report


def _labelled(run: TrainingRun, rng: Generator) -> Iterator[tuple[Floats, Ints]]:
    """Phrases and a pause after each, recognised dry; half then get noise and another microphone."""
    for _, phrases in phrases_of_voices(run, calls=False):
        for phrase in phrases:
            audio = np.concatenate(phrase.samples)
            end = len(audio) // hop_length(WIDE_RATE)
            audio = np.pad(audio, (0, _PAUSE_FRAMES * hop_length(WIDE_RATE)))
            if rng.random() < 0.5:
                audio = coloured(run.channels.noisy(audio, rng.uniform(12, 35), rng), 6, rng)
            frames = features_of(Clip.at_full_scale(audio, WIDE_RATE))
            tokens = [*phrase.tokens("phones"), Token(SILENCE, end, len(frames))]
            states = rough_states(tokens, np.ones(len(frames), np.bool_))
            # Speech that the recogniser took for noise would teach pauses to swallow digits.
            kept = states >= 0
            kept[:end] &= ~(np.isin(states[:end], states_of(SILENCE)) & np.concatenate(phrase.speech))
            yield frames[kept], states[kept]


def _testable(talker: Talker) -> list[int]:
    return [word for word, takes in enumerate(talker) if len(takes) >= _ENROLLED_TAKES]


def _takes(talker: Talker, channels: Channels, rng: Generator) -> tuple[list[_Take], list[_Take]]:
    """An enrolment, and tests from other takes. Each is dry, on another microphone or in a call."""

    def take(text: list[int], clips: list[Floats], way: int) -> _Take:
        clips = [at_level(clip, rng.uniform(-32, -20)) for clip in clips]
        audio = np.concatenate([np.pad(clip, rng.integers(WIDE_RATE // 8, size=2)) for clip in clips])
        heard = (through_microphone, through_telephone)[way](audio, channels, rng) if way < 2 else None
        return _Take(features_of(Clip.at_full_scale(*heard or (audio, WIDE_RATE))), text)

    tested = _testable(talker)
    kept = [min(_ENROLLED_TAKES, len(takes) - (word in tested)) for word, takes in enumerate(talker)]
    way, enrolled, tests = int(rng.integers(3)), [], []
    for turn in range(max(kept)):
        text = [word for word in rng.permutation(len(talker)).tolist() if kept[word] > turn]
        enrolled.append(take(text, [talker[word][turn] for word in text], way))
    for number in range(_TESTS_A_TALKER):
        text = rng.choice(tested, _PROMPT_WORDS).tolist()
        tests.append(take(text, [talker[w][rng.integers(kept[w], len(talker[w]))] for w in text], number % 3))
    return enrolled, tests


def _calibrate(
    background: Words, people: list[tuple[list[_Take], list[_Take]]], rng: Generator
) -> tuple[dict[str, Floats], str]:
    models = [
        background.adapted(np.sum([background.statistics(*take) for take in enrolled], axis=0))
        for enrolled, _ in people
    ]
    genuine, impostors, one_off, misread = [], [], [], []
    for number, (_, tests) in enumerate(people):
        for frames, text in tests:
            genuine.append(models[number].match(frames, text))
            unrelated = rng.integers(len(COMMANDS), size=len(text)).tolist()
            misread.append(background.match(frames, unrelated).shortfall / len(text))
            for _ in range(_IMPOSTORS_A_TEST):
                other = (number + rng.integers(1, len(models))) % len(models)
                impostors.append(models[other].match(frames, text).voice)
                wrong, place = list(text), rng.integers(len(text))
                wrong[place] = int(wrong[place] + rng.integers(1, len(COMMANDS))) % len(COMMANDS)
                one_off.append(models[number].match(frames, wrong).shortfall)
    shortfalls, voices = np.array(genuine).T
    scores = np.concatenate([voices, impostors])
    target = np.arange(len(scores)) < len(voices)
    voice = fit_logistic(np.stack([scores, np.ones(len(scores))], 1), target, np.ones(len(scores)))
    limits = np.array([np.quantile(one_off, _ONE_WORD_OFF_RATE), np.quantile(misread, _MISREADING_MISSED)])
    report = (
        f"{len(people)} speakers, {len(voices)} prompts: "
        f"voice EER {equal_error_rate(voices, scores[~target]):.1%}; "
        f"{np.mean(shortfalls <= limits[0]):.0%} pass the check of their words"
    )
    return {"voice": voice.astype(np.float32), "shortfalls": limits.astype(np.float32)}, report
