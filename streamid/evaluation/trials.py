"""Which enrolments are compared with which tests."""

from dataclasses import dataclass

import numpy as np

from streamid.compute.arrays import Bools, Ints
from streamid.errors import UsageError
from streamid.evaluation.corpus import Corpus, Utterance

Speech = dict[str, tuple[Utterance, ...]]
"""Enrolments or tests, by name. One whose name was not found has no utterances."""


@dataclass(frozen=True)
class Trials:
    enrollments: Speech
    tests: Speech
    pairs: Ints
    """[2, trials]: positions in `enrollments`, and in `tests`."""
    speakers: Ints
    """[2, trials]: a number for the person on each side."""
    target: Bools

    @property
    def is_store(self) -> bool:
        """Whether every enrolment is of another person, and meets every test."""
        people = len(np.unique(self.speakers[0]))
        return people == len(self.enrollments) and len(self.target) == people * len(self.tests)


def enrollments_of(corpus: Corpus) -> Speech:
    return {name: tuple(corpus.utterances[key] for key in keys) for name, keys in corpus.speakers.items()}


def split(corpus: Corpus, enroll_count: int | None) -> tuple[Corpus, Corpus]:
    """Each speaker's first utterances enrol, by default half of them; the others are tests."""
    counts = {name: enroll_count or max(1, len(keys) // 2) for name, keys in corpus.speakers.items()}
    return (
        Corpus(corpus.utterances, {name: keys[: counts[name]] for name, keys in corpus.speakers.items()}),
        Corpus(corpus.utterances, {name: keys[counts[name] :] for name, keys in corpus.speakers.items()}),
    )


def everyone_against_everything(enrolled: Corpus, tested: Corpus) -> Trials:
    """Tested speakers who are not enrolled are impostors only."""
    enrollments = enrollments_of(enrolled)
    tests: Speech = {key: (tested.utterances[key],) for keys in tested.speakers.values() for key in keys}
    if not tests:
        raise UsageError("nothing is left to test: give speakers more recordings, or give a test folder")
    used = {(u.path.resolve(), u.start, u.end) for own in enrollments.values() for u in own}
    for key, (test,) in tests.items():
        if (test.path.resolve(), test.start, test.end) in used:
            raise UsageError(f"{key}: is both enrolled and tested, which would flatter every figure")
    numbers = {name: number for number, name in enumerate(enrolled.speakers | tested.speakers)}
    owners = np.array([numbers[name] for name, keys in tested.speakers.items() for _ in keys])
    pairs = np.indices((len(enrollments), len(tests))).reshape(2, -1)
    speakers = np.stack([pairs[0], owners[pairs[1]]])
    return Trials(enrollments, tests, pairs, speakers, speakers[0] == speakers[1])
