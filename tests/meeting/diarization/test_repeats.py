import numpy as np
import pytest

from streamid.compute.arrays import unit_rows
from streamid.meeting.diarization import repeats
from tests.meeting.diarization.support import SIZE, Room


def noticed(*stretches):
    heard = repeats.Repeats(SIZE)
    return [np.array([heard.hear(block) for block in stretch]) for stretch in stretches]


@pytest.mark.parametrize("steadiness", [0, 1], ids=["usual", "steady"])
def test_new_words_are_no_copy_however_steady_the_voice(steadiness):
    room = Room(1)
    (new,) = noticed(unit_rows(room.blocks(0, 1000) + 0.3 * steadiness * room.people[0]))
    assert new.mean() < 0.01


def test_a_copy_is_noticed_though_out_of_step_and_until_it_ends():
    room = Room(1)
    said = room.blocks(0, 100)
    first, _, copy, new = noticed(said, [None] * 7, unit_rows(said[1:] + said[:-1]), room.blocks(0, 50))
    assert not first.any() and copy[8:].mean() > 0.7 and not new.any()


@pytest.mark.parametrize(("between", "remembered"), [(30, True), (31, False)])
def test_only_so_much_is_remembered(monkeypatch, between, remembered):
    monkeypatch.setattr(repeats, "_LAGS", 50)
    room = Room(1)
    said = room.blocks(0, 20)
    *_, copy = noticed(room.blocks(0, 37), said, room.blocks(0, between), said)
    assert copy[-1] == remembered
