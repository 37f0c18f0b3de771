"""Identification by bandwidth: `python -m benchmarks.bandwidths ENROL CALLS`.

ENROL is a `<name>/<audio>` tree of wide-band speech, and CALLS holds `<name>_<number>.wav`.
Every second person is enrolled. Each bandwidth is tried on the calls, on the enrolments and on both.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import soxr
from scipy import signal

from streamid import AudioFormat, Recognizer, load_config
from streamid.audio import files
from streamid.audio.clips import Clip
from streamid.tasks.identify import IdentifyWhole

RATE = 16_000


def resampled(rate):
    return lambda audio: (soxr.resample(audio, RATE, rate), rate)


def low_passed(taps):
    return lambda audio: (signal.fftconvolve(audio, taps, "same").astype(np.float32), RATE)


BANDWIDTHS = {
    "8,000 Hz": resampled(8000),
    "11,025 Hz": resampled(11_025),
    "12,000 Hz": resampled(12_000),
    "16,000 Hz, rolled off from 4 kHz": low_passed(signal.firwin(9, 5000, fs=RATE)),
    "16,000 Hz, cut at 6.5 kHz": low_passed(signal.firwin(255, 6500, fs=RATE)),
    "16,000 Hz, cut at 7 kHz": low_passed(signal.firwin(255, 7000, fs=RATE)),
    "16,000 Hz": resampled(RATE),
}


def enrolled(store, config, voices, change):
    recognizer = Recognizer(store, config)
    for name, audio in voices.items():
        samples, rate = change(audio)
        if rate != 8000:
            samples, rate = soxr.resample(samples, rate, RATE), RATE
        recognizer.enroll(name, [Clip.at_full_scale(samples, rate)])
    return recognizer


def named_rightly(recognizer, calls, change):
    right = 0
    for name, audio in calls:
        samples, rate = change(audio)
        (identity,) = recognizer.stream(IdentifyWhole(), AudioFormat(rate, "f32le")).play([samples])
        right += identity.speaker == name
    return f"{right / len(calls):.1%}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("enrol", type=Path)
    parser.add_argument("calls", type=Path)
    parser.add_argument("--seconds", type=int, default=12, help="of each call")
    parser.add_argument("--model", help="an ONNX speaker model")
    options = parser.parse_args()
    config = load_config(recognition={"pretrained": options.model} if options.model else {})
    people = sorted(files.find_by_speaker(options.enrol).items())[::2]
    voices = {name: files.read(paths[0], RATE) for name, paths in people}
    calls = [(path.stem.rpartition("_")[0], path) for path in files.find(options.calls)]
    calls = [
        (name, files.read(path, RATE)[: options.seconds * RATE]) for name, path in calls if name in voices
    ]
    whole = resampled(RATE)
    print(f"Named rightly, of {len(calls)} calls\n\n| Audio | Call | Enrolment | Both |\n|---|---|---|---|")
    with (
        tempfile.TemporaryDirectory() as folder,
        enrolled(Path(folder, "s.db"), config, voices, whole) as wide,
    ):
        for number, (title, change) in enumerate(BANDWIDTHS.items()):
            with enrolled(Path(folder, f"{number}.db"), config, voices, change) as own:
                sides = (wide, change), (own, whole), (own, change)
                shares = [named_rightly(recognizer, calls, line) for recognizer, line in sides]
            print(f"| {title} | {' | '.join(shares)} |", flush=True)


if __name__ == "__main__":
    main()
