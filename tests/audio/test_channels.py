import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamid.audio.channels import Mixer
from tests.audio.support import in_turns
from tests.support import speech, tones

ANA, BO, CY = (speech(voice, "enroll")[: 12 * 16_000] for voice in ("ana", "bo", "stranger"))
HISS = np.random.default_rng(0).normal(0, ANA.std(), len(ANA))
CALL = in_turns(ANA, BO)


def mixed(*channels):
    mixer = Mixer(16_000, len(channels))
    return mixer, mixer.push(np.stack(channels, axis=1).astype(np.float32), last=True)


@pytest.mark.parametrize(
    "other",
    [
        ANA,
        -ANA,
        -0.7 * ANA,
        0 * ANA,
        HISS,
        tones(50, 150, seconds=12),
        np.roll(ANA, 40),
        0.2 * np.roll(ANA, 2400),
    ],
    ids=["copy", "opposite phase", "unequal", "dead", "hiss", "hum", "spaced", "echo"],
)
@pytest.mark.parametrize("order", [1, -1])
def test_one_scene_is_mixed_to_its_sound_however_it_is_wired(other, order):
    mixer, mono = mixed(*(ANA, other)[::order])
    assert len(mixer.scenes()) == 1 and mixer.differ_from == math.inf
    assert max(abs(np.corrcoef(mono[16_000:], one[16_000:])[0, 1]) for one in (ANA, np.roll(ANA, 40))) > 0.95


def test_copies_mix_to_exactly_the_mono():
    np.testing.assert_allclose(mixed(ANA, ANA)[1], ANA, atol=1e-6)


def test_people_placed_across_a_stereo_picture_are_one_scene():
    assert mixed(*(CALL @ [[1, 0.5], [0.5, 1]]).T)[0].scenes() == [[0, 1]]


@pytest.mark.parametrize(
    "call",
    [CALL, np.stack([ANA, BO], axis=1), CALL * [1, 0.03], CALL @ [[1, 0.1], [0.1, 1]]],
    ids=["in turns", "at once", "one quiet", "crosstalk"],
)
def test_different_people_are_found(call):
    mixer, _ = mixed(*call.T)
    assert mixer.scenes() == [[0], [1]] and mixer.differ_from < 7


def test_both_parties_are_in_the_mix():
    assert np.corrcoef(mixed(*CALL.T)[1], CALL.sum(1))[0, 1] > 0.98


def test_a_mix_of_other_channels_is_no_further_scene():
    assert mixed(CALL.sum(1), *CALL.T, -CALL[:, 1], HISS, CY)[0].scenes() == [[1], [2, 3], [5]]


@given(st.lists(st.integers(0, len(CALL)), max_size=8), st.sampled_from([8000, 11_025, 44_100]))
def test_cuts_change_nothing(cuts, rate):
    whole, cut = Mixer(rate, 2), Mixer(rate, 2)
    parts = [cut.push(part) for part in np.split(CALL, sorted(cuts))] + [cut.push(CALL[:0], last=True)]
    np.testing.assert_array_equal(np.concatenate(parts), whole.push(CALL, last=True))
    assert cut.differ_from == whole.differ_from
