from pathlib import Path

import numpy as np

from streamid.config.places import SHIPPED_MODELS
from streamid.frontend.analysis import Blocks
from streamid.frontend.bands import Band
from streamid.models.network import SpeakerNetwork
from streamid.models.protocol import Pace
from streamid.training.back_end import unfitted_back_ends

RECORDED = Path(__file__).with_name("training_time_pass.npz")
"""A small network and its embedding of `recorded_case`, from PyTorch; see tests/training/test_network.py."""


def recorded_case():
    return np.sin(np.arange(96 * 64) ** 2 % 97).astype(np.float32).reshape(96, 64)


def embed_streaming(arrays):
    """One block at a time, summing the statistics."""
    widened = {k: a.astype(np.float32) if a.dtype == np.float16 else a for k, a in arrays.items()}
    network = SpeakerNetwork(widened | unfitted_back_ends(len(arrays["offset"])))
    state, statistics = network.new_state(Band.WIDE, Pace.ROLLING), 0
    for spectra in recorded_case().reshape(4, 1, 24, 64):
        blocks = Blocks(spectra, np.ones((1, 24), bool), np.zeros(1, np.int64), (), ())
        statistics += network.observe(blocks, Band.WIDE, [state])
    return network.embed(statistics)[0]


def test_streaming_equals_a_recorded_training_time_pass():
    with np.load(RECORDED) as recorded:
        assert recorded["embedding"].std() > 0.2
        np.testing.assert_allclose(embed_streaming(dict(recorded)), recorded["embedding"], atol=0.02)


def test_the_network_fits_its_size_budget():
    assert (SHIPPED_MODELS / "network.npz").stat().st_size < 5_000_000
