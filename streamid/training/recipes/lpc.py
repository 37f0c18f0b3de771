"""Trains the speakers that cohorts are chosen from, on linear-prediction cepstra."""

from streamid.frontend.prediction import envelopes
from streamid.training.classic import train_pool
from streamid.training.run import TrainingRun


def train(run: TrainingRun) -> bool:
    return train_pool(run, "lpc", envelopes)
