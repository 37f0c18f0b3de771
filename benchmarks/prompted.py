"""Prompted verification on recorded digits: `python -m benchmarks.prompted DIGITS`.

DIGITS/index.tsv has the columns file, speaker, digit, take, start and end, as the Free Spoken
Digit Dataset's takes would. Each speaker enrols their first takes; replies are joined from the rest.
"""

import argparse
import csv
import dataclasses
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
import soxr

from streamid import AudioFormat, Recognizer
from streamid.audio import files
from streamid.audio.clips import Clip
from streamid.evaluation.metrics import equal_error_rate
from streamid.prompted import Prompter
from streamid.prompted.takes import Take
from streamid.tasks.task import Together
from streamid.training.channels import Channels
from streamid.training.hearing import through_telephone

RATE = 8000


def read_digits(folder: Path) -> dict[str, dict[str, list[np.ndarray]]]:
    """Each speaker's takes of each digit, in order."""
    with (folder / "index.tsv").open(newline="") as lines:
        rows = sorted(csv.DictReader(lines, delimiter="\t"), key=lambda row: int(row["take"]))
    audio = {name: files.read(folder / name, RATE) for name in {row["file"] for row in rows}}
    speakers = defaultdict(lambda: defaultdict(list))
    for row in rows:
        start, end = (round(float(row[edge]) * RATE) for edge in ("start", "end"))
        speakers[row["speaker"]][row["digit"]].append(audio[row["file"]][start:end])
    return speakers


def joined(takes: list[np.ndarray], rng: np.random.Generator) -> np.ndarray:
    """With pauses of up to a quarter of a second."""
    return np.pad(np.concatenate([np.pad(take, (0, rng.integers(RATE // 4))) for take in takes]), RATE // 4)


def other_prompts(said: str, rng: np.random.Generator) -> dict[str, str]:
    """Prompts that this reply does not answer."""

    def changed(count: int) -> str:
        places = rng.permutation(len(said))[:count]
        return "".join(str((int(d) + rng.integers(1, 10) * (i in places)) % 10) for i, d in enumerate(said))

    while (unrelated := "".join(map(str, rng.integers(10, size=len(said))))) == said:
        pass
    gap = rng.integers(len(said))
    return {
        "right voice, another random prompt": unrelated,
        "right voice, two digits differ": changed(2),
        "right voice, one digit differs": changed(1),
        "right voice, a digit left out": said[:gap] + str(rng.integers(10)) + said[gap:],
        "right voice, a digit too many": said[:gap] + said[gap + 1 :],
    }


def measure(recognizer: Recognizer, speakers: dict, options: argparse.Namespace) -> dict[str, list]:
    rng, prompter, verdicts = np.random.default_rng(options.seed), Prompter(recognizer), defaultdict(list)
    for name, takes in speakers.items():
        texts = [
            (turn, "".join(half))
            for turn in range(options.takes)
            for half in rng.permutation(list(takes)).reshape(2, -1)
        ]
        clips = [
            Clip.at_full_scale(joined([takes[d][turn] for d in text], rng), RATE) for turn, text in texts
        ]
        prompter.enroll(name, [Take(clip, text) for clip, (_, text) in zip(clips, texts, strict=True)])
    for name, takes in list(speakers.items()) * options.prompts:
        said = "".join(map(str, rng.integers(10, size=recognizer.config.prompts.digits)))
        reply = joined([takes[d][rng.integers(options.takes, len(takes[d]))] for d in said], rng)
        if options.line:
            reply, _ = through_telephone(soxr.resample(reply, RATE, 2 * RATE), Channels([], []), rng)
        trials = [("genuine", name, said)]
        trials += [("another voice, right digits", other, said) for other in speakers if other != name]
        trials += [(kind, name, digits) for kind, digits in other_prompts(said, rng).items()]
        challenges = [prompter.challenge(claim) for _, claim, _ in trials]
        for challenge, (*_, digits) in zip(challenges, trials, strict=True):
            challenge.prompt = dataclasses.replace(challenge.prompt, digits=digits)
        recognizer.stream(Together(*challenges), AudioFormat(RATE, "f32le")).play([reply])
        for challenge, (kind, *_) in zip(challenges, trials, strict=True):
            verdicts[kind].append(challenge.result)
    return verdicts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("digits", type=Path)
    parser.add_argument("--takes", type=int, default=3, help="of each digit, to enrol")
    parser.add_argument("--prompts", type=int, default=100, help="for each speaker")
    parser.add_argument("--line", action="store_true", help="replies go through a simulated noisy call")
    parser.add_argument("--config", default="default")
    parser.add_argument("--seed", type=int, default=0)
    options, start = parser.parse_args(), time.process_time()
    with tempfile.TemporaryDirectory() as folder, Recognizer(Path(folder, "s.db"), options.config) as own:
        verdicts = measure(own, read_digits(options.digits), options)
    print("| Reply | Trials | Accepted | Inconclusive | Digits refused |\n|---|---|---|---|---|")
    for kind, own in verdicts.items():
        outcomes = [(v.decision == "accept", v.decision == "undecided", v.reason == "digits") for v in own]
        print(f"| {kind} | {len(own)} | {' | '.join(f'{share:.1%}' for share in np.mean(outcomes, 0))} |")
    llrs = (np.array([v.llr or 0 for v in verdicts[k]]) for k in ("genuine", "another voice, right digits"))
    print(f"\nEER of the voice's ratio, whether or not the digits passed: {equal_error_rate(*llrs):.2%}")
    print(f"CPU: {(time.process_time() - start) / sum(map(len, verdicts.values())):.3f} s a trial")


if __name__ == "__main__":
    main()
