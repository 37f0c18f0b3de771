"""Every preset on the dev sets, as a Markdown table: `python -m benchmarks.methods SETS`.

SETS holds `enrol-wide/<speaker>/` and `enrol-phone/<speaker>/`, and folders of tests that are
named `<speaker>_<number>.wav`: `same`, `clean`, `room`, `phone`, `calls-wide` and `calls-phone`.
"""

import argparse
import time
from collections.abc import Callable, Iterable
from itertools import chain, islice, zip_longest
from pathlib import Path

import numpy as np

from streamid import Identify, load_config
from streamid.config.places import shipped_folder
from streamid.evaluation.corpus import Corpus, Utterance, read_speakers
from streamid.evaluation.reading import Reader
from streamid.evaluation.recognition import recognition_figures
from streamid.evaluation.scoring import TrialScores
from streamid.evaluation.system import Stopwatch, System
from streamid.evaluation.trials import everyone_against_everything
from streamid.scoring.gallery import Gallery
from streamid.tasks.identify import IdentifyWhole
from streamid.tasks.task import Task
from streamid.tasks.verify import VerifyEach

CONDITIONS = {
    "same": ("wide", "same"),
    "clean": ("wide", "clean"),
    "room": ("wide", "room"),
    "phone": ("phone", "phone"),
    "cross": ("wide", "phone"),
}
"""Each one's enrolment and tests."""
_LINES = ("wide", "phone")
_TIMED_CALLS = 4


def _refuse(line: str) -> None:
    raise SystemExit(line)


_READER = Reader(_refuse)


def read_tests(folder: Path, most: int | None) -> Corpus:
    """Speakers take turns, so that a few tests still cover as many people as they can."""
    speakers: dict[str, list[str]] = {}
    for path in sorted(folder.glob("*_*.wav")):
        speakers.setdefault(path.stem.rpartition("_")[0], []).append(str(path))
    if not speakers:
        _refuse(f"{folder}: no tests in this folder")
    chosen = set(islice(filter(None, chain.from_iterable(zip_longest(*speakers.values()))), most))
    kept = {name: [key for key in keys if key in chosen] for name, keys in speakers.items()}
    return Corpus(
        {key: Utterance(Path(key)) for key in chosen}, {n: keys for n, keys in kept.items() if keys}
    )


class Bench:
    """One preset, with everyone enrolled from one kind of line."""

    def __init__(self, system: System, folder: Path) -> None:
        self._system, self._enrolled = system, read_speakers(folder)
        heard = {}

        def hear(utterance, audio):
            heard[str(utterance.path)] = system.enrollment_statistics(audio)

        start = time.process_time()
        _READER.each(self._enrolled.utterances.values(), "", hear)
        voices = {n: system.enrolled(map(heard.get, keys)) for n, keys in self._enrolled.speakers.items()}
        self._gallery: Gallery = system.nobody.of_voices(voices)
        self.seconds_to_enroll = (time.process_time() - start) / len(voices)

    def accuracy(self, tests: Corpus) -> str:
        """From the scores that `streamid identify` prints. A test without speech scores 0."""
        trials = everyone_against_everything(self._enrolled, tests)
        tasks = self._play(chain.from_iterable(trials.tests.values()), lambda: IdentifyWhole(top=0))
        llrs = np.array([[t.result.scores.get(name, 0) for t in tasks] for name in trials.enrollments])
        figures = recognition_figures(trials, TrialScores(llrs.astype(np.float32).ravel(), {}, 0, None), 0.01)
        interval = f" ({ends[0]:.1%}-{ends[1]:.1%})" if (ends := figures["eer_interval"]) else ""
        return f"{figures['eer']:.1%}{interval} / {figures['top1']:.1%}".replace("%", "")

    def accepted(self, calls: Corpus) -> str:
        """Each call claims every name."""
        owners = {calls.utterances[key]: name for name, keys in calls.speakers.items() for key in keys}
        tasks = self._play(owners, lambda: VerifyEach(self._gallery.names))
        genuine = np.array([[name == owner for name in self._gallery.names] for owner in owners.values()])
        accepts = np.array([[t.results[n].decision == "accept" for n in self._gallery.names] for t in tasks])
        return f"{100 * accepts[~genuine].mean():.1f} / {100 * accepts[genuine].mean():.0f}"

    def speed(self, calls: Corpus) -> float:
        """Of one live stream, identified four times a second."""
        self._play(calls.utterances.values(), Identify, stopwatch := Stopwatch())
        return stopwatch.speed

    def _play(
        self,
        utterances: Iterable[Utterance],
        new_task: Callable[[], Task],
        stopwatch: Stopwatch | None = None,
    ) -> list[Task]:
        tasks = []

        def hear(_, audio):
            with (stopwatch or Stopwatch()).running(audio):
                self._system.play(task := new_task(), audio, self._gallery)
            tasks.append(task)

        _READER.each(utterances, "", hear)
        return tasks


def measure(preset: str, sets: Path, tests: int | None, calls: int | None) -> list[str]:
    system = System(preset, load_config(preset))
    benches = {line: Bench(system, sets / f"enrol-{line}") for line in _LINES}
    return [
        f"`{preset}`",
        *(benches[line].accuracy(read_tests(sets / folder, tests)) for line, folder in CONDITIONS.values()),
        *(
            benches[line].accepted(read_tests(sets / f"calls-{line}", calls)) if calls != 0 else "-"
            for line in _LINES
        ),
        f"{benches['wide'].speed(read_tests(sets / 'calls-wide', _TIMED_CALLS)):,.0f}",
        f"{benches['wide'].seconds_to_enroll:.2f}",
    ]


def main() -> None:
    presets = sorted(path.stem for path in shipped_folder("configs").glob("*.toml"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", type=Path)
    parser.add_argument("--presets", nargs="+", default=presets, metavar="NAME|FILE", help="default: all")
    parser.add_argument("--tests", type=int, help="the most tests a condition; default: all")
    parser.add_argument("--calls", type=int, default=50, help="the most calls a line; 0 leaves them out")
    options = parser.parse_args()
    headings = ["Preset", *CONDITIONS, *(f"calls-{line}" for line in _LINES), "Speed", "Enrol"]
    print(f"| {' | '.join(headings)} |\n{'|---' * len(headings)}|")
    for preset in options.presets:
        print(f"| {' | '.join(measure(preset, options.sets, options.tests, options.calls))} |", flush=True)
    print(
        "\nConditions: EER (95% interval) / top-1, in percent. Calls: impostors / genuine callers accepted,"
        "\nin percent. Speed: times real time on one core. Enrol: processor seconds a person."
    )


if __name__ == "__main__":
    main()
