"""Knows a model by what it makes of a fixed signal, and finds the cohort that was fitted for it.

Two exports of the same weights differ in their bytes and in the last digits of their output.
"""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from streamid.compute.arrays import Arrays, Floats, load_arrays
from streamid.config.places import SHIPPED_MODELS
from streamid.config.recognition import RecognitionSettings
from streamid.frontend.bands import Band
from streamid.frontend.spectra import WIDE_RATE
from streamid.models.pretrained.embedder import Embedder
from streamid.models.protocol import fingerprint

_SAME_ABOVE = 0.999
_PROBE_SECONDS = 3
_MARK = 0.01  # not zero, which unused outputs may round to from either side


@dataclass(frozen=True, repr=False)
class Cohort:
    key: str
    """The model's name in stores and in file names."""
    probe: Floats
    """[bands, embedding size]"""
    back_ends: Arrays | None = None
    shipped: bool = False

    def save(self, folder: Path) -> None:
        """For its owner's eyes only: it holds embeddings of people's voices."""
        descriptor, partial = tempfile.mkstemp(".partial", dir=folder)
        with open(descriptor, "wb") as file:
            np.savez(file, allow_pickle=False, probe=self.probe, **(self.back_ends or {}))
        Path(partial).replace(folder / f"cohort-{self.key}.npz")


def find_cohort(embedder: Embedder, settings: RecognitionSettings) -> Cohort:
    """It has no back ends until `streamid calibrate` has fitted them."""
    signal = _probe_signal()[None]
    probe = embedder([(embedder.filterbank.power(signal, WIDE_RATE, band)[0], band) for band in Band])
    for folder in (settings.own_folder, SHIPPED_MODELS):
        for path in sorted(folder.glob("cohort-pretrained-*.npz")):
            arrays = load_arrays(path)
            known = arrays.pop("probe", np.empty(0))
            if known.shape == probe.shape and (known * probe).sum(1).min() > _SAME_ABOVE:
                return Cohort(path.stem.removeprefix("cohort-"), probe, arrays, folder == SHIPPED_MODELS)
    return Cohort(fingerprint("pretrained", [probe > _MARK]), probe)


def _probe_signal() -> Floats:
    """Syllables of a gliding pitch under two moving resonances."""
    time = np.arange(_PROBE_SECONDS * WIDE_RATE) / WIDE_RATE
    pitch = 140 + 35 * np.sin(2 * np.pi * 0.7 * time)
    phase = 2 * np.pi * np.cumsum(pitch) / WIDE_RATE
    first, second = 550 + 250 * np.sin(2 * np.pi * 2.3 * time), 1700 + 600 * np.cos(2 * np.pi * 1.7 * time)
    signal = np.zeros_like(time)
    for harmonic in range(1, 45):
        gain = 0.02 + sum(1 / (1 + ((harmonic * pitch - centre) / 120) ** 2) for centre in (first, second))
        signal += gain * np.sin(harmonic * phase)
    return (0.05 * signal * (1.1 + np.sin(2 * np.pi * 4 * time))).astype(np.float32)
