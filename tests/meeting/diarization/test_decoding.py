from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamid.meeting.diarization.decoding import ALL_CUES, DETECTED, NOBODY, main_path, speaking, switch_cost
from streamid.meeting.diarization.priors import PRIORS
from streamid.meeting.diarization.second_pass import without_early_seconds
from streamid.models.segmenter import OVERLAP, SPEECH, STEPS_A_BLOCK
from tests.meeting.diarization.support import TRAITS, scales


@pytest.mark.parametrize("seed", range(3))
def test_the_path_is_the_best_of_all(seed):
    rng = np.random.default_rng(seed)
    close = rng.normal(0, 0.4, (2, 1, 2)).astype(np.float32)
    cues = rng.uniform(0.3, 1, (2 * STEPS_A_BLOCK, ALL_CUES)).astype(np.float32)
    speech = cues[:, SPEECH].reshape(2, -1)
    shares = (speech / speech.sum(1, keepdims=True)).ravel() * (
        1 - PRIORS.overlap_discount * cues[:, OVERLAP]
    )
    fits = TRAITS.evidence * close[:, 0].repeat(STEPS_A_BLOCK, axis=0) * shares[:, None]
    costs = np.array([switch_cost(step, PRIORS) for step in cues])
    paths = np.array(list(product(range(2), repeat=len(cues))))
    scores = fits[np.arange(len(cues)), paths].sum(1) - (np.diff(paths) != 0) @ costs[1:]
    found = main_path(close, np.ones((2, 1), np.float32), cues, scales(), NOBODY, PRIORS)
    assert found.tolist() == paths[scores.argmax()].tolist()


def held(*lengths, change_at=None, detected=True):
    """From steps of silence, speech, silence and so on, to the stretches that get a label."""
    cues = np.zeros((sum(lengths), ALL_CUES), np.float32)
    cues[:, SPEECH] = np.concatenate([np.full(length, i % 2) for i, length in enumerate(lengths)])
    cues[:, DETECTED] = cues[:, SPEECH] * detected
    path = (np.arange(len(cues)) >= (change_at or 0)).astype(np.int64)
    edges = np.diff(speaking(path, cues, PRIORS), prepend=False, append=False)
    return np.flatnonzero(edges).reshape(-1, 2).tolist()


@given(st.integers(1, 30))
def test_only_short_pauses_within_a_turn_are_bridged(pause):
    apart = [[3, 13], [13 + pause, 23 + pause]]
    assert held(3, 10, pause, 10, 5) == ([[3, 23 + pause]] if pause <= PRIORS.bridged_steps else apart)
    assert held(3, 10, pause, 10, 5, change_at=13) == apart


def test_a_click_or_what_the_detector_denies_gets_no_label_but_a_short_first_word_does():
    assert held(3, 2, 40) == held(3, 30, 5, detected=False) == []
    assert held(3, 2, 5, 20, 5) == [[3, 30]]


def test_clicks_in_a_pause_do_not_lengthen_a_turn():
    assert held(3, 20, 15, 2, 15, 2, 15) == [[3, 23]]


def test_nobody_is_first_heard_in_an_overlap_long_before_they_have_the_floor():
    speakers = np.column_stack([np.repeat([0, 1, 0], 200), np.full(600, NOBODY)])
    speakers[[20, 190, 590], 1] = 1
    assert np.flatnonzero(without_early_seconds(speakers)[:, 1] == 1).tolist() == [190, 590]
