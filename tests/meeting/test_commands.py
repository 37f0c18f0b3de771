from concurrent.futures import ThreadPoolExecutor

import pytest

from streamid import Label, UsageError
from streamid.meeting.kept import KEPT_SECONDS
from tests.meeting.support import FLOATS, Meeting, finals, speakers
from tests.support import recording


@pytest.fixture
def stream(recognizer):
    """Has heard ana, and the stranger as Speaker 1."""
    stream = recognizer.stream(Label(), FLOATS)
    stream.feed(Meeting("stranger:turn3", "ana:turn1", "stranger:turn2", 1).samples)
    return stream


def test_a_name_holds_for_the_meeting_and_is_not_stored(stream, recognizer):
    with ThreadPoolExecutor() as elsewhere:
        request = elsewhere.submit(stream.task.name, "Speaker 1", " Cy ").result()
    assert not request.done()
    assert stream.wake() == [request.result()]
    events = stream.play([Meeting("stranger:turn3").samples])
    assert {(turn.speaker, turn.enrolled) for turn in finals(events)} == {("Cy", False)}
    assert list(stream.task.result.seconds) == ["Cy", "ana"]
    assert [speaker.name for speaker in recognizer.store.speakers()] == ["ana", "bo"]


def test_the_user_overrules_recognition(stream):
    stream.task.name("ana", "Dee")
    stream.wake()
    assert speakers(stream.play([Meeting("ana:turn2").samples])) == {"Dee"}


@pytest.mark.parametrize(("speaker", "into"), [("Speaker 1", "ana"), ("ana", "Speaker 1")])
def test_merged_labels_stay_one(stream, speaker, into):
    before = stream.task.talk_time()
    stream.task.merge(speaker, into)
    after = stream.task.talk_time()
    stream.wake()
    assert after.result().seconds == {into: pytest.approx(sum(before.result().seconds.values()))}
    assert speakers(stream.play([Meeting("ana:turn2", "stranger:turn3").samples])) == {into}


def test_a_number_that_was_named_is_not_given_out_again(recognizer):
    stream = recognizer.stream(task := Label([]), FLOATS)
    stream.feed(Meeting("ana:turn1", 1).samples)
    task.name("Speaker 1", "Speaker 2")
    stream.wake()
    assert "Speaker 3" in speakers(stream.play([Meeting("bo:turn1").samples]))


@pytest.mark.parametrize(
    ("command", "first", "second", "complaint"),
    [
        ("name", "Speaker 9", "Cy", "nobody in this meeting"),
        ("name", "Speaker 1", "ana", "already in this meeting"),
        ("name", "Speaker 1", " ", "a name must have"),
        ("merge", "Speaker 1", "bo", "nobody in this meeting"),
        ("merge", "ana", "ana", "with itself"),
    ],
)
def test_a_refused_command_changes_nothing(stream, command, first, second, complaint):
    request = getattr(stream.task, command)(first, second)
    assert stream.wake() == []
    with pytest.raises(UsageError, match=complaint):
        request.result()
    stream.finish()
    assert set(stream.task.result.seconds) == {"Speaker 1", "ana"}


def test_enrolment_from_turns_holds_only_that_voice_and_works_after_the_end(stream, recognizer):
    stream.finish()
    enrolled = recognizer.enroll("cy", stream.task.speech_of("Speaker 1").result(timeout=0))
    assert 5 < enrolled.speech_seconds < stream.task.result.seconds["Speaker 1"]
    assert recognizer.identify(recording("stranger", "enroll")).speaker == "cy"
    meeting = Meeting("ana:turn3", "stranger:turn3")
    assert meeting.labels(meeting.events(recognizer)) == ["ana", "cy"]


@pytest.mark.parametrize("keep", [True, False])
def test_kept_speech_is_bounded(recognizer, keep):
    Meeting("bo:turn1", "bo:turn2", "bo:turn3", *["bo:enroll"] * 3).events(
        recognizer, task := Label(keep_speech=keep)
    )
    seconds = [len(clip.samples) / clip.rate for clip in task.speech_of("bo").result()]
    assert seconds == [pytest.approx(KEPT_SECONDS - 1, abs=1)] * keep


def test_closing_answers_what_waits_and_every_later_request(stream):
    waiting, refused = stream.task.name("Speaker 1", "Cy"), stream.task.merge("Speaker 9", "ana")
    stream.task.close()
    assert waiting.result(timeout=0).name == "Cy"
    assert isinstance(refused.exception(timeout=0), UsageError)
    assert set(stream.task.talk_time().result(timeout=0).seconds) == {"Cy", "ana"}
