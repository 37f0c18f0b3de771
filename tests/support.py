"""Audio and helpers that tests share. The voices are the demo's synthetic ones."""

import asyncio
import subprocess
import sys
import wave
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import av
import numpy as np
import pytest
import soxr

from streamid.audio import files
from streamid.engine.warmup import DEMO_VOICES

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="needs the real speech in ../shared")
STREAMID = [sys.executable, "-m", "streamid"]


def recording(voice, part):
    """`voice` is ana, bo or stranger; `part` is enroll, turn1, turn2 or turn3."""
    return DEMO_VOICES / voice / f"{part}.opus"


@cache
def speech(voice, part, rate=16_000):
    samples = files.read(recording(voice, part), rate)
    samples.flags.writeable = False
    return samples


def phrase(voice, rate=16_000):
    """Under three seconds with no pause."""
    return speech(voice, "turn2", rate)[: int(2.6 * rate)]


def followed_by_a_stranger(voice):
    return np.concatenate([phrase(voice), phrase(voice), phrase("stranger")[:24_000]])


def upsampled_call(samples):
    return soxr.resample(soxr.resample(samples, 16_000, 8000), 8000, 16_000)


def tones(*hertz, seconds=8, rate=16_000):
    time = np.arange(seconds * rate) / rate
    return (0.1 * sum(np.sin(2 * np.pi * f * time) for f in hertz)).astype(np.float32)


def pcm(samples):
    return np.rint(np.clip(samples, -1, 1) * 32767).astype("<i2").tobytes()


def g711(samples, law="mulaw"):
    """Encoded by FFmpeg."""
    coder = av.AudioCodecContext.create(f"pcm_{law}", "w")
    coder.sample_rate, coder.layout, coder.format = 8000, "mono", "s16"
    frame = av.AudioFrame.from_ndarray(np.frombuffer(pcm(samples), "<i2")[None], "s16", "mono")
    frame.sample_rate = 8000
    return b"".join(map(bytes, coder.encode(frame)))


def write_wav(path, samples, rate=16_000):
    path.parent.mkdir(parents=True, exist_ok=True)
    with wave.open(str(path), "wb") as file:
        file.setparams((1 if samples.ndim == 1 else samples.shape[1], 2, rate, 0, "NONE", ""))
        file.writeframes(pcm(samples))
    return path


def pieces(data, size):
    return [data[start : start + size] for start in range(0, len(data), size)]


async def converse(stream, chunks):
    """Send the chunks to a live or remote stream, finish it, and give its events."""

    async def speak():
        for chunk in chunks:
            await stream.send(chunk)
        if (finishing := stream.finish()) is not None:
            await finishing

    speaking = asyncio.create_task(speak())
    try:
        return [event async for event in stream]
    finally:
        speaking.cancel()
        await asyncio.gather(speaking, return_exceptions=True)


@contextmanager
def process(command, **options):
    """A child process that cannot outlive the test."""
    with subprocess.Popen([str(word) for word in command], **options) as child:
        try:
            yield child
        finally:
            child.kill()
