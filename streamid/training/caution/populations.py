"""Held-out speakers of one source, all enrolled and tested in one condition."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator, default_rng

from streamid.compute.arrays import Bools, Floats, Ints
from streamid.config.decisions import SHORTEST_DECISION
from streamid.engine.pipeline import Pipeline
from streamid.frontend.bands import Band
from streamid.progress import Tracker
from streamid.scoring.calibration import BandCalibration, Calibration
from streamid.scoring.caution import Caution, Comparison, Policy, Signs, View
from streamid.scoring.panels import Panel, Shard
from streamid.scoring.statistics import Statistics
from streamid.scoring.voiceprint import voiceprints
from streamid.tasks.looks import Looks
from streamid.tasks.task import Listen
from streamid.training.caution.conditions import FAMILIES, shared_condition
from streamid.training.channels import Channels
from streamid.training.corpus import TrainingSpeaker
from streamid.training.hearing import hear
from streamid.training.trials import enrolled_and_tested, random_channels

UNSHARED = "unshared"
"""The family in which every recording has a channel of its own, as in calibration."""
VOICE_ALONE = "voice alone"
"""The same, with a kind of voice in common: children on their own telephones."""

_MOST_OF_A_SOURCE = 40
_FEWEST_PEOPLE = 10
_LOOK_GROWTH = 1.2

Through = Callable[[Floats], tuple[Floats, int]]


@dataclass(frozen=True)
class Population:
    """Looks, one test after another, against everyone enrolled."""

    family: str
    source: str
    calibration: BandCalibration
    spreads: list[float | None]
    view: View
    tests: Ints
    """[looks]"""
    looks: Comparison
    among: Sequence[Floats]
    unfamiliar_enrollments: Floats
    target: Bools
    """[tests, people]"""

    @property
    def first_looks(self) -> Ints:
        """[tests]"""
        return np.flatnonzero(np.diff(self.tests, prepend=-1))

    def stores(self, people: int, rng: Generator) -> Iterator[Ints]:
        """Its people dealt into stores of this size, or as near as there are enough."""
        if (own := self.target.shape[1]) >= 0.7 * people:
            order = rng.permutation(own)
            for start in range(0, max(1, own - people + 1), people):
                yield order[start : start + people]

    def caution(self, store: Ints, policy: Policy, view: View) -> Caution:
        among = [own[np.ix_(store, store)] for own in self.among]
        return Caution(
            policy, view, self.calibration, self.spreads, self.unfamiliar_enrollments[store], among
        )

    def judged(self, store: Ints, policy: Policy, view: View | None = None) -> tuple[Signs, Floats]:
        """The signs and the lowered ratios, as a gallery of just these people would have them."""
        llrs, seconds, unfamiliarity, *by_model = self.looks
        caution, llrs = self.caution(store, policy, view or self.view), llrs[:, store]
        scores, likeness = ([own[:, store] for own in some] for some in by_model)
        signs = caution.signs(Comparison(llrs, seconds, unfamiliarity, scores, likeness))
        return signs, caution(llrs, signs, np.arange(len(store))[None])


class Heard(NamedTuple):
    source: str
    enrolled: Statistics
    looks: list[Statistics]


def simulate_populations(
    pipeline: Pipeline, calibration: Calibration, voices: Sequence[TrainingSpeaker], channels: Channels,
    draws: range, track: Tracker,
) -> Iterator[Population]:  # fmt: skip
    """For each draw and band: a condition of each family, of two at once, of none, and of voices alone."""
    sources: dict[str, list[tuple[TrainingSpeaker, Floats]]] = defaultdict(list)
    for voice in track(voices, "Reading speech", len(voices)):
        if len(enrolled_and_tested(audio := voice.read(), default_rng(0))[0]):
            sources[voice.source].append((voice, audio))
    families = [UNSHARED, "none", *FAMILIES, "two", VOICE_ALONE]
    rounds = [(draw, band, family) for draw in draws for band in Band for family in families]
    for draw, band, family in track(rounds, "Simulating conditions", len(rounds)):
        rng = default_rng([draw, band is Band.WIDE, families.index(family)])
        sides = _sides(family, band, channels, rng)
        speech = [own[i] for own in sources.values() for i in rng.permutation(len(own))[:_MOST_OF_A_SOURCE]]
        heard = {
            voice.name: _hear(pipeline, voice.source, enrolled_and_tested(audio, rng), sides)
            for voice, audio in speech
        }
        for source in sorted({one.source for one in heard.values()}):
            own = {name: one for name, one in heard.items() if one.source == source}
            enrolled = {name: one.enrolled for name, one in own.items()}
            tests = [(name, one.looks) for name, one in own.items()]
            if found := population(pipeline, calibration, (family, source), enrolled, tests):
                yield found


def _sides(family: str, band: Band, channels: Channels, rng: Generator) -> Sequence[Through]:
    """What enrolments and tests go through."""
    if family == UNSHARED:
        return random_channels(band, channels, rng)
    if family == VOICE_ALONE:
        change, (enrolling, testing) = FAMILIES["voice"](channels, rng), random_channels(band, channels, rng)
        return lambda audio: enrolling(change(audio)), lambda audio: testing(change(audio))
    chosen = rng.choice(list(FAMILIES), 2, replace=False) if family == "two" else [family]
    names = [name for name in reversed(FAMILIES) if name in chosen]
    return (shared_condition(names, channels, rng, telephone=band is Band.NARROW),) * 2


def _hear(pipeline: Pipeline, source: str, audio: tuple[Floats, Floats], sides: Sequence[Through]) -> Heard:
    hear(pipeline, *sides[1](audio[1]), looks := Looks(None))
    return Heard(source, hear(pipeline, *sides[0](audio[0]), Listen()), looks.sums)


def population(
    pipeline: Pipeline, calibration: Calibration, label: tuple[str, str], enrolled: Mapping[str, Statistics],
    tests: Sequence[tuple[str, list[Statistics]]],
) -> Population | None:  # fmt: skip
    """In the band of most tests; None with too few people. `tests` has each one's speaker and looks."""
    wide = sum(looks[-1].band is Band.WIDE for _, looks in tests if looks)
    band, ensemble = Band.WIDE if 2 * wide > len(tests) else Band.NARROW, pipeline.ensemble
    names = [
        name for name, one in enrolled.items() if one.band_seconds.get(band, 0) >= max(3, one.seconds * 0.6)
    ]
    tests = [(name, kept) for name, looks in tests if (kept := _thinned(looks, band))]
    if min(len(names), len({name for name, _ in tests} & set(names))) < _FEWEST_PEOPLE:
        return None
    everyone = voiceprints(ensemble, [enrolled[name] for name in names])
    shard = Shard(ensemble, band, {str(i): one for i, one in enumerate(everyone)}, len(ensemble.models))
    panel = Panel(ensemble, calibration.of(band), band, [shard], {name: int(name) for name in shard.people})
    return Population(
        *label,
        calibration.of(band),
        [model.score_spread for model in ensemble.models],
        panel.view,
        np.repeat(np.arange(len(tests)), [len(own) for _, own in tests]),
        panel.compare([look for _, own in tests for look in own]),
        panel.among,
        shard.unfamiliarity,
        np.array([[speaker == name for name in names] for speaker, _ in tests]),
    )


def _thinned(looks: list[Statistics], band: Band) -> list[Statistics]:
    """Later looks differ little from their neighbours."""
    kept, due = [], SHORTEST_DECISION
    for look in looks:
        if (seconds := look.band_seconds.get(band, 0)) >= (SHORTEST_DECISION if look is looks[-1] else due):
            kept.append(look)
            due = seconds * _LOOK_GROWTH
    return kept
