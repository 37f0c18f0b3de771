import gc
import tracemalloc
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamid import AudioFormat, Label, NotEnrolledError, Recognizer, Relabel, Turn
from streamid.meeting import whole_turns
from streamid.meeting.diarization import pool, repeats
from streamid.models.network import SpeakerNetwork
from tests.meeting.support import (
    FLOATS,
    RATE,
    THREE,
    Meeting,
    covering,
    finals,
    overlapping,
    silence,
    speakers,
    trimmed,
)
from tests.support import SHARED, g711, needs_shared, pcm, recording, speech, tones

NUMBERED = ["Speaker 1", "Speaker 2", "Speaker 3", "Speaker 1", "Speaker 3", "Speaker 2"]


def test_enrolled_people_get_their_names_and_a_guest_a_number(each_preset):
    meeting = Meeting(*THREE)
    events = meeting.events(each_preset)
    assert meeting.labels(events) == ["ana", "bo", "Speaker 1", "ana", "Speaker 1", "bo"]
    assert all(turn.enrolled == (turn.speaker in ("ana", "bo")) for turn in finals(events))


def test_with_nobody_enrolled_everyone_keeps_a_number(nobody):
    meeting = Meeting(*THREE)
    events = meeting.events(nobody)
    assert meeting.labels(events) == NUMBERED
    assert speakers(events) == set(NUMBERED)


@needs_shared
def test_with_a_pretrained_model(store, monkeypatch):
    pytest.importorskip("onnxruntime", reason="needs the extra `onnx`, and so Python 3.14")
    from streamid import load_config

    config = load_config(recognition={"pretrained": str(SHARED / "models/campplus.onnx")})
    meeting = Meeting("ana:turn1:4", "stranger:turn3:4", "bo:turn1:4", "stranger:turn2:3")
    with Recognizer(store, config) as recognizer:
        networks, observe = set(), SpeakerNetwork.observe
        monkeypatch.setattr(SpeakerNetwork, "observe", lambda *a: networks.add(a[0]) or observe(*a))
        assert meeting.labels(meeting.events(recognizer)) == ["ana", "Speaker 1", "bo", "Speaker 1"]
        assert networks == {recognizer.pipeline.ensemble.witness}


def test_one_stranger_ends_with_one_label_for_all_their_recordings(recognizer):
    parts = ("stranger:turn1", "ana:turn1", "stranger:turn2", "stranger:turn3", "bo:turn1", "stranger:enroll")
    Meeting(*parts).events(recognizer, task := Label())
    assert set(task.result.seconds) == set(task.revise().result().seconds) == {"ana", "bo", "Speaker 1"}


@needs_shared
def test_a_real_meeting_of_four_ends_with_four_labels(nobody):
    list(nobody.play(SHARED / "speech/ami/meetings/a.wav", task := Label(keep_speech=False)))
    assert len(task.result.seconds) == len(task.revise().result().seconds) == 4


def test_a_looped_recording_gains_no_speakers(nobody):
    samples, _ = overlapping("bo", "stranger")
    events = nobody.stream(task := Label(keep_speech=False), FLOATS).play([samples[:-777]] * 10)
    assert speakers(events) == set(task.revise().result().seconds) == {"Speaker 1", "Speaker 2"}


def test_telephone_audio(recognizer):
    meeting = Meeting("ana:turn1", "bo:turn1", "ana:turn2")
    call = g711(np.ascontiguousarray(meeting.samples[::2]))
    events = recognizer.stream(Label(), AudioFormat(8000, "mulaw")).play([call])
    first, second, third = meeting.labels(events)
    assert first == third != second


def test_a_number_is_kept_through_minutes_of_silence(nobody):
    meeting = Meeting("bo:turn1", "stranger:turn3", 300, "bo:turn2", 120, "stranger:turn2")
    assert meeting.labels(meeting.events(nobody)) == ["Speaker 1", "Speaker 2", "Speaker 1", "Speaker 2"]


@pytest.mark.parametrize("before", [(), ("bo:turn2",)], ids=["newcomer", "known"])
def test_a_reply_of_a_second_and_a_half_gets_its_own_turn(nobody, before):
    meeting = Meeting(*before, "ana:turn1", "bo:turn3:1.5", "ana:turn2")
    *_, asked, replied, went_on = meeting.labels(meeting.events(nobody))
    assert asked == went_on != replied


@pytest.mark.parametrize("pair", [("ana", "bo"), ("bo", "stranger"), ("stranger", "ana")])
def test_overlap_invents_nobody(nobody, pair):
    alone = Meeting(*(f"{voice}:turn3" for voice in pair)).samples
    one, other = (trimmed(speech(voice, "turn2")) for voice in pair)
    both = np.concatenate([one, silence(3)])
    both[2 * RATE : 6 * RATE] += other[: 4 * RATE]
    events = nobody.stream(Label(), FLOATS).play([alone, both])
    assert speakers(events) == {"Speaker 1", "Speaker 2"}


def test_candidates_are_the_only_people_named(recognizer):
    meeting = Meeting("ana:turn1", "bo:turn1")
    assert meeting.labels(meeting.events(recognizer, Label(["bo"]))) == ["Speaker 1", "bo"]
    with pytest.raises(NotEnrolledError):
        recognizer.stream(Label(["cy"]))


@pytest.mark.parametrize("name", ["Speaker 1", "Speaker_1"])
def test_a_guest_is_not_numbered_like_an_enrolled_person(nobody, name):
    nobody.enroll(name, recording("bo", "enroll"))
    meeting = Meeting("stranger:turn3", "bo:turn1")
    assert meeting.labels(meeting.events(nobody)) == ["Speaker 2", name]


def test_someone_enrolled_during_the_meeting_is_recognised_and_takes_their_talk_time(nobody):
    stream = nobody.stream(task := Label(), FLOATS)
    stream.feed(Meeting("bo:turn1", "ana:turn1").samples)
    nobody.enroll("bo", recording("bo", "enroll"))
    nobody.refresh()
    events = stream.play([Meeting("bo:turn2").samples])
    assert [(e.speaker, e.name, e.cause) for e in events if isinstance(e, Relabel)] == [
        ("Speaker 1", "bo", "recognized")
    ]
    assert list(task.result.seconds) == ["bo", "Speaker 2"]


def test_a_guest_gives_way_to_someone_enrolled_meanwhile_under_their_number(nobody):
    stream = nobody.stream(task := Label(), FLOATS)
    stream.feed(Meeting("ana:turn1", 1).samples)
    nobody.enroll("Speaker 1", recording("bo", "enroll"))
    nobody.refresh()
    events = stream.play([Meeting("bo:turn1").samples])
    (moved,) = [event for event in events if isinstance(event, Relabel) and event.cause == "renumbered"]
    assert moved.speaker == "Speaker 1" and set(task.result.seconds) == {"Speaker 1", moved.name}


def test_a_removed_person_loses_their_name(recognizer):
    stream = recognizer.stream(Label(), FLOATS)
    assert "bo" in speakers(stream.feed(Meeting("bo:turn1", 1).samples))
    recognizer.store.remove("bo")
    recognizer.refresh()
    assert speakers(stream.play([Meeting("bo:turn2").samples])) == {"Speaker 1"}


def test_labels_come_at_once_and_are_final_within_a_second(recognizer):
    meeting = Meeting(1, *THREE, 2)
    events = meeting.events(recognizer)
    final = finals(events)
    assert all(0 < turn.time - turn.start <= 1 and turn.start < turn.end for turn in final)
    assert all(one.start <= other.start for one, other in pairwise(final))
    for name in speakers(events):
        assert all(one.end <= other.start for one, other in pairwise(t for t in final if t.speaker == name))
    guesses = [event for event in events if isinstance(event, Turn) and not event.final]
    assert all(guess.speaker and guess.start < guess.end <= guess.time for guess in guesses)
    assert guesses[0].time - meeting.script[0][0] < 0.5
    turns = [(turn.start, turn.end, None) for turn in final]
    assert all(covering(turns, start, end).total() > 0.8 * (end - start) for start, end, _ in meeting.script)


def test_talk_time_is_the_sum_of_the_turns(nobody):
    events = Meeting(*THREE).events(nobody, task := Label())
    turns = [(turn.start, turn.end, turn.speaker) for turn in whole_turns(events)]
    assert sum(task.result.seconds.values()) == pytest.approx(covering(turns, 0, 99).total(), abs=0.01)
    assert list(task.result.seconds.values()) == sorted(task.result.seconds.values(), reverse=True)


@pytest.mark.parametrize("sound", [silence(0), silence(0.01), silence(5), tones(440, 480)], ids=len)
def test_no_speech_gives_no_turn(recognizer, sound):
    assert finals(recognizer.stream(task := Label(), FLOATS).play([sound])) == []
    assert task.result.seconds == {}


@pytest.fixture(scope="module")
def short(master_store):
    data = pcm(Meeting("ana:turn1:3", "stranger:turn3:3", "bo:turn1:2", "ana:turn2:2").samples)
    with Recognizer(master_store) as recognizer:
        yield recognizer, data, recognizer.stream(Label()).play([data])


@settings(max_examples=15)
@given(st.lists(st.integers(0, 370_000), max_size=30))
def test_chunking_changes_nothing(short, cuts):
    recognizer, data, whole = short
    chunks = [data[start:end] for start, end in pairwise([0, *sorted(cuts), len(data)])]
    assert recognizer.stream(Label()).play(chunks) == whole


@settings(max_examples=15)
@given(st.integers(RATE, 11 * RATE))
def test_audio_more_than_a_second_ahead_changes_nothing(short, cut):
    recognizer, data, whole = short

    def before_cut(events):
        return [turn for turn in finals(events) if turn.start < cut / RATE - 1]

    assert before_cut(recognizer.stream(Label()).play([data[: 2 * cut]])) == before_cut(whole)


def test_memory_grows_by_embeddings_only(recognizer, monkeypatch):
    monkeypatch.setattr(pool, "_MOST_PIECES", 24)
    monkeypatch.setattr(pool, "_COMPACT_PIECES", 23)
    monkeypatch.setattr(repeats, "_COPY", 2)  # or the looped speech would never reach the pool
    samples = Meeting(*THREE).samples
    stream = recognizer.stream(Label(keep_speech=False), FLOATS)  # kept speech has a test of its own

    def held_after(rounds):
        for _ in range(rounds):
            stream.feed(samples)
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        once_full = held_after(2)
        assert (
            held_after(3) - once_full < 6000 * 3 * len(samples) / RATE
        )  # statistics would take 200 kB a second
    finally:
        tracemalloc.stop()
