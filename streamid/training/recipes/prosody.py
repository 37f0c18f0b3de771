"""Counts how everyone's pitch, loudness and timing are distributed."""

import numpy as np
from numpy.random import Generator

from streamid.frontend.analysis import Blocks
from streamid.frontend.bands import Band
from streamid.frontend.prosody import SIZE, Contours
from streamid.models.classic.prosody import distributions, histograms
from streamid.training.classic import Parts, train_bands
from streamid.training.run import TrainingRun


def train(run: TrainingRun) -> bool:
    return train_bands(run, "prosody.npz", _fit)


def _fit(speech: list[Blocks], band: Band, rng: Generator) -> Parts:
    counts = np.stack([histograms(blocks, [Contours()]).sum(0) for blocks in speech])
    # Smoothed towards the plain counts, so that a rare value stays rare.
    return {"background": distributions(counts, counts.sum(0) + np.ones(SIZE, np.float32)).mean(0)}
