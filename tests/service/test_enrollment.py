import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from streamid import EnrollmentError, Recognizer, load_config
from tests.support import recording, speech, tones, write_wav


@pytest.mark.parametrize(
    "samples", [np.zeros(160_000), tones(440, 880, seconds=20)], ids=["silence", "tones"]
)
def test_only_speech_can_be_enrolled(recognizer, tmp_path, samples):
    with pytest.raises(EnrollmentError, match=r"no speech.* 5 more seconds"):
        recognizer.enroll("cy", write_wav(tmp_path / "a.wav", samples))
    assert len(recognizer.store.speakers()) == 2


def test_the_refusal_says_how_much_is_missing(recognizer, tmp_path):
    with pytest.raises(EnrollmentError) as refusal:
        recognizer.enroll("cy", write_wav(tmp_path / "a.wav", speech("stranger", "enroll")[:48_000]))
    heard, missing = map(float, re.findall(r"\d+\.?\d*", str(refusal.value)))
    assert 2 < heard < 3 and heard + missing == pytest.approx(5, abs=0.11)


def test_more_speech_adds_up_and_the_same_audio_counts_once(recognizer):
    before = recognizer.store.speakers()[0].speech_seconds
    more = recognizer.enroll("ana", [recording("ana", "turn1")] * 2)
    assert 5 < more.added_seconds < 7
    assert more.speech_seconds == pytest.approx(before + more.added_seconds)
    assert recognizer.enroll("ana", recording("ana", "turn1")).added_seconds == 0


def test_another_voice_is_refused_unless_it_replaces(each_preset, store):
    with Recognizer(store, each_preset.config) as recognizer:
        with pytest.raises(EnrollmentError, match="different voice"):
            recognizer.enroll("bo", recording("stranger", "enroll"))
        recognizer.enroll("bo", recording("stranger", "enroll"), replace=True)
        assert recognizer.identify(recording("stranger", "turn1")).speaker == "bo"
        assert recognizer.identify(recording("bo", "turn1")).speaker is None


def test_another_voice_among_the_first_files_is_named(recognizer):
    paths = [recording("ana", "enroll"), recording("bo", "turn1"), recording("ana", "turn1")]
    with pytest.raises(EnrollmentError, match=r"bo.turn1.opus: a different voice"):
        recognizer.enroll("cy", paths)


def test_a_refused_replacement_loses_nothing(recognizer, tmp_path):
    before = recognizer.store.speakers()
    with pytest.raises(EnrollmentError):
        recognizer.enroll("ana", write_wav(tmp_path / "a.wav", tones(440)), replace=True)
    assert recognizer.store.speakers() == before


def test_kept_speech_is_capped(store, tmp_path):
    long = write_wav(tmp_path / "long.wav", np.tile(speech("stranger", "enroll"), 8))
    with Recognizer(store, load_config(enrollment={"max_speech_seconds": 60})) as recognizer:
        assert recognizer.enroll("cy", long).speech_seconds == pytest.approx(60, abs=1.5)
        with pytest.raises(EnrollmentError, match="the most kept"):
            recognizer.enroll("cy", recording("stranger", "turn1"))


def test_another_model_needs_no_second_enrolment(tmp_path, recognizer):
    with Recognizer(tmp_path / "gmm.db", "gmm") as first:
        for name in ("ana", "bo"):
            first.enroll(name, recording(name, "enroll"))
    with Recognizer(tmp_path / "gmm.db") as second:
        assert second.identify(recording("bo", "turn1")) == recognizer.identify(recording("bo", "turn1"))


def test_profiles_only_keeps_no_speech_and_still_recognises(tmp_path):
    with Recognizer(tmp_path / "a.db", load_config(enrollment={"keep_audio": False})) as recognizer:
        recognizer.enroll("bo", recording("bo", "enroll"))
        recognizer.enroll("bo", recording("bo", "turn2"))
        assert recognizer.identify(recording("bo", "turn1")).speaker == "bo"
    assert b"fLaC" not in (tmp_path / "a.db").read_bytes()


def test_writers_at_once_on_a_new_store_lose_and_double_nothing(tmp_path):
    def enroll(part):
        with Recognizer(tmp_path / "new.db") as recognizer:
            recognizer.enroll("bo", recording("bo", part))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(enroll, ["enroll", "turn1", "turn1", "turn3"]))
    with Recognizer(tmp_path / "new.db") as recognizer:
        assert recognizer.store.speakers()[0].recordings == 3


def test_a_profile_of_another_model_is_not_taken_over_by_any_voice(tmp_path):
    with Recognizer(tmp_path / "a.db", load_config("gmm", enrollment={"keep_audio": False})) as first:
        first.enroll("bo", recording("bo", "enroll"))
    with Recognizer(tmp_path / "a.db") as second:
        with pytest.raises(EnrollmentError, match="another model"):
            second.enroll("bo", recording("stranger", "turn1"))
        second.enroll("bo", recording("bo", "enroll"), replace=True)
        assert second.identify(recording("bo", "turn1")).speaker == "bo"


def test_a_conversation_is_not_one_person(recognizer, tmp_path):
    talk = np.concatenate([speech(voice, f"turn{n}") for n in (1, 2, 3) for voice in ("ana", "bo")])
    with pytest.raises(EnrollmentError, match="more than one person"):
        recognizer.enroll("both", write_wav(tmp_path / "both.wav", talk))
    alone = np.concatenate([speech("stranger", part) for part in ("enroll", "turn1", "turn2", "turn3")])
    assert recognizer.enroll("cy", write_wav(tmp_path / "cy.wav", alone)).speech_seconds > 28
