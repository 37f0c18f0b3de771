"""Trains the speakers that cohorts are chosen from."""

from streamid.models.classic.cells import mel_spectra
from streamid.training.classic import train_pool
from streamid.training.run import TrainingRun


def train(run: TrainingRun) -> bool:
    return train_pool(run, "reynolds", mel_spectra)
