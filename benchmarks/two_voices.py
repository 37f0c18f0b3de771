"""How often enrolment takes two people as one, and one as two.

Half of the recordings are of one speaker. In the others, two speakers of one source take turns, mostly of
2 to 4 s. Each then passes through one channel: clean, noise, a room, a telephone line, a poor device or,
unseen by the fit, a low-rate codec or a noise suppressor and the like. --fit writes the shipped weights:
directions from training speakers, then a regression on held-out ones. The model card has that command.
"""

import argparse
import dataclasses
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import linalg

from streamid.audio.clips import Clip
from streamid.compute.arrays import save_arrays
from streamid.frontend.bands import Band
from streamid.meeting.two_voices import WEIGHTS_FILE, Contrast, Division, divisions
from streamid.training.caution.conditions import FAMILIES
from streamid.training.channels import Channels
from streamid.training.corpus import TrainingSpeaker, find_voices, read_channels
from streamid.training.logistic import fit_logistic

RATE = 16_000
_CONDITIONS = {
    "clean": 0.2, "noise": 0.1, "burst": 0.05, "room": 0.1, "noisy room": 0.1, "phone": 0.1,
    "noisy phone": 0.2, "device": 0.075, "distortion": 0.075,
}  # fmt: skip
_UNSEEN = ("codec", "processing")  # by the fit
_DIRECTIONS, _SHRINKAGE = 64, 0.5


class Case(NamedTuple):
    two: bool
    source: str
    condition: str
    seconds: float
    divisions: list[Division]

    @property
    def refused(self) -> bool:
        return any(division.odds > 0 for division in self.divisions)


@cache
def _speech(voice: TrainingSpeaker) -> np.ndarray:
    audio = voice.read()[: 90 * RATE]
    return (audio * (0.05 / audio.std())).astype(np.float16)


def _stretch(voice: TrainingSpeaker, length: int, rng: np.random.Generator) -> np.ndarray:
    audio = _speech(voice)
    return audio[(start := rng.integers(max(1, len(audio) - length))) : start + length].astype(np.float32)


def _in_turns(sides: list[np.ndarray], length: int, rng: np.random.Generator) -> np.ndarray:
    short, long = (2, 4), (5, 9)
    spans = [(short, short), (long, long), (long, short)][rng.choice(3, p=[0.7, 0.15, 0.15])]
    sides[1] *= 10 ** rng.uniform(-0.2, 0.2)
    turns, who = [], 0
    while len(sides[who]) > RATE // 2:
        turn, sides[who] = np.split(sides[who], [int(rng.uniform(*spans[who]) * RATE)])
        turns.append(np.pad(turn, (0, int(rng.choice([0, rng.uniform(0, 0.4)]) * RATE))))
        who = 1 - who
    return np.concatenate(turns)[:length]


def _through(audio: np.ndarray, condition: str, channels: Channels, rng: np.random.Generator) -> Clip:
    if condition in ("device", "distortion", *_UNSEEN):
        audio = FAMILIES[condition](channels, rng)(audio)
    if condition.endswith("room"):
        audio = channels.reverberant(audio, rng)
    if condition.startswith("nois"):
        audio = channels.noisy(audio, rng.uniform(3, 20) if condition == "noise" else rng.uniform(8, 25), rng)
    if condition == "burst":
        start = rng.integers(len(audio) * 2 // 3)
        burst = slice(start, start + 2 * RATE + rng.integers(len(audio) // 2))
        audio[burst] = channels.noisy(audio[burst], rng.uniform(3, 15), rng)
    if condition.endswith("phone"):
        return Clip.at_full_scale(channels.telephone(audio, rng), 8000)
    return Clip.at_full_scale(audio, RATE)


def _draw(voices: list[TrainingSpeaker], rng: np.random.Generator, besides: str = "") -> TrainingSpeaker:
    """One recording of 12 s or more."""
    for _ in range(1000):
        voice = voices[rng.integers(len(voices))]
        one = dataclasses.replace(voice, utterances=(voice.utterances[rng.integers(len(voice.utterances))],))
        if voice.name != besides and len(_speech(one)) >= 12 * RATE:
            return one
    raise SystemExit(f"{voice.source}: needs two speakers with recordings of 12 s")


def recordings(
    voices: list[TrainingSpeaker], joined: list[str], conditions: dict[str, float], channels: Channels,
    count: int, rng: np.random.Generator,
) -> Iterator[tuple[bool, str, str, Clip]]:  # fmt: skip
    """Whether each holds two people, its source and its condition."""
    alone = [voice for voice in voices if voice.source not in joined]
    for number in range(count):
        pool = voices if (two := number % 2 == 1) else alone
        sizes = Counter(voice.source for voice in pool)
        chances = np.array(list(sizes.values())) ** 0.25  # a large source must not drown the others
        source = rng.choice(list(sizes), p=chances / chances.sum())
        voice = _draw(peers := [voice for voice in pool if voice.source == source], rng)
        length = int(RATE * (rng.uniform(12, 17) if rng.random() < 0.55 else rng.uniform(17, 45)))
        audio = _stretch(voice, length, rng)
        if two:
            audio = _in_turns([audio, _stretch(_draw(peers, rng, voice.name), length, rng)], length, rng)
        condition = str(rng.choice(list(conditions), p=list(conditions.values())))
        yield two, voice.source, condition, _through(audio, condition, channels, rng)


def judged(two: bool, source: str, condition: str, clip: Clip) -> Case:
    found = list(divisions(clip, Band.WIDE)) or list(divisions(clip, Band.NARROW))
    return Case(two, source, condition, len(clip.samples) / clip.rate, found)


def _contrasts(cases: list[Case]) -> tuple[list[Contrast], np.ndarray]:
    divided = [case for case in cases if case.divisions]
    return [case.divisions[0].contrast for case in divided], np.array([case.two for case in divided])


def fit(trained: list[Case], held_out: list[Case]) -> dict[str, np.ndarray]:
    """Linear discriminants of the difference between a recording's two groups of speech."""
    contrasts, two = _contrasts(trained)
    differences = np.array([contrast.difference for contrast in contrasts], np.float64)
    scale = np.sqrt(np.square(differences[~two]).mean(0)) + 1e-6
    between = differences[two] / scale
    noise = np.sqrt([contrast.shortness + 0.1 for contrast in contrasts])
    within = (differences / scale / noise[:, None])[~two]
    spread = within.T @ within / len(within)
    spread += _SHRINKAGE * np.trace(spread) / len(spread) * np.eye(len(spread))
    directions = linalg.eigh(between.T @ between / len(between), spread)[1][:, -_DIRECTIONS:]
    weights = {"scale": scale.astype(np.float32), "directions": directions.astype(np.float32)}
    contrasts, two = _contrasts(held_out)
    features = np.array([contrast.features(weights) for contrast in contrasts])
    return weights | {"coefficients": fit_logistic(features, two, np.ones(len(two))).astype(np.float32)}


def report(draws: list[list[Case]]) -> None:
    groups = defaultdict(list)
    for number, cases in enumerate(draws, 1):
        for case in cases:
            length = "under 17 s" if case.seconds < 17 else "17 s or more"
            for name in ("all", f"draw {number}", case.source, case.condition, length):
                groups[name].append(case)
    print("| Recordings | Two voices enrolled | One voice refused |\n|---|---|---|")
    for name, own in sorted(item for item in groups.items() if item[0]):
        errors = ([case.refused != two for case in own if case.two == two] for two in (True, False))
        print(f"| {name} |", *(f"{sum(wrong)} of {len(wrong)} |" for wrong in errors))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("speech", type=Path, help="labelled speech, as for `streamid train`")
    add("--noise", type=Path)
    add("--rooms", type=Path)
    add("--count", type=int, default=700, help="recordings a draw")
    add("--draws", type=int, default=3)
    add("--seed", type=int, default=0)
    add("--fit", action="store_true")
    add(
        "--joined",
        nargs="*",
        default=[],
        help="sources whose files join several sittings: used in pairs only",
    )
    options = parser.parse_args()
    voices, channels = find_voices(options.speech), read_channels(options.rooms, options.noise)
    rng = np.random.default_rng(options.seed)

    def cases(chosen: list[TrainingSpeaker], conditions: dict[str, float], count: int) -> list[Case]:
        return [judged(*one) for one in recordings(chosen, options.joined, conditions, channels, count, rng)]

    if options.fit:
        trained, held_out = ([voice for voice in voices if voice.held_out == out] for out in (False, True))
        learnt, judging = (
            cases(trained, _CONDITIONS, 2 * options.count),
            cases(held_out, _CONDITIONS, options.count),
        )
        save_arrays(WEIGHTS_FILE, fit(learnt, judging))
    else:
        seen = {name: 0.8 * chance for name, chance in _CONDITIONS.items()}
        conditions = seen | dict.fromkeys(_UNSEEN, 0.2 / len(_UNSEEN))
        report([cases(voices, conditions, options.count) for _ in range(options.draws)])


if __name__ == "__main__":
    main()
