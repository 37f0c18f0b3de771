import numpy as np
import pytest

from streamid.frontend.bands import Band
from streamid.scoring.statistics import Statistics
from streamid.tasks.history import History


def heard(seconds):
    statistics = Statistics()
    statistics.seconds = statistics.band_seconds[Band.WIDE] = seconds
    statistics.vectors[Band.WIDE] = np.ones(1, np.float32)
    return statistics


def test_a_look_after_a_rest_is_judged_at_once_and_apart_from_what_came_before_the_gap():
    history = History()
    assert [history.add(heard(0.24), 0.24) for _ in range(10)] == [False, False, False, True] * 2 + [
        False
    ] * 2
    assert not any(history.add(Statistics(), 0.2) for _ in range(19))
    assert history.add(heard(0.8), 0.2)
    assert history.recent().seconds == 0.8
    assert not any(history.add(Statistics(), 0.2) for _ in range(3))
    assert history.add(heard(0.8), 0.2)
    assert history.recent().seconds == 1.6
    assert (history.spoken_seconds, history.total().seconds) == pytest.approx((7.2, 4.0))


def test_a_long_pause_begins_a_piece():
    history = History()
    for block in range(8):
        history.add(heard(0.24), 0.24, after_pause=block == 6)
    assert history.backwards()[history.pieces_since_pause - 1].seconds == 0.48
