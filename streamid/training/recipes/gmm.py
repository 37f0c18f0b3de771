"""Trains the GMM-UBM's background models, channel directions and impostor spread."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from streamid.compute.arrays import Floats, save_arrays, unit_rows
from streamid.compute.mixture import fit_mixture
from streamid.frontend.analysis import Blocks, FrontEnd
from streamid.frontend.bands import Band
from streamid.frontend.cepstra import Cepstra
from streamid.frontend.spectra import WIDE_RATE
from streamid.models.gmm import Background
from streamid.training.background import analyse, cepstral_prior_mean
from streamid.training.corpus import sample
from streamid.training.hearing import through_room, through_telephone, within_speaker
from streamid.training.run import TrainingRun

COMPONENTS = 256
_COEFFICIENTS = {Band.WIDE: 24, Band.NARROW: 20}
_CHANNEL_DIRECTIONS = 12
_VOICE_DIRECTIONS = 19
_MOST_VOICES = 2000
_SECONDS_A_VOICE = 12
_MOST_FRAMES = 1_500_000


def train(run: TrainingRun) -> bool:
    rng, channels, front_end = np.random.default_rng(run.seed), run.channels, run.front_end()
    takes: dict[Band, list[list[Blocks]]] = {band: [] for band in Band}
    voices = sample(run.voices, _MOST_VOICES, rng)
    for voice in run.track(voices, "Reading speech", len(voices)):
        audio = voice.read()[: _SECONDS_A_VOICE * WIDE_RATE]
        dry = _analyse(front_end, audio, WIDE_RATE)
        if dry.speech.any():
            lines = [_analyse(front_end, *through_telephone(audio, channels, rng)) for _ in range(2)]
            takes[Band.WIDE].append([dry, _analyse(front_end, *through_room(audio, channels, rng))])
            takes[Band.NARROW].append([dry, *lines])
    for band in run.track(Band, "Fitting mixtures", len(Band)):
        save_arrays(run.folder / f"gmm-{band}.npz", _train_band(band, takes[band], rng))
    return True


def _analyse(front_end: FrontEnd, audio: Floats, rate: int) -> Blocks:
    """Without the waveforms, which would fill the memory."""
    return replace(analyse(front_end, audio, rate), samples=(), rates=())


def _train_band(band: Band, takes: list[list[Blocks]], rng: Generator) -> dict[str, NDArray[Any]]:
    every = [blocks for group in takes for blocks in group if blocks.speech.any()]
    prior_mean = cepstral_prior_mean(((b.spectra, b.speech) for b in every), band, _COEFFICIENTS[band])
    cepstra = Cepstra(band, prior_mean)
    step = 1 + sum(int(blocks.speech.sum()) for blocks in every) // _MOST_FRAMES
    frames = [
        cepstra(b.spectra, b.speech, b.owners, np.zeros((1, cepstra.state_size), np.float32))[::step].copy()
        for b in every
    ]
    mixture = fit_mixture(np.concatenate(frames), COMPONENTS, rng)
    arrays = {
        "prior_mean": prior_mean,
        "weights": mixture.weights,
        "means": mixture.means,
        "variances": mixture.variances,
    }

    background = Background(band, arrays)

    def statistics(blocks: Blocks) -> Floats:
        total: Floats = background.statistics(blocks, [np.zeros(cepstra.state_size, np.float32)]).sum(0)
        return total

    return arrays | _fit_directions(
        [background.adapted(np.stack(list(map(statistics, g)))) for g in takes], rng
    )


def _fit_directions(groups: Sequence[Floats], rng: Generator) -> dict[str, NDArray[Any]]:
    vectors = np.vstack(groups)
    centre = vectors.mean(0)
    channels = _main_directions(within_speaker(groups), _CHANNEL_DIRECTIONS, rng)
    vectors -= centre
    vectors = unit_rows(vectors - vectors @ channels.T @ channels)
    voices = _main_directions(vectors, _VOICE_DIRECTIONS, rng)
    along = np.square(vectors @ voices.T)
    # The spread that those directions leave, seen in cosines between different people.
    rest = vectors - vectors @ voices.T @ voices
    others = np.roll(rest, len(rest) // 2, axis=0)
    remainder = np.square(np.einsum("ij,ij->i", rest, others)).mean() + 1e-6
    return {
        "centre": centre,
        "channels": channels.astype(np.float16),
        "voices": voices.astype(np.float16),
        "spreads": np.append(along.mean(0), remainder).astype(np.float32),
    }


def _main_directions(rows: Floats, count: int, rng: Generator) -> Floats:
    """The leading right singular vectors, by subspace iteration."""
    basis = rng.standard_normal((rows.shape[1], min(3 * count, len(rows))), np.float32)
    for _ in range(4):
        basis = np.linalg.qr(rows.T @ (rows @ basis)).Q
    directions: Floats = (
        np.linalg.svd(rows @ basis, full_matrices=False).Vh[: min(count, len(rows) // 4)] @ basis.T
    )
    return directions
