"""Gathers the cohort of impostors that Z-norm, T-norm and H-norm compare scores with."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.cluster.vq import kmeans

from streamid.compute.arrays import Arrays, Floats
from streamid.engine.pipeline import Pipeline
from streamid.errors import UsageError
from streamid.frontend.bands import Band
from streamid.frontend.spectra import WIDE_RATE
from streamid.progress import Tracker
from streamid.scoring.fusion import Ensemble
from streamid.scoring.normalization import Normalized, channel_shapes, channel_types
from streamid.training.channels import Channels
from streamid.training.corpus import TrainingSpeaker, sample
from streamid.training.hearing import hear, through_microphone, through_room, through_telephone

_MOST_VOICES = 150
_LONGEST_TAKE = 8 * WIDE_RATE
_CHANNEL_TYPES = 3
_FEWEST_TAKES = 15  # for a mean and a deviation


def with_impostors(
    pipeline: Pipeline, voices: Sequence[TrainingSpeaker], channels: Channels, rng: Generator, track: Tracker
) -> tuple[Pipeline, list[Arrays]]:
    """The pipeline with a fresh cohort for each of its models, and those cohorts."""
    takes: dict[Band, list[Floats]] = {band: [] for band in Band}
    members = sample(list(voices), _MOST_VOICES, rng)
    for voice in track(members, "Hearing the cohort", len(members)):
        audio = voice.read()[:_LONGEST_TAKE]
        for through in (through_microphone, through_room, through_telephone):
            heard = hear(pipeline, *through(audio, channels, rng))
            for band in (band for band, seconds in heard.band_seconds.items() if seconds >= 1):
                takes[band].append(heard.vectors[band])
    if len(takes[Band.NARROW]) < 2 * _FEWEST_TAKES:
        raise UsageError("normalization needs at least 20 speakers: half for its cohort and half for trials")
    if len(takes[Band.WIDE]) < _FEWEST_TAKES:
        raise UsageError("normalization needs wide-band speech of at least 8 speakers for its cohort")
    models, cohorts = [], list[Arrays]()
    for number, model in enumerate(pipeline.ensemble.models):
        assert isinstance(model, Normalized)
        cohort: dict[str, NDArray[Any]] = {}
        for band in Band:
            statistics = np.stack([take[pipeline.ensemble.spans[band][number]] for take in takes[band]])
            cohort[f"{band}.evidence"] = statistics
            cohort[f"{band}.channels"] = _channel_centres(channel_shapes(statistics, band), rng)
        models.append(Normalized(model.model, model.kind, cohort))
        cohorts.append(cohort)
    return Pipeline(pipeline.front_end, Ensemble(models)), cohorts


def _channel_centres(shapes: Floats, rng: Generator) -> Floats:
    """As many types as have enough takes each."""
    for count in range(_CHANNEL_TYPES, 1, -1):
        centres: Floats = kmeans(shapes, count, seed=rng)[0]
        if np.bincount(channel_types(shapes, centres), minlength=len(centres)).min() >= _FEWEST_TAKES:
            return centres
    return np.array([shapes.mean(0)], np.float32)
