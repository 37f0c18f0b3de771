import pytest

from streamid import CapacityError, LabelWords, Turn, UsageError, Words
from streamid.meeting import words as module
from streamid.transcripts import Word
from streamid.transcripts.attribution import Speech
from tests.meeting.support import FLOATS, Meeting, silence

MEETING = Meeting("ana:turn1:4", "stranger:turn3:4", "bo:turn1:4")
MIDDLES = [Word(start + 2, start + 2.3, voice) for start, _, voice in MEETING.script]


def answers(events):
    return [event for event in events if isinstance(event, Words)]


def said(events):
    return [(one["word"], one["speaker"], one["enrolled"]) for e in answers(events) for one in e.words]


def test_early_words_wait_for_their_audio_and_change_no_label(recognizer):
    task = LabelWords()
    for word in (*MIDDLES, Word(500, 501, "beyond")):
        task.add_words([word])
    events = MEETING.events(recognizer, task)
    assert said(events) == [
        ("ana", "ana", True), ("stranger", "Speaker 1", False), ("bo", "bo", True), ("beyond", None, False),
    ]  # fmt: skip
    assert [event for event in events if not isinstance(event, Words)] == MEETING.events(recognizer)


def test_words_are_answered_a_second_after_they_end(recognizer):
    stream = recognizer.stream(task := LabelWords(), FLOATS)
    task.add_words(MIDDLES[:1])
    stream.wake()
    events = stream.play(MEETING.samples[n : n + 1600] for n in range(0, 80_000, 1600))
    assert 1 <= answers(events)[0].time - MIDDLES[0].end <= 1.25


def test_late_words_follow_names_and_merges(recognizer):
    stream = recognizer.stream(task := LabelWords(), FLOATS)
    stream.feed(MEETING.samples)
    task.name("Speaker 1", "Cy")
    task.merge("bo", "ana")
    task.add_words(MIDDLES)
    assert said(stream.finish()) == [("ana", "ana", True), ("stranger", "Cy", False), ("bo", "ana", True)]
    with pytest.raises(UsageError, match="before the stream's end"):
        task.add_words(MIDDLES).result()


def test_a_voices_first_moments_get_its_name_but_words_that_it_was_withheld_from_do_not():
    speech = Speech()
    for start, speaker in enumerate([None, "ana", None, "ana"]):
        speech.name_onset(turn := Turn(9, start, start + 1, speaker, speaker is not None, final=True))
        speech.add(turn)
    assert [(one.start, one.speaker) for one in speech] == [(0, "ana"), (2, None), (3, "ana")]


def test_old_turns_are_forgotten(recognizer, monkeypatch):
    monkeypatch.setattr(module, "_REMEMBERED_SECONDS", 6)
    stream = recognizer.stream(task := LabelWords(), FLOATS)
    stream.feed(MEETING.samples)
    task.add_words([MIDDLES[0], MIDDLES[2]])
    assert said(stream.finish()) == [("ana", None, False), ("bo", "bo", True)]


def test_refused_words_are_not_quoted_and_leave_the_rest(nobody):
    stream = nobody.stream(task := LabelWords(), FLOATS)
    times = [(-1, 0), (2, 1), (0, 61), (float("nan"), 1), (float("inf"),) * 2]
    lots = [[Word(*span, "secret")] for span in times] + [[Word(0, 1, "secret" * 200)], MIDDLES * 400]
    for lot in lots:
        with pytest.raises(UsageError) as refusal:
            task.add_words(lot)
        assert "secret" not in str(refusal.value)
    *_, too_many = [task.add_words([Word(90, 91, "far")] * 1000) for _ in range(6)]
    assert len(said(stream.play([silence(1)]))) == 5000
    assert isinstance(too_many.exception(), CapacityError)
