from itertools import pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from streamid.meeting.pauses import Pauses

SECOND = 25


def parts(seconds, *pauses):
    """Each pause is its start and its steps."""
    quiet = np.zeros(seconds * SECOND, np.bool_)
    for start, steps in pauses:
        quiet[start * SECOND :][:steps] = True
    return list(Pauses(quiet).cut(0, len(quiet))), quiet


def test_a_long_turn_is_cut_after_its_longest_pause_that_comes_in_time():
    assert parts(7, (3, 20))[0] == [(0, 175)]
    assert parts(11, (2, 5), (4, 10), (6, 5), (8, 20))[0] == [(0, 110), (110, 275)]


def test_without_a_pause_in_time_the_next_one_serves_and_none_leaves_a_scrap():
    assert parts(20)[0] == parts(20, (1, 5), (19, 5))[0] == [(0, 500)]
    assert parts(20, (9, 5), (15, 20))[0] == [(0, 230), (230, 395), (395, 500)]


@given(st.integers(1, 40), st.lists(st.tuples(st.integers(0, 40), st.integers(1, 24)), max_size=20))
def test_the_parts_cover_the_turn_and_start_where_speech_resumes(seconds, pauses):
    found, quiet = parts(seconds, *pauses)
    assert found[0][0] == 0 and found[-1][1] == len(quiet)
    for (start, end), (cut, _) in pairwise(found):
        assert start < end == cut and quiet[cut - 1] and not quiet[cut]
