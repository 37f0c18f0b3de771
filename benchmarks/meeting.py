"""The processor time and memory that labelling takes: `python -m benchmarks.meeting`. Not on Windows.

The audio loops over the recordings given, or over a conversation of the demo's synthetic voices.
"""

import argparse
import resource
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from benchmarks.voices import enroll_synthetic
from streamid import AudioFormat, Label, Recognizer, load_config
from streamid.audio import files
from streamid.engine.warmup import DEMO_VOICES
from streamid.meeting import warm_up_meetings
from streamid.meeting.diarization import repeats

_RATE = 16_000
_REPORT_MINUTES = 15


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recordings", nargs="*", type=Path)
    parser.add_argument("--minutes", type=int, default=60)
    parser.add_argument("--people", type=int, default=20, help="how many are enrolled")
    parser.add_argument(
        "--chunk",
        type=float,
        default=0.04,
        help="seconds: 0.04 as from the page's microphone, 10 as from a file",
    )
    parser.add_argument("--config", default="default")
    parser.add_argument("--model")
    options = parser.parse_args()
    repeats._COPY = 2  # the loop must cost what new speech does

    paths = options.recordings or sorted(DEMO_VOICES.glob("*/turn*.opus"), key=lambda path: path.name)
    samples = np.concatenate([files.read(path, _RATE) for path in paths])
    size = round(options.chunk * _RATE)
    chunks = cycle(np.resize(samples, (-(-len(samples) // size), size)))
    config = load_config(options.config, recognition={"pretrained": options.model} if options.model else {})
    with tempfile.TemporaryDirectory() as folder, Recognizer(Path(folder, "store.db"), config) as recognizer:
        enroll_synthetic(recognizer, options.people)
        recognizer.warm_up()
        warm_up_meetings()
        stream = recognizer.stream(task := Label(), AudioFormat(_RATE, "f32le"))
        started = time.process_time()
        for minute in range(1, options.minutes + 1):
            for chunk in islice(chunks, 60 * _RATE // size):
                stream.feed(chunk)
            if minute % _REPORT_MINUTES == 0 or minute == options.minutes:
                spent = time.process_time() - started
                print(f"{minute:4} minutes: {spent:6.1f} s of one core, {peak_megabytes():.0f} MB at most")
        stream.finish()
        print(f"{len(task.talk_time().result().seconds)} labels")


if __name__ == "__main__":
    main()
