"""Runs the segmenter on a meeting's blocks, and takes the models' embeddings of them."""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from streamid.compute.arrays import Bools, Floats, load_arrays
from streamid.config.recognition import RecognitionSettings
from streamid.frontend.analysis import Blocks
from streamid.frontend.bands import Band
from streamid.frontend.framing import BLOCK_FRAMES
from streamid.meeting.diarization import priors
from streamid.models import network
from streamid.models.protocol import Pace, SpeakerModel
from streamid.models.segmenter import CUES, STEPS_A_BLOCK, EmbeddedSegmenter, Segmenter
from streamid.scoring.fusion import Ensemble
from streamid.tasks.task import Block

_load_network = cache(network.load)


@cache
def load_segmenter(settings: RecognitionSettings) -> Segmenter:
    embedded = EmbeddedSegmenter(load_arrays(settings.file("segmenter.npz")))
    if settings.segmenter is None:
        return embedded
    from streamid.models.pretrained.hub import NAMED_SEGMENTERS, locate
    from streamid.models.pretrained.segmenter import PyannoteSegmenter

    path = locate(settings.segmenter, NAMED_SEGMENTERS, "--segmenter")
    return PyannoteSegmenter(path, settings.pretrained_threads, embedded)


class Observation(NamedTuple):
    """Of one block."""

    cues: Floats
    speech: Bools
    embeddings: Sequence[Floats | None]
    """For each model."""


class Observer:
    """The embedded network follows the voices, whichever models name them. Others with traits join in."""

    def __init__(self, ensemble: Ensemble, settings: RecognitionSettings) -> None:
        self._ensemble, self._segmenter = ensemble, load_segmenter(settings)
        self._segmenter_state = self._segmenter.new_state()
        self._network_states: dict[Band, Any] = {}
        running = ensemble.models[settings.models.index("network")] if "network" in settings.models else None
        first = running or ensemble.witness or _load_network(settings)
        self.models = [first, *(model for model in ensemble.models if model.traits and model is not first)]
        self.traits = [model.traits for model in self.models if model.traits]
        self.priors = priors.PRIORS
        if len(self.traits) > 1:
            sharpness = priors.SHARPNESS_BESIDE_PRETRAINED * self.traits[0].sharpness
            self.traits[0] = self.traits[0]._replace(sharpness=sharpness)
            self.priors = self.priors._replace(**priors.WITH_PRETRAINED_MODEL)
        blanks = [np.ones((1, model.statistics_size(Band.WIDE)), np.float32) for model in self.models]
        self.sizes = [m.embeddings(b, Band.WIDE).shape[1] for m, b in zip(self.models, blanks, strict=True)]

    def silence(self) -> Observation:
        cues, speech = np.zeros((STEPS_A_BLOCK, CUES), np.float32), np.zeros(BLOCK_FRAMES, np.bool_)
        return Observation(cues, speech, [None] * len(self.models))

    def __call__(self, heard: Sequence[Block]) -> list[Observation]:
        spectra, speech = np.stack([b.spectra for b in heard]), np.stack([b.speech for b in heard])
        samples, rates = [b.samples for b in heard], [b.rate for b in heard]
        blocks = Blocks(spectra, speech, np.zeros(len(heard), np.int64), samples, rates)
        embeddings: list[list[Floats | None]] = [[None] * len(self.models) for _ in heard]
        for band in Band:
            if rows := [i for i, b in enumerate(heard) if b.statistics.seconds and b.statistics.band is band]:
                for part, model in enumerate(self.models):
                    statistics = self._statistics(model, band, heard, blocks, rows)
                    own = model.embeddings(statistics, band)
                    for given in np.flatnonzero(statistics.any(1)).tolist():
                        embeddings[rows[given]][part] = own[given]
        cues = self._segmenter(blocks, self._segmenter_state)
        return [Observation(*own) for own in zip(cues, blocks.speech, embeddings, strict=True)]

    def _statistics(
        self, model: SpeakerModel, band: Band, heard: Sequence[Block], blocks: Blocks, rows: list[int]
    ) -> Floats:
        if model not in self._ensemble.listeners:
            state = self._network_states.setdefault(band, model.new_state(band, Pace.TURNS))
            return model.observe(blocks.select(rows)[0], band, [state])
        span = self._ensemble.spans[band][self._ensemble.listeners.index(model)]
        return np.stack([heard[row].statistics.vectors[band][span] for row in rows])
