import soxr

from tests.support import speech, write_wav


def test_one_person_is_no_measure(cli):
    cli("speakers", "remove", "ana")
    outcome = cli("rates")
    assert outcome.status == 2 and "at least two" in outcome.err


def test_different_voices_make_no_errors_and_near_copies_do(cli, tmp_path):
    (apart,) = cli("rates", "--json").records
    assert (apart["people"], apart["claims"], apart["false_accepts"], apart["strangers_named"]) == (
        2,
        2,
        0,
        0,
    )

    copy = soxr.resample(speech("bo", "enroll")[:160_000], 16_000 * 1.01, 16_000)
    cli("enroll", "cy", write_wav(tmp_path / "a.wav", copy), "--insist")
    (alike,) = cli("rates", "--json").records
    assert (alike["claims"], alike["plain_false_accepts"]) == (6, 2 / 6)
    assert "Impostors accepted: 33.33% (set: 1%" in cli("rates").out
    assert "(set: none" in cli("rates", "--config", "personal").out
