"""Trains the speaker network, then fits its back end."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamid.compute.arrays import Arrays, save_arrays
from streamid.engine.pipeline import Pipeline
from streamid.models.network import SpeakerNetwork
from streamid.scoring.fusion import Ensemble
from streamid.training.back_end import embed_takes, fit_back_ends, unfitted_back_ends
from streamid.training.corpus import sample
from streamid.training.loop import Plan
from streamid.training.run import TrainingRun
from streamid.training.speaker_net import EMBEDDING_SIZE, train_speaker_net

_STEPS = 17_000
_BACK_END_VOICES = 2000


def train(run: TrainingRun) -> bool:
    arrays = train_speaker_net(run.bank, Plan.of(run, "network", _STEPS))
    if arrays is not None:
        save_arrays(run.folder / "network.npz", arrays | back_ends(arrays, run))
    return arrays is not None


def back_ends(arrays: Arrays, run: TrainingRun) -> dict[str, NDArray[Any]]:
    rng = np.random.default_rng(run.seed)
    network = SpeakerNetwork({**arrays, **unfitted_back_ends(EMBEDDING_SIZE)})
    pipeline = Pipeline(run.front_end(), Ensemble([network]))
    voices = sample(run.voices, _BACK_END_VOICES, rng)
    return fit_back_ends(embed_takes(pipeline, network.embed, voices, run.channels, rng, run.track), rng)
