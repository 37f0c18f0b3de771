"""How often enrolment takes two people as one, and one as two.

Half of the recordings are of one speaker. In the others, two speakers of one source take turns, mostly of
2 to 4 s. Each then passes through one channel: clean, noise, a burst of noise, a room or a telephone line.
--fit writes the shipped weights: directions from training speakers, then a regression on held-out ones.
"""

import argparse
import dataclasses
from collections import Counter, defaultdict
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import linalg

from streamid.audio.clips import Clip
from streamid.compute.arrays import save_arrays
from streamid.frontend.bands import Band
from streamid.meeting.two_voices import WEIGHTS_FILE, Contrast, Division, divisions
from streamid.training.channels import Channels
from streamid.training.corpus import TrainingSpeaker, find_voices, read_channels
from streamid.training.logistic import fit_logistic

RATE = 16_000
_CONDITIONS = {"clean": 0.35, "noise": 0.15, "burst": 0.1, "room": 0.15, "phone": 0.25}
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
    if condition == "phone":
        return Clip.at_full_scale(channels.telephone(audio, rng), 8000)
    if condition == "noise":
        audio = channels.noisy(audio, rng.uniform(3, 20), rng)
    elif condition == "room":
        audio = channels.reverberant(audio, rng)
    elif condition == "burst":
        burst = slice(
            start := rng.integers(len(audio) * 2 // 3), start + 2 * RATE + rng.integers(len(audio) // 2)
        )
        audio[burst] = channels.noisy(audio[burst], rng.uniform(3, 15), rng)
    return Clip.at_full_scale(audio, RATE)


def _draw(voices: list[TrainingSpeaker], rng: np.random.Generator, besides: str = "") -> TrainingSpeaker:
    """One recording of 12 s or more."""
    for _ in range(1000):
        voice = voices[rng.integers(len(voices))]
        one = dataclasses.replace(voice, utterances=(voice.utterances[rng.integers(len(voice.utterances))],))
        if voice.name != besides and len(_speech(one)) >= 12 * RATE:
            return one
    raise SystemExit(f"{voice.source}: needs two speakers with recordings of 12 s")


def simulate(
    alone: list[TrainingSpeaker], paired: list[TrainingSpeaker], channels: Channels, count: int,
    rng: np.random.Generator,
) -> list[Case]:  # fmt: skip
    cases = []
    for number in range(count):
        pool = paired if (two := number % 2 == 1) else alone
        sizes = Counter(voice.source for voice in pool)
        chances = np.array(list(sizes.values())) ** 0.25  # a large source must not drown the others
        source = rng.choice(list(sizes), p=chances / chances.sum())
        voice = _draw(voices := [voice for voice in pool if voice.source == source], rng)
        length = int(RATE * (rng.uniform(12, 17) if rng.random() < 0.45 else rng.uniform(17, 45)))
        audio = _stretch(voice, length, rng)
        if two:
            audio = _in_turns([audio, _stretch(_draw(voices, rng, voice.name), length, rng)], length, rng)
        condition = str(rng.choice(list(_CONDITIONS), p=list(_CONDITIONS.values())))
        clip = _through(audio, condition, channels, rng)
        found = list(divisions(clip, Band.WIDE)) or list(divisions(clip, Band.NARROW))
        cases.append(Case(two, voice.source, condition, len(audio) / RATE, found))
    return cases


def _contrasts(cases: list[Case]) -> tuple[list[Contrast], np.ndarray]:
    judged = [case for case in cases if case.divisions]
    return [case.divisions[0].contrast for case in judged], np.array([case.two for case in judged])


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


def report(cases: list[Case]) -> None:
    groups = defaultdict(list)
    for case in cases:
        for name in (
            "all",
            case.source,
            case.condition,
            "under 17 s" if case.seconds < 17 else "17 s or more",
        ):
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
    add("--count", type=int, default=1000)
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

    def cases(chosen: list[TrainingSpeaker]) -> list[Case]:
        alone = [voice for voice in chosen if voice.source not in options.joined]
        return simulate(alone, chosen, channels, options.count, rng)

    if options.fit:
        trained, held_out = ([voice for voice in voices if voice.held_out == out] for out in (False, True))
        save_arrays(WEIGHTS_FILE, fit(cases(trained), cases(held_out)))
    else:
        report(cases(voices))


if __name__ == "__main__":
    main()
