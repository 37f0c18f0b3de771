"""The second pass."""

from itertools import pairwise

import numpy as np
import pytest

from streamid import Label, Timeline, UsageError
from streamid.audio.source import AudioSource
from streamid.meeting.events import Turn
from streamid.meeting.excerpts import excerpts, solos
from tests.meeting.support import FLOATS, RATE, THREE, Meeting, covering, overlapping, silence
from tests.support import recording


def revised(recognizer, meeting, speakers=None):
    task = Label(live=False)
    assert meeting.events(recognizer, task) == []
    return task.revise(speakers).result()


def test_names_come_from_all_of_a_voice_and_guests_are_numbered_in_order(each_preset):
    timeline = revised(each_preset, meeting := Meeting(*THREE))
    assert meeting.labels(timeline.turns) == ["ana", "bo", "Speaker 1", "ana", "Speaker 1", "bo"]
    assert timeline.turns[0].speaker == "ana" and timeline.turns[0].start < 0.2
    assert all(turn.enrolled == (turn.speaker != "Speaker 1") for turn in timeline.turns)
    assert sum(timeline.seconds.values()) == pytest.approx(sum(t.end - t.start for t in timeline.turns))


@pytest.mark.parametrize("count", [1, 2, 3])
def test_the_number_of_speakers_is_obeyed(nobody, count):
    assert len(revised(nobody, Meeting(*THREE), count).seconds) == count


@pytest.mark.parametrize("count", [0, -1, 101])
def test_an_absurd_number_of_speakers_is_refused(nobody, count):
    with pytest.raises(UsageError, match="from 1 to 100"):
        revised(nobody, Meeting(1), count)


def test_silence_has_an_empty_timeline_and_a_word_has_one_speaker_however_many_are_asked_for(nobody):
    assert revised(nobody, Meeting(2)) == Timeline(2, (), {})
    assert list(revised(nobody, Meeting("ana:turn1:0.8"), 4).seconds) == ["Speaker 1"]


def test_a_reply_of_a_second_goes_to_its_own_speaker(nobody):
    meeting = Meeting("ana:turn1", "bo:turn3:1", "ana:turn2", "stranger:turn3", "bo:turn2")
    assert meeting.labels(revised(nobody, meeting).turns) == [f"Speaker {n}" for n in (1, 2, 1, 3, 2)]


def test_both_speakers_of_an_overlap_are_labelled_live_and_in_the_end(recognizer):
    samples, start = overlapping("ana", "bo")
    live = recognizer.stream(task := Label(), FLOATS).play([samples])
    for turns in ([t for t in live if getattr(t, "final", False)], task.revise().result().turns):
        seconds = covering([(t.start, t.end, t.speaker) for t in turns], start, start + 3)
        assert set(seconds) <= {"ana", "bo", None} and min(seconds["ana"], seconds["bo"]) > 1.5
        assert sum(end - start for _, start, end in solos(turns)) > 0.7 * len(samples) / RATE - 3


def test_a_guest_gives_up_a_number_that_has_become_someones_name(nobody):
    stream = nobody.stream(task := Label(), FLOATS)
    stream.feed(Meeting("ana:turn1", 1).samples)
    nobody.enroll("Speaker 1", recording("bo", "enroll"))
    stream.finish()
    assert {(turn.speaker, turn.enrolled) for turn in task.revise().result().turns} == {("Speaker 2", False)}


@pytest.mark.parametrize(
    ("spans", "seconds"), [([(0, 40)], 39.4), ([(20 * n, 20 * n + 19) for n in range(6)], 45)]
)
def test_one_long_turn_gives_as_much_speech_as_many(spans, seconds):
    source = AudioSource.of(np.ones(120 * 8000, np.float32), sample_rate=8000)
    (clip,) = excerpts(source, [Turn(120, *span, "cy", False, True) for span in spans]).values()
    assert len(clip.samples) / clip.rate == pytest.approx(seconds)


def test_the_users_corrections_stand_and_live_numbers_stay(recognizer):
    meeting = Meeting(*THREE, 1)
    stream = recognizer.stream(task := Label([]), FLOATS)
    stream.feed(meeting.samples)
    task.name("Speaker 1", "Dee")
    named = task.revise()
    task.merge("Speaker 3", "Dee")
    merged, counted = task.revise(), task.revise(2)
    stream.wake()
    two, three = "Speaker 2", "Speaker 3"
    assert meeting.labels(named.result().turns) == ["Dee", two, three, "Dee", three, two]
    for timeline in (merged, counted):
        assert meeting.labels(timeline.result().turns) == ["Dee", two, "Dee", "Dee", "Dee", two]


@pytest.mark.parametrize(("speaker", "into"), [("Speaker 1", "ana"), ("ana", "Speaker 1")])
def test_a_merge_stands_though_neither_label_was_named_by_the_user(recognizer, speaker, into):
    meeting = Meeting(*THREE, 1)
    meeting.events(recognizer, task := Label())
    task.merge(speaker, into).result()
    assert meeting.labels(task.revise().result().turns) == [into, "bo", into, into, into, "bo"]


def test_revising_changes_no_live_label(recognizer):
    first, second = np.split(Meeting(*THREE).samples, [20 * RATE])
    stream = recognizer.stream(task := Label(), FLOATS)
    events, timeline = stream.feed(first), task.revise()
    events += stream.wake() + stream.play([second])
    assert events == recognizer.stream(Label(), FLOATS).play([first, second])
    assert 19 < timeline.result().turns[-1].end <= timeline.result().time <= 20


def test_a_monologue_comes_in_parts_that_leave_no_gap_or_overlap(nobody):
    turns = revised(nobody, meeting := Meeting("ana:turn1", "ana:turn2", "ana:turn3")).turns
    assert meeting.seconds > 14 and all(1.5 <= turn.end - turn.start <= 7 for turn in turns)
    assert all(one.end == other.start for one, other in pairwise(turns))
    assert len(solos(turns)) == 1


def test_someone_removed_after_the_end_is_not_named(recognizer):
    Meeting("bo:turn1").events(recognizer, task := Label())
    assert list(task.revise().result().seconds) == ["bo"]
    recognizer.store.remove("bo")
    recognizer.refresh()
    assert list(task.revise().result().seconds) == ["Speaker 1"]


def test_someone_removed_meanwhile_is_not_named(recognizer):
    stream = recognizer.stream(task := Label(), FLOATS)
    stream.feed(Meeting("bo:turn1", 2).samples)
    recognizer.store.remove("bo")
    recognizer.refresh()
    stream.play([silence(1)])
    assert list(task.revise().result().seconds) == ["Speaker 1"]
