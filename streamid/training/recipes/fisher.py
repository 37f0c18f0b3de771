"""Trains the Fisher-kernel SVM's background."""

from streamid.models.classic.fisher import FisherVectors
from streamid.training.classic import train_machines
from streamid.training.run import TrainingRun


def train(run: TrainingRun) -> bool:
    return train_machines(run, "fisher", FisherVectors, components=32)
