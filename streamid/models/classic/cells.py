"""What the models that are trained and scored on frames share: their statistics are a table of cells."""

from abc import abstractmethod
from collections.abc import Callable, Sequence

import numpy as np

from streamid.compute.arrays import Arrays, Floats
from streamid.compute.cells import Cells, Quantiser
from streamid.compute.states import stacked
from streamid.frontend.analysis import Blocks
from streamid.frontend.bands import Band
from streamid.frontend.cepstra import Cepstra
from streamid.models.protocol import Pace, Scorer, SpeakerModel, fingerprint

Spectra = Callable[[Blocks, Band], Floats]
CellScorer = Callable[[Cells], Floats]
"""One look's cells to a score for each speaker."""


def mel_spectra(blocks: Blocks, band: Band) -> Floats:
    return blocks.spectra


def compensated(cells: Cells, band: Band) -> Cells:
    """A line shifts every cepstrum by much the same. In the wide band, the mean says more of the voice."""
    return cells.centred() if band is Band.NARROW else cells


class CellModel(SpeakerModel):
    """The frames are cepstra of `spectra`, without deltas, scaled to unit variance."""

    has_embeddings = False

    def __init__(self, arrays: Arrays, spectra: Spectra) -> None:
        self._spectra = spectra
        self._cepstra = {band: Cepstra(band, arrays[f"{band}.prior_mean"]) for band in Band}
        self._scales = {band: arrays[f"{band}.scales"] for band in Band}
        self._quantisers = {band: Quantiser(arrays[f"{band}.centres"]) for band in Band}
        parts = (arrays[f"{band}.{part}"] for band in Band for part in ("prior_mean", "scales", "centres"))
        self.statistics_key = fingerprint("cells", parts)

    @abstractmethod
    def fit(self, cells: Cells, band: Band) -> Floats:
        """One speaker's profile."""

    @abstractmethod
    def cell_scorer(self, profiles: Floats, band: Band) -> CellScorer: ...

    def statistics_size(self, band: Band) -> int:
        return self._quantisers[band].table_size

    def new_state(self, band: Band, pace: Pace) -> Floats:
        return np.zeros(self._cepstra[band].state_size, np.float32)

    def observe(self, blocks: Blocks, band: Band, states: Sequence[Floats]) -> Floats:
        with stacked(states) as state:
            features = self._cepstra[band](self._spectra(blocks, band), blocks.speech, blocks.owners, state)
        scales = self._scales[band]
        return self._quantisers[band].tables(features[:, : len(scales)] * scales, blocks.speech.sum(1))

    def profiles(self, statistics: Floats, band: Band) -> Floats:
        return np.stack([self.fit(self._cells(table, band), band) for table in statistics])

    def scorer(self, profiles: Floats, band: Band) -> Scorer:
        score = self.cell_scorer(profiles, band)
        return lambda statistics: np.stack([score(self._cells(table, band)) for table in statistics])

    def _cells(self, table: Floats, band: Band) -> Cells:
        return compensated(self._quantisers[band].occupied(table), band)
