import numpy as np
import pytest

from streamid.meeting.diarization import history, tracker
from streamid.meeting.diarization.clustering import FREE
from streamid.meeting.diarization.priors import PRIORS
from streamid.meeting.diarization.second_pass import diarize
from tests.meeting.diarization.support import Followed, Room

MOST_VOICES = 30


def second_pass(meeting):
    pool, past = meeting.tracker.whole_pool()
    found = diarize(pool, past, meeting.tracker.scales, PRIORS, None, np.full(len(pool.owners), FREE))
    return found.speakers[-past.first * 6 + 3 :: 6] if past.first < 0 else found.speakers[3::6]


def test_people_beyond_the_limit_share_a_voice_and_the_others_keep_theirs(monkeypatch):
    monkeypatch.setattr(tracker, "MOST_VOICES", MOST_VOICES)
    meeting = Followed(Room(MOST_VOICES + 5, cosine=0))

    def voice_of(person):
        meeting.say(person, 12)
        return meeting.heard[-3][0]

    voices = [voice_of(person) for person in range(MOST_VOICES + 5)]
    assert len(set(voices[:MOST_VOICES])) == len(set(voices)) == MOST_VOICES
    assert voice_of(7) is voices[7]


def test_an_overlap_goes_to_the_two_who_speak():
    meeting = Followed(Room(4))
    for person in [0, 1, 2, 3, 0]:
        meeting.say(person, 18)
    meeting.say([0, 2], 8, pause=5)
    assert set(meeting.heard[-6]) == {meeting.heard[15][0], meeting.heard[55][0]}
    final = second_pass(meeting)
    assert set(final[104]) == {final[10, 0], final[50, 0]} and len(meeting.tracker.voices) == 4


def test_two_people_who_were_taken_for_one_are_parted():
    meeting = Followed(Room(2, cosine=0.7), PRIORS._replace(newcomer=99.0))
    for person in [0, 1] * 10:
        meeting.say(person, 8)
    assert meeting.heard[8] == meeting.heard[18]
    assert meeting.heard[-2] != meeting.heard[-12] and len(meeting.tracker.voices) == 2
    final = second_pass(meeting)[4::10, 0]
    assert len(set(final[::2])) == len(set(final[1::2])) == 1 and final[0] != final[1]


def test_a_voice_that_was_split_is_joined_under_its_first_label():
    meeting = Followed(Room(1))
    meeting.say(0, 40)
    meeting.tracker.priors = PRIORS._replace(newcomer=-20.0)
    while len(meeting.tracker.voices) == 1:
        meeting.say(0, 1, pause=0)
    first, stray = meeting.tracker.voices
    meeting.tracker.priors = PRIORS
    meeting.say(0, 30)
    assert meeting.joined == [(stray, first)] and meeting.tracker.voices == [first]


def test_the_pool_is_bounded_and_loses_no_speech():
    meeting = Followed(Room(3))
    for person in [0, 1, 2] * 40:
        meeting.say(person, 16)
    followed = meeting.tracker
    assert len(followed.pool.owners) <= 160
    assert [followed.statistics(voice).seconds for voice in followed.voices] == pytest.approx(
        [153.6] * 3, rel=0.02
    )
    assert [followed.voice_of(block) for block in (8, 26, 44)] == followed.voices


def test_after_a_day_the_oldest_hour_is_forgotten(monkeypatch):
    monkeypatch.setattr(history, "_MOST_BLOCKS", 300)
    monkeypatch.setattr(history, "_DROPPED_BLOCKS", 100)
    meeting = Followed(Room(2))
    for person in [0, 1] * 20:
        meeting.say(person, 18)
    final = second_pass(meeting)
    assert 200 <= len(final) <= 300 and final[-10, 0] == final[-50, 0] != final[-30, 0]
    assert meeting.tracker.voice_of(5) is None
