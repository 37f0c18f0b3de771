"""Fits the cohort of a pretrained model, which `calibrate` must have before it can score anything."""

import dataclasses
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.random import Generator

from streamid.compute.arrays import unit_rows
from streamid.engine.pipeline import Pipeline
from streamid.errors import UsageError
from streamid.frontend.bands import Band
from streamid.models.pretrained.cohort import Cohort
from streamid.models.pretrained.model import PretrainedModel
from streamid.progress import Tracker
from streamid.scoring.fusion import Ensemble
from streamid.training.back_end import embed_takes, fit_back_ends
from streamid.training.channels import Channels
from streamid.training.corpus import TrainingSpeaker

_MOST_VOICES = 1200
_FLATTENING = 0.2
_FEWEST_VOICES = 10


def needs_cohort(pipeline: Pipeline) -> bool:
    """A shipped cohort is kept; one from an earlier run is fitted again."""
    return any(isinstance(m, PretrainedModel) and not m.cohort.shipped for m in pipeline.ensemble.models)


def split_for_cohort(
    voices: list[TrainingSpeaker], rng: Generator
) -> tuple[list[TrainingSpeaker], list[TrainingSpeaker]]:
    """Half for the cohort and half for trials: nobody may be scored against a cohort that they are in."""
    shuffled = [voices[i] for i in rng.permutation(len(voices))]
    return shuffled[: len(voices) // 2], shuffled[len(voices) // 2 :]


def with_cohort(
    pipeline: Pipeline, voices: Sequence[TrainingSpeaker], channels: Channels, rng: Generator, track: Tracker
) -> tuple[Pipeline, Cohort]:
    (model,) = pipeline.ensemble.models
    assert isinstance(model, PretrainedModel)
    members = _varied(list(voices), rng)
    groups = embed_takes(
        Pipeline(pipeline.front_end, Ensemble([model])), unit_rows, members, channels, rng, track
    )
    if len(groups[Band.NARROW]) < _FEWEST_VOICES:
        raise UsageError(
            f"this model needs at least {2 * _FEWEST_VOICES} speakers with 10 s of speech each: "
            "half for its cohort and half for trials"
        )
    cohort = dataclasses.replace(model.cohort, back_ends=fit_back_ends(groups, rng, flattening=_FLATTENING))
    return Pipeline(pipeline.front_end, Ensemble([PretrainedModel(model.embedder, cohort)])), cohort


def _varied(voices: list[TrainingSpeaker], rng: Generator) -> list[TrainingSpeaker]:
    """A source counts as the square root of its size, so that none drowns the rest."""
    if len(voices) <= _MOST_VOICES:
        return voices
    sizes = Counter(voice.source for voice in voices)
    weights = np.array([sizes[voice.source] for voice in voices]) ** -0.5
    return [voices[i] for i in sorted(rng.choice(len(voices), _MOST_VOICES, False, weights / weights.sum()))]
