"""Speech and enrolled people for timing, made from the demo voices."""

import numpy as np
import soxr

from streamid.audio import files
from streamid.audio.clips import Clip
from streamid.engine.warmup import DEMO_VOICES

RATE = 16_000


def stream_audio(count, seconds):
    """16-bit streams of nearly unbroken talk, each from its own place in the demo's turns."""
    talk = np.concatenate([files.read(path, RATE) for path in sorted(DEMO_VOICES.glob("*/turn*.opus"))])
    samples = (talk * 32767).astype("<i2")
    starts = np.random.default_rng(0).integers(len(samples), size=count)
    return [np.resize(np.roll(samples, -start), seconds * RATE).tobytes() for start in starts]


def enroll_synthetic(recognizer, count):
    """The demo voices, each at many speeds."""
    voices = [files.read(path, RATE)[: 9 * RATE] for path in sorted(DEMO_VOICES.glob("*/enroll.opus"))]
    for number in range(count):
        speed = 1 + 0.3 * ((number // len(voices) * 0.618 + 0.5) % 1 - 0.5)
        samples = soxr.resample(voices[number % len(voices)], RATE * speed, RATE)
        recognizer.enroll(f"person {number}", [Clip.at_full_scale(samples, RATE)], insist=True)


def recorded_audio(folder, count, seconds):
    paths = files.find(folder)
    chosen = [paths[number * len(paths) // count] for number in range(count)]
    return [
        (np.resize(files.read(path, RATE), seconds * RATE) * 32767).astype("<i2").tobytes() for path in chosen
    ]
