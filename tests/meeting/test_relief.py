import numpy as np

from streamid.meeting.relief import Mismatches, relief, relief_for_name


def test_a_voices_own_ratio_and_the_unscored_are_no_mismatches():
    llrs = np.array([9, -10, -np.inf, -20], np.float32)
    assert Mismatches.of(llrs, 0) == (-30, 2) and Mismatches.of(llrs, None) == (-21, 3)


def test_relief_needs_many_low_mismatches_and_grows_with_speech_up_to_a_limit():
    assert relief([], 30) == relief([Mismatches(-15, 1)], 30) == relief([Mismatches(-500, 100)], 30) == 0
    low = [Mismatches(-60, 3)] * 4
    assert 0 < relief(low[:1], 30) < relief(low, 30) == relief(low, 3000) <= 4
    assert 0 < relief(low, 1) < relief(low, 5) < relief(low, 30)
    assert relief([Mismatches(-1e4, 100)], 30) == 4


def test_there_is_less_for_one_name_of_many_and_none_against_caution():
    assert relief_for_name(4, 1, 0) == 4 > relief_for_name(4, 0.2, 0) > relief_for_name(4, 0.2, 1) == 0
    assert relief_for_name(4, 0.01, 0) == 0
