import itertools

import numpy as np
import pytest

from streamid import AudioFormat, Identify, NotEnrolledError, Recognizer, UsageError
from tests.support import g711, recording, speech, tones, upsampled_call, write_wav

FLOATS = AudioFormat(encoding="f32le")


def test_the_name_follows_each_change_of_speaker(each_preset):
    voices = ["ana", "bo", "stranger", "ana"]
    turns = [speech(voice, "turn1") for voice in voices]
    events = each_preset.stream(Identify(), FLOATS).play(turns)
    ends = np.cumsum([0, *map(len, turns)]) / 16_000
    for voice, (start, end) in zip(voices, itertools.pairwise(ends), strict=True):
        name = None if voice == "stranger" else voice
        assert {e.speaker for e in events if start + 2.5 < e.time <= end} <= {name, None}
        last = [e for e in events if e.time <= end][-1]
        assert (last.status == "identified", last.speaker) == (bool(name), name)


def test_a_stranger_is_called_unknown(recognizer):
    assert recognizer.stream(Identify(), FLOATS).play([speech("stranger", "turn1")])[-1].status == "unknown"


@pytest.mark.parametrize(("llr", "status"), [(0.5, "undecided"), (-3.0, "undecided"), (-4.5, "unknown")])
def test_weak_evidence_does_not_make_a_stranger(recognizer, monkeypatch, llr, status):
    monkeypatch.setattr("streamid.scoring.gallery.Scores.among", lambda *_: np.float32([llr, -20]))
    assert recognizer.identify(recording("ana", "turn1")).status == status


def test_at_least_four_events_a_second_of_speech(each_preset):
    events = each_preset.stream(Identify(), FLOATS).play([speech("bo", "turn1")])
    assert len(events) >= 4 * events[-1].speech_seconds > 20


def test_after_a_pause_the_next_speaker_does_not_inherit_the_name(each_preset):
    first = speech("ana", "turn1")
    audio = [first, np.zeros(3 * 16_000, np.float32), speech("bo", "turn1")]
    later = [
        e for e in each_preset.stream(Identify(), FLOATS).play(audio) if e.time > len(first) / 16_000 + 0.5
    ]
    assert (later[0].status, later[0].scores) == ("no_speech", {})
    assert {e.speaker for e in later} == {None, "bo"}


@pytest.mark.parametrize("audio", [[], [tones(440, 480)]], ids=["empty", "tones"])
def test_a_stream_without_speech_says_so_once(each_preset, audio):
    assert [e.status for e in each_preset.stream(Identify(), FLOATS).play(audio)] == ["no_speech"]


def test_a_moment_of_speech_is_undecided_but_scored(each_preset, tmp_path):
    result = each_preset.identify(write_wav(tmp_path / "a.wav", speech("ana", "turn1")[:12_000]))
    assert (result.status, result.speaker, set(result.scores)) == ("undecided", None, {"ana", "bo"})


def test_candidates_are_the_only_people_considered(each_preset):
    result = each_preset.identify(recording("ana", "turn1"), candidates=["bo"])
    assert (result.status, list(result.scores)) == ("unknown", ["bo"])
    with pytest.raises(NotEnrolledError, match="cy"):
        each_preset.stream(Identify(["bo", "cy"]))


def test_two_names_for_one_voice_are_undecided(recognizer):
    recognizer.enroll("twin", recording("ana", "enroll"), insist=True)
    assert recognizer.identify(recording("ana", "turn1")).status == "undecided"


def test_with_nobody_enrolled_speech_is_unknown(tmp_path):
    with Recognizer(tmp_path / "empty.db") as recognizer:
        assert list(recognizer.play(recording("bo", "turn1"), Identify()))[-1].status == "unknown"


def test_telephone_and_wide_band_meet_in_the_narrow_band(recognizer, tmp_path):
    call = recognizer.stream(Identify(), AudioFormat(8000, "mulaw")).play([g711(speech("bo", "turn1", 8000))])
    assert call[-1].speaker == "bo"
    recognizer.enroll(
        "caller", write_wav(tmp_path / "call.wav", upsampled_call(speech("stranger", "enroll")))
    )
    assert recognizer.identify(recording("stranger", "turn1")).speaker == "caller"
    assert recognizer.identify(recording("ana", "turn1")).speaker == "ana"


def test_a_task_serves_one_stream(recognizer):
    recognizer.stream(task := Identify())
    with pytest.raises(UsageError, match="another stream"):
        recognizer.stream(task)


def test_a_file_of_mixed_bands_is_judged_on_most_of_its_speech(each_preset, tmp_path):
    call = np.tile(upsampled_call(speech("bo", "enroll")), 3)
    mixed = write_wav(tmp_path / "a.wav", np.concatenate([call, speech("ana", "enroll")]))
    assert each_preset.identify(mixed).speaker == "bo"
