"""A stranger's words beside the owner's: `python -m benchmarks.interruptions SPEECH [--model ONNX]`.

SPEECH is as for `benchmarks.commands`, and five people are enrolled at a time. The owner says 2 to 4 s, and a
stranger 1 to 3 s at the same level, with no pause between. With `--rooms` and `--noise`, every other trial is
heard through one simulated room, so that the two voices do not differ by their recordings alone.
"""

import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np

from benchmarks.commands import HOUSEHOLD, RATE, anywhere, in_phrases, sessions, speech_parser
from streamid import Recognizer, load_config
from streamid.audio.clips import Clip
from streamid.integrations.parts import if_theirs_throughout
from streamid.training.channels import at_level
from streamid.training.corpus import read_channels
from streamid.training.hearing import through_room


def cut(audio, seconds, rng):
    size = int(seconds * RATE)
    start = rng.choice(in_phrases(audio, size) or anywhere(audio, size))
    return at_level(audio[start : start + size], -30)


def trials(own, other, rng):
    command, more = (cut(own, rng.choice([2, 3, 4]), rng) for _ in range(2))
    words = cut(other, rng.choice([1, 1.5, 2, 3]), rng)
    return {
        "The owner alone, 2 to 4 s": [command],
        "The owner alone, 10 s": [cut(own, 10, rng)],
        "A stranger straight after": [command, words],
        "A stranger in between": [command, words, more],
    }


def main():
    parser = speech_parser(__doc__)
    parser.add_argument("--households", type=int, default=11)
    parser.add_argument("--trials", type=int, default=4, help="of each owner and kind")
    options, rng = parser.parse_args(), np.random.default_rng(0)
    config = load_config(recognition={"pretrained": options.model})
    people, channels = list(sessions(options.speech)), read_channels(options.rooms, options.noise)
    table, order = defaultdict(list), rng.permutation(len(people))
    for first in range(0, HOUSEHOLD * options.households, HOUSEHOLD):
        household, strangers = np.split(np.roll(order, -first), [HOUSEHOLD])
        with tempfile.TemporaryDirectory() as folder, Recognizer(Path(folder, "store"), config) as recognizer:
            for owner in household:
                recognizer.enroll(str(owner), [Clip.at_full_scale(people[owner][1], RATE)], insist=True)
            for number, owner in enumerate(household.repeat(options.trials)):
                for kind, pieces in trials(people[owner][2], people[rng.choice(strangers)][2], rng).items():
                    samples = np.concatenate(pieces)
                    if options.rooms and number % 2:
                        samples = through_room(samples, channels, rng)[0].astype(np.float32)
                    whole, began = recognizer.identify(samples, sample_rate=RATE), time.process_time()
                    checked = if_theirs_throughout(recognizer, whole, samples, RATE)
                    spent = time.process_time() - began if whole.speaker else np.nan
                    table[kind].append((whole.speaker == str(owner), checked.speaker == str(owner), spent))
    print("| Given the owner's name | Trials | As a whole, % | With parts checked, % | The check's ms |")
    print("|---" * 5 + "|")
    for kind, rows in table.items():
        whole, checked, spent = np.nanmean(rows, axis=0)
        print(f"| {kind} | {len(rows)} | {100 * whole:.0f} | {100 * checked:.1f} | {1000 * spent:.0f} |")


if __name__ == "__main__":
    main()
