"""What the recipes of the classic models share."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from streamid.compute.arrays import Floats, save_arrays
from streamid.compute.cell_mixtures import fit_cells
from streamid.compute.cells import Cells, Quantiser, fit_centres
from streamid.compute.mixture import fit_mixture
from streamid.frontend.analysis import Blocks
from streamid.frontend.bands import Band
from streamid.frontend.cepstra import Cepstra
from streamid.frontend.prediction import envelopes
from streamid.models.classic.cells import Spectra, compensated, mel_spectra
from streamid.models.classic.discriminant import Expansion
from streamid.models.classic.reynolds import POOL_COMPONENTS, packed
from streamid.models.classic.voting import CODEBOOK_FILE
from streamid.training.background import background_speech, cepstral_prior_mean
from streamid.training.run import TrainingRun

Parts = dict[str, NDArray[Any]]

_COEFFICIENTS = {Band.WIDE: 24, Band.NARROW: 18}
_CELLS = 1024
_MOST_FRAMES = 100_000
_POOL_SIZE = 80
_CODEBOOK_SIZE = 2048


def train_bands(run: TrainingRun, file: str, fit: Callable[[list[Blocks], Band, Generator], Parts]) -> bool:
    arrays: Parts = {}
    for band, speech in run.track(background_speech(run).items(), f"Fitting {file}", len(Band)):
        parts = fit(speech, band, np.random.default_rng(run.seed))
        arrays |= {f"{band}.{part}": array for part, array in parts.items()}
    save_arrays(run.folder / file, arrays)
    return True


def train_pool(run: TrainingRun, name: str, spectra: Spectra) -> bool:
    """The speakers that cohorts are chosen from."""

    def fit(speech: list[Blocks], band: Band, rng: Generator) -> Parts:
        parts, speakers = _quantised(speech, spectra, band, rng)
        pool = [packed(fit_cells(cells, POOL_COMPONENTS)) for cells in speakers[:_POOL_SIZE]]
        return parts | {"pool": np.array(pool, np.float16)}

    return train_bands(run, f"{name}.npz", fit)


def train_codebook(run: TrainingRun) -> bool:
    """Centres of the background speakers' own cells, drawn by how many frames they hold."""

    def fit(speech: list[Blocks], band: Band, rng: Generator) -> Parts:
        parts, speakers = _quantised(speech, envelopes, band, rng)
        everyone = Cells(*map(np.concatenate, zip(*speakers, strict=True)))
        drawn = np.argsort(rng.exponential(1 / everyone.counts))[:_CODEBOOK_SIZE]
        return parts | {"others": everyone.means[drawn].astype(np.float16)}

    return train_bands(run, CODEBOOK_FILE, fit)


def train_machines(run: TrainingRun, name: str, expansion: type[Expansion], components: int) -> bool:
    """A background mixture, and the vectors that each speaker's SVM is trained against."""

    def fit(speech: list[Blocks], band: Band, rng: Generator) -> Parts:
        prior_mean, frames = _cepstra(speech, mel_spectra, band)
        mixture = fit_mixture(_some(frames), components, rng)
        values = prior_mean, mixture.weights, mixture.means, mixture.variances
        parts = dict(zip(Expansion.PARTS, values, strict=True))
        expand = expansion(band, {f"{band}.{part}": array for part, array in parts.items()})
        sums = [
            expand.statistics(b, [np.zeros(expand.cepstra.state_size, np.float32)]).sum(0) for b in speech
        ]
        vectors = expand.vectors(np.stack(sums))
        return parts | {"others": np.rint(127 * vectors / np.abs(vectors).max(1)[:, None]).astype(np.int8)}

    return train_bands(run, f"{name}.npz", fit)


def _cepstra(speech: list[Blocks], spectra: Spectra, band: Band) -> tuple[Floats, list[Floats]]:
    """The prior mean, and each speaker's frames."""
    pairs = [(spectra(blocks, band), blocks) for blocks in speech]
    prior_mean = cepstral_prior_mean(((own, b.speech) for own, b in pairs), band, _COEFFICIENTS[band])
    cepstra = Cepstra(band, prior_mean)
    return prior_mean, [
        cepstra(own, b.speech, b.owners, np.zeros((1, cepstra.state_size), np.float32)) for own, b in pairs
    ]


def _quantised(
    speech: list[Blocks], spectra: Spectra, band: Band, rng: Generator
) -> tuple[Parts, list[Cells]]:
    """What a `CellModel` needs, and each speaker's cells."""
    prior_mean, with_deltas = _cepstra(speech, spectra, band)
    frames = [own[:, : len(prior_mean)] for own in with_deltas]
    scales = np.reciprocal((some := _some(frames)).std(0), dtype=np.float32)
    centres = fit_centres(some * scales, _CELLS, rng).astype(np.float16)
    quantiser = Quantiser(centres.astype(np.float32))
    speakers = [compensated(quantiser.cells(own * scales), band) for own in frames]
    return {"prior_mean": prior_mean, "scales": scales, "centres": centres}, speakers


def _some(frames: list[Floats]) -> Floats:
    return np.concatenate(frames)[:: 1 + sum(map(len, frames)) // _MOST_FRAMES]
