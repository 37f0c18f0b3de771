"""Counts the background's phone n-grams."""

from streamid.compute.arrays import save_arrays
from streamid.models.classic.phones import GRAMS
from streamid.training.phrases import background_frequencies
from streamid.training.run import TrainingRun


def train(run: TrainingRun) -> bool:
    save_arrays(run.folder / "phones.npz", background_frequencies(GRAMS, run))
    return True
