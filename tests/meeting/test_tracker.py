from types import SimpleNamespace

import numpy as np

from streamid.frontend.framing import BLOCK_SECONDS
from streamid.meeting.changes import MOST_VOICES
from streamid.meeting.tracker import Tracker
from streamid.scoring.statistics import Statistics


def test_people_beyond_the_limit_share_a_voice_and_the_others_keep_theirs():
    people = np.eye(MOST_VOICES + 5, dtype=np.float32)
    similarity = SimpleNamespace(
        context=1, part_edges=np.array([0, len(people)]), scales=np.array([[0.2, 0, 0.98, 0.3, 80]]),
        learn=lambda *_: None,
    )  # fmt: skip
    tracker, statistics = Tracker(similarity), Statistics()
    statistics.seconds = BLOCK_SECONDS

    def voice_of(person):
        similarity.embedding = lambda _: [person]
        for block in range(8):
            tracker.hear(statistics, 0, 0.0 if block else 1.0)
            if tracker.change and block > 2:
                tracker.accept(tracker.change, lambda *_: True)
        return tracker.current

    voices = [voice_of(person) for person in people]
    assert len(set(voices[:MOST_VOICES])) == len(set(voices)) == MOST_VOICES
    assert voice_of(people[7]) is voices[7]
