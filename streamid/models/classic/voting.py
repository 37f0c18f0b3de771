"""Classifiers that learn to tell a speaker's linear-prediction frames from a codebook of other people's."""

from abc import abstractmethod

import numpy as np

from streamid.compute.arrays import Bools, Floats, load_arrays
from streamid.compute.cells import Cells
from streamid.config.recognition import RecognitionSettings
from streamid.extras import require_extra
from streamid.frontend.bands import Band
from streamid.frontend.prediction import envelopes
from streamid.models.classic.cells import CellModel
from streamid.models.protocol import fingerprint

CODEBOOK_FILE = "codebook.npz"

_JITTER = np.float32(0.4)  # deviations; without it, a classifier learns single frames by heart


class VotingModel(CellModel):
    def __init__(self, name: str, settings: RecognitionSettings) -> None:
        require_extra("sklearn", "classic", f"the model {name}")
        arrays = load_arrays(settings.file(CODEBOOK_FILE))
        super().__init__(arrays, envelopes)
        self._others = {band: arrays[f"{band}.others"] for band in Band}
        self.score_key = fingerprint(name, arrays.values())

    @abstractmethod
    def learn(self, frames: Floats, own: Bools) -> Floats:
        """One speaker's profile. Half of the frames are their own."""

    def fit(self, cells: Cells, band: Band) -> Floats:
        others, rng = self._others[band], np.random.default_rng(0)
        # Evenly spaced draws give each cell its share of the rows. No speech teaches nothing.
        places = (np.arange(len(others)) + 0.5) * cells.counts.sum() / len(others)
        own = cells.means[cells.counts.cumsum().searchsorted(places)] if len(cells.counts) else others
        frames = np.vstack([own, others])
        frames += _JITTER * rng.standard_normal(frames.shape, np.float32)
        return self.learn(frames, np.arange(len(frames)) < len(others))
