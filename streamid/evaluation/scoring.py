"""Every trial's log-likelihood ratio, from one analysis of each utterance."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain

import numpy as np

from streamid.compute.arrays import Floats, Ints
from streamid.evaluation.corpus import Utterance
from streamid.evaluation.reading import Excerpt, Reader
from streamid.evaluation.system import Stopwatch, System
from streamid.evaluation.trials import Trials
from streamid.frontend.bands import Band
from streamid.frontend.quality import Quality, QualityMeter
from streamid.scoring.statistics import Statistics
from streamid.tasks.task import Block, Listen, Steps

SHORT_SECONDS = (0.5, 1.0, 2.0, 4.0, 8.0)
_MOST_SHORTENED_TESTS = 500
_VOICES_A_BATCH = 256


@dataclass(frozen=True)
class TrialScores:
    llrs: Floats
    """For each trial; NaN where a side could not be read, and 0 where one has no speech."""
    shortened: dict[float, Floats]
    """The same on the first so many seconds of speech; NaN beyond a sample of the tests."""
    without_speech: int
    """Enrolments and tests."""
    speed: float | None
    qualities: Sequence[Quality | None] = ()
    """Of each test's first utterance."""
    thresholds: Mapping[str, float] = field(default_factory=dict)
    """For one look in each band, at the set `false_accept_rate`."""


class _Timed(Listen):
    """Also notes when each of `SHORT_SECONDS` of speech had been heard."""

    def __init__(self, bands: tuple[Band, ...] | None) -> None:
        super().__init__()
        self.bands = bands  # type: ignore[assignment]
        self.meter = QualityMeter()
        self.reached: dict[float, float] = {}

    def hear(self, block: Block) -> Steps:
        yield from super().hear(block)
        self.meter.hear(block.samples, block.speech, block.rate)
        for seconds in SHORT_SECONDS:
            if self.statistics.seconds >= seconds:
                self.reached.setdefault(seconds, block.end)
        return []


class _Hearing:
    """One system's statistics of the utterances of some trials."""

    def __init__(self, system: System, trials: Trials, *, shorten: bool) -> None:
        self._system = system
        self.enrolling = dict.fromkeys(chain.from_iterable(trials.enrollments.values()))
        self.tested = dict.fromkeys(chain.from_iterable(trials.tests.values()))
        single = [own[0] for own in trials.tests.values() if len(own) == 1] if shorten else []
        self.sample = {
            single[i] for i in np.random.default_rng(0).permutation(len(single))[:_MOST_SHORTENED_TESTS]
        }
        self.test_bands: tuple[Band, ...] | None = tuple(Band)
        self.whole: dict[Utterance, Statistics] = {}
        self.beginnings: dict[float, dict[Utterance, Statistics]] = {seconds: {} for seconds in SHORT_SECONDS}
        self.qualities: dict[Utterance, Quality] = {}
        self.stopwatch = Stopwatch()

    def __call__(self, utterance: Utterance, audio: Excerpt) -> None:
        with self.stopwatch.running(audio):
            if utterance not in self.tested:
                self.whole[utterance] = self._system.enrollment_statistics(audio)
                return
            task = self._listen(audio)
            self.whole[utterance] = voice = task.statistics
        if voice.band in voice.vectors:
            (unfamiliarity,) = self._system.nobody.ensemble.unfamiliarity([voice], voice.band).tolist()
            self.qualities[utterance] = task.meter.reading(voice.band, unfamiliarity)
        if utterance in self.sample:
            # Played again, since a model may hold its statistics back until the stream ends.
            for seconds, time in task.reached.items():
                self.beginnings[seconds][utterance] = self._listen(audio.first(time)).statistics

    def _listen(self, audio: Excerpt) -> _Timed:
        self._system.play(task := _Timed(self.test_bands), audio)
        return task


def score(system: System, trials: Trials, reader: Reader, *, shorten: bool = False) -> TrialScores:
    hearing = _Hearing(system, trials, shorten=shorten)
    first = {utterance.path for utterance in hearing.enrolling}
    everything = hearing.enrolling | hearing.tested
    reader.each((u for u in everything if u.path in first), f"Enrolling ({system.name})", hearing)
    enrollments = _voices(system, list(trials.enrollments.values()), hearing.whole)
    if all(voice.band is Band.WIDE for voice in enrollments if voice and voice.seconds):
        hearing.test_bands = None  # as in a live stream, the telephone band only if someone needs it
    reader.each((u for u in everything if u.path not in first), f"Testing ({system.name})", hearing)

    def tests_from(heard: dict[Utterance, Statistics]) -> list[Statistics | None]:
        return _voices(system, list(trials.tests.values()), heard)

    tests = tests_from(hearing.whole)
    with hearing.stopwatch.running():
        llrs = _compare(system, enrollments, tests, trials)
    sample = {u: voice for u, voice in hearing.whole.items() if u in hearing.sample}
    # A test with less speech counts whole, so that every length has the same trials.
    shortened = {
        seconds: _compare(system, enrollments, tests_from(sample | cut), trials)
        for seconds, cut in hearing.beginnings.items()
        if len(cut) > len(sample) / 2
    }
    silent = sum(not voice.seconds for voice in chain(enrollments, tests) if voice)
    qualities = [hearing.qualities.get(own[0]) if own else None for own in trials.tests.values()]
    return TrialScores(llrs, shortened, silent, hearing.stopwatch.speed, qualities, system.thresholds)


def _voices(
    system: System, groups: Sequence[Sequence[Utterance]], heard: dict[Utterance, Statistics]
) -> list[Statistics | None]:
    """None where nothing could be read. A lone utterance is not copied: lists have thousands."""
    parts = ([heard[utterance] for utterance in group if utterance in heard] for group in groups)
    return [system.enrolled(own) if len(own) > 1 else next(iter(own), None) for own in parts]


def _compare(
    system: System, enrollments: list[Statistics | None], tests: list[Statistics | None], trials: Trials
) -> Floats:
    """People who are each enrolled once are scored as a store, with its caution.

    Other lists are no store. They get plain ratios, from a small gallery at a time.
    """
    pairs, as_store = trials.pairs, trials.is_store
    llrs = np.full(pairs.shape[1], np.nan, np.float32)
    usable = np.array([voice is not None for voice in enrollments])[pairs[0]]
    usable &= np.array([voice is not None for voice in tests])[pairs[1]]
    wanted = np.flatnonzero(usable)
    for batch in [wanted] if as_store and len(wanted) else _batches(wanted, pairs[0]):
        people = np.unique(pairs[0, batch])
        gallery = system.nobody.of_voices({str(i): enrollments[i] or Statistics() for i in people})
        for some in _batches(batch, pairs[1]):
            tested, rows = np.unique(pairs[1, some], return_inverse=True)
            scored_each = gallery.score([tests[i] or Statistics() for i in tested])
            table = np.stack([(s if as_store else s.plain).among(None, len(people)) for s in scored_each])
            llrs[some] = table[rows, people.searchsorted(pairs[0, some])]
    return llrs


def _batches(trials: Ints, voices: Ints) -> list[Ints]:
    """These trials, in groups that each have a limited number of voices on one side."""
    groups = np.unique(voices[trials], return_inverse=True)[1] // _VOICES_A_BATCH
    return [trials[groups == group] for group in np.unique(groups)]
