import pytest

from streamid import Recognizer, Verify, load_config
from streamid.tasks.verify import VerifyEach
from tests.support import recording, speech, tones, write_wav


def test_a_genuine_claim_is_accepted_before_the_file_ends(each_preset):
    *earlier, last = each_preset.play(recording("bo", "enroll"), Verify("bo"))
    assert {event.decision for event in earlier} == {"undecided"}
    assert last.decision == "accept"
    assert 1 <= last.speech_seconds <= last.time < 4


@pytest.mark.parametrize("voice", ["bo", "stranger"])
def test_an_impostor_is_rejected_at_the_latest_when_time_is_up(each_preset, master_store, voice):
    config = load_config(
        recognition=each_preset.config.recognition.model_dump(), decisions={"max_verify_seconds": 8}
    )
    with Recognizer(master_store, config) as recognizer:
        result = recognizer.verify("ana", recording(voice, "enroll"))
    assert result.decision == "reject"
    assert result.llr < 0 and result.speech_seconds < 8.25


def test_a_very_different_voice_is_rejected_early(recognizer):
    result = recognizer.verify("ana", recording("bo", "enroll"))
    assert result.decision == "reject" and result.speech_seconds < 8


def test_a_stricter_rate_asks_for_more_statistics(master_store):
    times = []
    for rate in (0.1, 1e-5):
        with Recognizer(master_store, load_config(decisions={"false_accept_rate": rate})) as recognizer:
            times.append(recognizer.verify("ana", recording("ana", "turn1")).time)
    assert times[0] < times[1]


def test_without_a_decision_the_time_is_the_length(each_preset, tmp_path):
    silent = each_preset.verify("ana", write_wav(tmp_path / "a.wav", tones(440)))
    assert (silent.decision, silent.llr, silent.time) == ("no_speech", None, 8)
    short = each_preset.verify("ana", write_wav(tmp_path / "b.wav", speech("ana", "turn1")[:12_800]))
    assert (short.decision, short.time) == ("undecided", 0.8)


def test_claims_on_one_stream_are_decided_as_if_alone(each_preset):
    path = recording("ana", "turn2")
    list(each_preset.play(path, task := VerifyEach(["ana", "bo"])))
    assert task.results == {name: each_preset.verify(name, path) for name in ("ana", "bo")}
