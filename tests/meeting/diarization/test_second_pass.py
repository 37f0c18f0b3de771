import numpy as np
import pytest

from streamid.meeting.diarization.clustering import FREE
from streamid.meeting.diarization.priors import PRIORS
from streamid.meeting.diarization.second_pass import diarize
from tests.meeting.diarization.support import Followed, Room


@pytest.mark.parametrize(("turn_blocks", "people"), [(25, 2), (300, 1)], ids=["conversation", "monologues"])
def test_two_similar_voices_that_say_much_are_two_people_if_they_converse(turn_blocks, people):
    meeting = Followed(Room(2, cosine=0.84))
    for turn in range(1200 // turn_blocks):
        meeting.say(turn % 2, turn_blocks)
    pool, history = meeting.tracker.whole_pool()
    found = diarize(pool, history, meeting.tracker.scales, PRIORS, None, np.full(len(pool.owners), FREE))
    assert len(found.groups) == people
