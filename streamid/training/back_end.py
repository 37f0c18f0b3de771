"""Fits a `CosineBackEnd` for each band."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from streamid.compute.arrays import Doubles, Floats, unit_rows
from streamid.engine.pipeline import Pipeline
from streamid.frontend.bands import Band
from streamid.frontend.spectra import WIDE_RATE
from streamid.progress import Tracker
from streamid.training.channels import Channels
from streamid.training.corpus import TrainingSpeaker
from streamid.training.hearing import (
    hear,
    through_microphone,
    through_room,
    through_telephone,
    within_speaker,
)

_COHORT = 1500
_SECONDS_A_TAKE = 3
_SHRINKAGE = 0.5


def unfitted_back_ends(size: int) -> dict[str, NDArray[Any]]:
    """Enough for a model to load, so that it can embed its own cohort."""
    identity = np.eye(size, dtype=np.float32)
    parts = {"centre": np.zeros(size, np.float32), "whitening": identity, "cohort": identity}
    return {f"{band}.{part}": array for band in Band for part, array in parts.items()}


def embed_takes(
    pipeline: Pipeline, embed: Callable[[Floats], Floats], voices: list[TrainingSpeaker], channels: Channels,
    rng: Generator, track: Tracker,
) -> dict[Band, list[Floats]]:  # fmt: skip
    """For each band and voice, embeddings of different stretches through different channels."""
    groups: dict[Band, list[Floats]] = {band: [] for band in Band}
    for voice in track(voices, "Embedding the cohort", len(voices)):
        audio = voice.read()
        length = min(len(audio), _SECONDS_A_TAKE * WIDE_RATE)
        takes = []
        for through in (through_microphone, through_room, through_telephone):
            start = rng.integers(len(audio) - length + 1)
            takes.append(hear(pipeline, *through(audio[start : start + length], channels, rng)))
        for band in Band:
            heard = [take.vectors[band] for take in takes if take.band_seconds.get(band, 0) >= 1]
            if len(heard) > 1:
                groups[band].append(unit_rows(embed(np.stack(heard))))
    return groups


def fit_back_ends(
    groups: dict[Band, list[Floats]], rng: Generator, *, flattening: float = 0.0
) -> dict[str, NDArray[Any]]:
    """`flattening`, from 0 to 0.5, also tones down the directions in which voices differ most."""
    arrays: dict[str, NDArray[Any]] = {}
    for band in Band:
        own = groups[band] or groups[Band.NARROW]  # a corpus of calls has no wide band
        centre = np.vstack(own).mean(0)
        whitening = _evening_out(within_speaker(own), 0.5)
        if flattening:
            whitening = _evening_out(np.vstack(own) @ whitening.T, flattening) @ whitening
        members = np.stack([own[i][rng.integers(len(own[i]))] for i in rng.permutation(len(own))[:_COHORT]])
        arrays[f"{band}.centre"] = centre
        arrays[f"{band}.whitening"] = whitening.astype(np.float16)
        arrays[f"{band}.cohort"] = unit_rows((members - centre) @ whitening.T).astype(np.float16)
    return arrays


def _evening_out(rows: Floats | Doubles, power: float) -> Doubles:
    """Divides each main direction of these rows by a power of its variance, as far as that can be trusted."""
    covariance = np.cov(rows.T)
    spreads, directions = np.linalg.eigh(covariance / np.diag(covariance).mean())
    # Turned back to the original axes, so that the bands' profiles share them.
    transform: Doubles = directions / ((1 - _SHRINKAGE) * spreads + _SHRINKAGE) ** power @ directions.T
    return transform
