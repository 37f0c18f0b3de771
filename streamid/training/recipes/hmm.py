"""Trains the background phone HMMs, on the phones that the recogniser finds."""

import numpy as np

from streamid.compute.arrays import save_arrays
from streamid.errors import UsageError
from streamid.frontend.bands import Band
from streamid.frontend.cepstra import Cepstra
from streamid.models.classic.hmm import labelled_frames
from streamid.training.background import cepstral_prior_mean
from streamid.training.phrases import fit_phone_states, phrases_of_voices
from streamid.training.run import TrainingRun

_COMPONENTS = 2
_COEFFICIENTS = {Band.WIDE: 24, Band.NARROW: 20}


def train(run: TrainingRun) -> bool:
    heard = list(phrases_of_voices(run))
    for band in Band:
        voices = [phrases for bands, phrases in heard if band in bands and phrases]
        if not voices:
            raise UsageError("no speech to train on")
        takes = ((np.stack(p.spectra), np.stack(p.speech)) for phrases in voices for p in phrases)
        prior_mean = cepstral_prior_mean(takes, band, _COEFFICIENTS[band])
        cepstra, utterances = Cepstra(band, prior_mean), []
        for phrases in voices:
            memory = np.zeros((1, cepstra.state_size), np.float32)
            for phrase in phrases:
                phrase.memory = memory
                utterances.append(labelled_frames(phrase, cepstra))
        states = fit_phone_states(utterances, _COMPONENTS, np.random.default_rng(run.seed))
        save_arrays(run.folder / f"hmm-{band}.npz", {"prior_mean": prior_mean, **states.arrays()})
    return True
