"""Simulated enrolments and test streams, with the two sides degraded differently.

Most corpora have one recording a speaker, and two halves of one recording are far too alike.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.random import Generator

from streamid.compute.arrays import Bools, Doubles, Floats
from streamid.engine.pipeline import Pipeline
from streamid.frontend.bands import Band
from streamid.frontend.spectra import WIDE_RATE
from streamid.progress import Tracker
from streamid.scoring.calibration import LONGEST_TEST_SECONDS, BandCalibration, enrollment_term
from streamid.scoring.statistics import Statistics
from streamid.tasks.looks import Looks
from streamid.tasks.task import Listen
from streamid.training.channels import Channels
from streamid.training.corpus import TrainingSpeaker
from streamid.training.hearing import hear, through_microphone, through_room, through_telephone

_ENROLLED_THROUGH = {Band.WIDE: [through_microphone], Band.NARROW: [through_telephone, through_microphone]}
_TESTED_THROUGH = {Band.WIDE: [through_microphone, through_room], Band.NARROW: [through_telephone]}
_SHORTEST_TO_SPLIT = 8 * WIDE_RATE
_LONGEST_ENROLLMENT = 30 * WIDE_RATE
_LONGEST_TEST = int(LONGEST_TEST_SECONDS * WIDE_RATE)


@dataclass(frozen=True)
class SimulatedTrials:
    """One test stream against every enrolment from the same source."""

    voice: str
    seconds: Floats
    """[looks]"""
    scores: list[Floats]
    """For each model, [tests, enrolments]."""
    enrolled_seconds: Floats
    target: Bools
    weights: Doubles
    """[enrolments]: a source counts as the square root of its size, so that none drowns the rest."""

    def llrs(self, calibration: BandCalibration) -> Floats:
        return calibration.llrs(self.scores, self.seconds, enrollment_term(self.enrolled_seconds))


def simulate_trials(
    pipeline: Pipeline,
    voices: list[TrainingSpeaker],
    channels: Channels,
    draws: int,
    rng: Generator,
    track: Tracker,
) -> dict[Band, list[SimulatedTrials]]:
    sources = defaultdict(list)
    for voice in track(voices, "Reading speech", len(voices)):
        audio = voice.read()[: 4 * _LONGEST_ENROLLMENT]
        unused = slice(_LONGEST_ENROLLMENT, -_LONGEST_ENROLLMENT)  # trials come from the two ends
        sources[voice.source].append((voice.name, np.delete(audio, unused)))
    rounds = [(band, people) for band in Band for people in sources.values() if len(people) > 1] * draws
    trials: dict[Band, list[SimulatedTrials]] = {band: [] for band in Band}
    for band, people in track(rounds, "Scoring trials", len(rounds)):
        trials[band] += _one_round(pipeline, people, band, channels, rng)
    return trials


def random_channels(
    band: Band, channels: Channels, rng: Generator
) -> tuple[Callable[[Floats], tuple[Floats, int]], ...]:
    """For enrolments and for tests. Each draws another channel for every recording."""

    def through(ways: list[Callable[..., tuple[Floats, int]]], audio: Floats) -> tuple[Floats, int]:
        return ways[rng.integers(len(ways))](audio, channels, rng)

    return partial(through, _ENROLLED_THROUGH[band]), partial(through, _TESTED_THROUGH[band])


def _one_round(
    pipeline: Pipeline, people: list[tuple[str, Floats]], band: Band, channels: Channels, rng: Generator
) -> Iterator[SimulatedTrials]:
    enrolling, testing = random_channels(band, channels, rng)

    def heard(audio: Floats, through: Callable[[Floats], tuple[Floats, int]], task: Listen) -> Statistics:
        task.bands = (band,)
        return hear(pipeline, *through(audio), task)

    sides = {name: enrolled_and_tested(audio, rng) for name, audio in people}
    enrolled = {name: heard(audio, enrolling, Listen()) for name, (audio, _) in sides.items() if len(audio)}
    enrolled = {name: voice for name, voice in enrolled.items() if voice.band_seconds.get(band, 0) >= 3}
    if len(enrolled) < 2:
        return
    profiles = pipeline.ensemble.profiles(
        np.stack([voice.vectors[band] for voice in enrolled.values()]), band
    )
    score = pipeline.ensemble.scorer(profiles, band)
    enrolled_seconds = np.array([voice.band_seconds[band] for voice in enrolled.values()], np.float32)
    for name, (_, audio) in sides.items():
        heard(audio, testing, looks := Looks((band,)))
        if looks.sums:
            target = np.array([other == name for other in enrolled])
            weights = np.where(target, 1, 1 / len(enrolled)) / len(people) ** 0.5
            seconds = np.array([total.band_seconds[band] for total in looks.sums], np.float32)
            scores = score(np.stack([total.vectors[band] for total in looks.sums]))
            yield SimulatedTrials(name, seconds, scores, enrolled_seconds, target, weights)


def enrolled_and_tested(audio: Floats, rng: Generator) -> tuple[Floats, Floats]:
    """Enrolment from one end and the test from the other. A short voice is only an impostor."""
    if len(audio) < _SHORTEST_TO_SPLIT:
        return audio[:0], audio
    enrolled = int(min(len(audio) * 0.65, _LONGEST_ENROLLMENT) * rng.choice([1, 1, 0.75, 0.4]))
    enrolled = max(enrolled, 5 * WIDE_RATE)
    tested = min(len(audio) - enrolled, _LONGEST_TEST)
    return (audio[:enrolled], audio[-tested:]) if rng.random() < 0.5 else (audio[-enrolled:], audio[:tested])
