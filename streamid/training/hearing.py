"""Training audio through the product's own path, in the conditions that users bring."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from streamid.audio.formats import AudioFormat
from streamid.compute.arrays import Floats
from streamid.engine.pipeline import Pipeline
from streamid.engine.stream import Stream
from streamid.frontend.spectra import NARROW_RATE, WIDE_RATE
from streamid.scoring.statistics import Statistics
from streamid.tasks.task import Listen
from streamid.training.channels import Channels, coloured


def through_microphone(audio: Floats, channels: Channels, rng: Generator) -> tuple[Floats, int]:
    """Another day: another microphone, and some background."""
    return coloured(channels.noisy(audio, rng.uniform(20, 40), rng), 5, rng), WIDE_RATE


def through_room(audio: Floats, channels: Channels, rng: Generator) -> tuple[Floats, int]:
    distant = channels.noisy(channels.reverberant(audio, rng), rng.uniform(10, 30), rng)
    return coloured(distant, 5, rng), WIDE_RATE


def through_telephone(audio: Floats, channels: Channels, rng: Generator) -> tuple[Floats, int]:
    return channels.telephone(channels.noisy(audio, rng.uniform(12, 35), rng), rng), NARROW_RATE


def hear(pipeline: Pipeline, audio: Floats, rate: int, task: Listen | None = None) -> Statistics:
    task = task or Listen()
    Stream(pipeline, task, AudioFormat(rate, "f32le")).play([audio.astype(np.float32)])
    return task.statistics


def within_speaker(groups: Sequence[Floats]) -> Floats:
    """Each speaker's rows less their mean: what channels and words do to one voice."""
    return np.vstack([group - group.mean(0) for group in groups])
