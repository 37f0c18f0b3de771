"""How often enrolment takes two people as one, and one as two.

Half of the recordings are of one speaker. In the others, two speakers of one source take turns, mostly of
2 to 4 s. Each then passes through one channel: clean, noise, a burst of noise, a room or a telephone line.
With --fit, only held-out speakers are used, and the weights for `meeting/two_voices.py` are printed.
"""

import argparse
import dataclasses
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from streamid.audio.clips import Clip
from streamid.frontend.bands import Band
from streamid.meeting.two_voices import Division, divisions
from streamid.training.channels import Channels
from streamid.training.corpus import TrainingSpeaker, find_voices, read_channels
from streamid.training.logistic import fit_logistic

RATE = 16_000
_CONDITIONS = {"clean": 0.35, "noise": 0.15, "burst": 0.1, "room": 0.15, "phone": 0.25}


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
    return audio * (0.05 / audio.std())


def _stretch(voice: TrainingSpeaker, length: int, rng: np.random.Generator) -> np.ndarray:
    audio = _speech(voice)
    return audio[(start := rng.integers(max(1, len(audio) - length))) : start + length].copy()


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


def simulate(options: argparse.Namespace) -> list[Case]:
    rng, channels = np.random.default_rng(options.seed), read_channels(options.rooms, options.noise)
    alone, paired = defaultdict(list), defaultdict(list)
    for voice in find_voices(options.speech):
        if (unheard := voice.held_out or not options.fit) or voice.source in options.also:
            for utterance in voice.utterances:
                if len(_speech(one := dataclasses.replace(voice, utterances=(utterance,)))) >= 12 * RATE:
                    alone[voice.source] += [one] * (voice.source not in options.joined)
                    paired[voice.source] += [one] * unheard
    pools = [[voice for own in pool.values() for voice in own] for pool in (alone, paired)]
    cases = []
    while len(cases) < options.count:
        two = len(cases) % 2 == 1
        voice = pools[two][rng.integers(len(pools[two]))]
        length = int(RATE * (rng.uniform(12, 17) if rng.random() < 0.45 else rng.uniform(17, 45)))
        audio = _stretch(voice, length, rng)
        if two:
            if not (others := [other for other in paired[voice.source] if other.name != voice.name]):
                continue
            audio = _in_turns([audio, _stretch(others[rng.integers(len(others))], length, rng)], length, rng)
        condition = str(rng.choice(list(_CONDITIONS), p=list(_CONDITIONS.values())))
        clip = _through(audio, condition, channels, rng)
        found = list(divisions(clip, Band.WIDE)) or list(divisions(clip, Band.NARROW))
        cases.append(Case(two, voice.source, condition, len(audio) / RATE, found))
    return cases


def fit(cases: list[Case]) -> np.ndarray:
    judged = [case for case in cases if case.divisions]
    measures = np.array([case.divisions[0].measures for case in judged])
    return fit_logistic(measures, np.array([case.two for case in judged]), np.ones(len(judged)))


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
    for name, own in sorted(groups.items()):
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
    add("--also", nargs="*", default=[], help="sources whose training speakers count as single voices too")
    options = parser.parse_args()
    cases = simulate(options)
    if options.fit:
        print(f"_WEIGHTS = np.array({[float(f'{weight:.4g}') for weight in fit(cases)]})")
    else:
        report(cases)


if __name__ == "__main__":
    main()
