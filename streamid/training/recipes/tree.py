"""Trains the codebook of other people's frames, the same as for `mlp`."""

from streamid.training.classic import train_codebook
from streamid.training.run import TrainingRun


def train(run: TrainingRun) -> bool:
    return train_codebook(run)
