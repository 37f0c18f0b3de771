import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from streamid.models.pretrained.pacing import Heard, RollingPacer, TurnPacer, WholePacer


def play(pacer, blocks, *, pauses=(), changes=()):
    """By block number, the stretches. Each frame holds the number of its block."""
    heard = (Heard(np.full((24, 1), i, np.float32), 20, i in pauses, i in changes) for i in range(blocks))
    return {number: stretch for number, block in enumerate(heard) if (stretch := pacer.hear(block))}


def blocks_in(stretch):
    return sorted(set(stretch.power.ravel().astype(int).tolist()))


@given(st.integers(1, 60))
def test_a_file_is_embedded_once_with_no_short_end(blocks):
    stretches = [*play(pacer := WholePacer(1), blocks).values(), pacer.flush()]
    assert [block for stretch in stretches for block in blocks_in(stretch)] == list(range(blocks))
    assert min(len(stretch.power) for stretch in stretches) >= 24 * min(blocks, 8)
    assert pacer.flush() is None


def test_a_live_voice_is_heard_within_a_second_and_then_ever_more_cheaply():
    stretches = play(RollingPacer(1), 240)
    assert min(stretches) == 3
    assert stretches[7].supersedes and blocks_in(stretches[7]) == list(range(8))
    assert sum(len(stretch.power) for stretch in stretches.values()) < 0.8 * 240 * 24
    assert max(np.diff(list(stretches))) <= 12


def test_a_change_of_voice_gets_a_look_at_once():
    assert 42 not in play(RollingPacer(1), 60)
    stretches = play(RollingPacer(1), 60, changes={42})
    assert blocks_in(stretches[42]) == [39, 40, 41, 42]
    assert stretches[46].supersedes and blocks_in(stretches[46]) == list(range(39, 47))


def test_changes_do_not_touch_the_start_of_a_stream():
    assert list(play(RollingPacer(1), 24, changes=range(24))) == list(play(RollingPacer(1), 24))


def test_speech_before_a_pause_is_not_held_against_the_next_speaker():
    later = [s for number, s in play(RollingPacer(1), 30, pauses={11}).items() if number >= 11]
    assert blocks_in(later[0]) == [11, 12, 13, 14]
    assert not later[0].supersedes


def test_lone_words_are_joined():
    assert list(play(RollingPacer(1), 8, pauses=range(8))) == [3, 7]


def test_every_second_block_of_a_meeting_is_about_its_own_moment():
    stretches = play(TurnPacer(1), 13, pauses={11})
    assert list(stretches) == [1, 3, 5, 7, 9, 12]
    assert blocks_in(stretches[9]) == [4, 5, 6, 7, 8, 9]
    assert blocks_in(stretches[12]) == [11, 12]
    assert stretches[12].weight < stretches[9].weight == 40
