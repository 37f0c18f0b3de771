"""Trains the supervector SVM's background."""

from streamid.models.classic.svm import Supervectors
from streamid.training.classic import train_machines
from streamid.training.run import TrainingRun


def train(run: TrainingRun) -> bool:
    return train_machines(run, "svm", Supervectors, components=64)
