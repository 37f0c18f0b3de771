from bisect import bisect
from dataclasses import replace

import numpy as np
import pytest

from streamid import load_config
from streamid.engine.loading import load_front_end
from streamid.frontend.framing import BLOCK_FRAMES
from streamid.frontend.pitch import HISTORY, pitches
from streamid.frontend.prosody import EDGES, SPANS, Contours
from streamid.models.classic.prosody import histograms
from streamid.training.background import analyse

ROW = HISTORY + 2040


def buzz(hertz, rate, harmonics=range(1, 8)):
    phases = 2 * np.pi * np.cumsum(hertz) / rate
    return sum(0.1 / n * np.sin(n * phases) for n in harmonics).astype(np.float32)


@pytest.mark.parametrize("hertz", [65, 117, 230, 440])
@pytest.mark.parametrize("harmonics", [range(1, 8), range(3, 8)], ids=["whole", "telephone"])
def test_pitch_is_found_even_without_its_fundamental(hertz, harmonics):
    found = pitches(buzz(np.full(ROW, hertz), 8000, harmonics))
    np.testing.assert_allclose(found, np.full(BLOCK_FRAMES, hertz), rtol=0.015)


def test_noise_and_silence_have_no_pitch():
    assert not pitches(np.random.default_rng(0).standard_normal(ROW, np.float32)).any()
    assert not pitches(np.zeros(ROW, np.float32)).any()


@pytest.mark.parametrize("rate", [8000, 16_000])
def test_rising_syllables_are_counted_with_their_lengths(rate):
    syllable = np.r_[buzz(np.linspace(150, 200, int(0.34 * rate)), rate), np.zeros(int(0.13 * rate))]
    blocks = analyse(load_front_end(load_config().recognition), np.tile(syllable, 10), rate)
    counts = histograms(replace(blocks, speech=np.ones_like(blocks.speech)), [Contours()]).sum(0)
    of = {name: counts[span] for name, span in SPANS.items()}
    assert of["voiced"][bisect(EDGES["voiced"], 33)] == of["voiced"].sum() == 10
    assert of["pause"][bisect(EDGES["pause"], 14)] == 9
    assert of["pitch slope"][bisect(EDGES["pitch slope"], 0) + 1 :].sum() > 0.9 * of["pitch slope"].sum()
    low, high = (bisect(EDGES["pitch"], np.log2(hertz)) for hertz in (148, 202))
    assert of["pitch"][low : high + 1].sum() == of["pitch"].sum() > 300
