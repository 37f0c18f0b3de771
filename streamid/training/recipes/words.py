"""Counts the background's word n-grams."""

from streamid.compute.arrays import save_arrays
from streamid.models.classic.words import GRAMS
from streamid.training.phrases import background_frequencies
from streamid.training.run import TrainingRun


def train(run: TrainingRun) -> bool:
    save_arrays(run.folder / "words.npz", background_frequencies(GRAMS, run))
    return True
