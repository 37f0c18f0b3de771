"""Audio that cannot be judged gets a reason, through every interface."""

import dataclasses

import numpy as np
import pytest

from clients.replay.carriers import Twilio
from streamid import EnrollmentError, Recognizer, load_config
from streamid.scoring.gallery import Gallery
from tests.server.support import call, of_type, talk
from tests.support import pcm, recording, speech, write_wav


def overdriven(samples, gain):
    return np.clip(gain * samples / np.abs(samples).max(), -1, 1)


def noisy(samples, snr_db):
    noise = np.random.default_rng(0).standard_normal(len(samples)) * samples.std()
    return samples + noise * 10 ** (-snr_db / 20)


@pytest.fixture
def held_back(monkeypatch):
    """As if the others in the store scored as high as anyone."""
    score = Gallery.score
    monkeypatch.setattr(
        Gallery,
        "score",
        lambda *given: [dataclasses.replace(own, llrs=np.minimum(own.llrs, 0)) for own in score(*given)],
    )


@pytest.mark.parametrize(
    ("reason", "change"),
    [
        ("similar_voices", lambda samples: samples),
        ("clipping", lambda samples: overdriven(samples, 4)),
        ("noise", lambda samples: noisy(samples, 12)),
        ("too_little_speech", lambda samples: samples[:12_800]),
    ],
)
async def test_every_interface_says_why(server, recognizer, cli, held_back, tmp_path, reason, change):
    samples = change(speech("bo", "turn1"))
    path = write_wav(tmp_path / "a.wav", samples)

    async def streamed(**start):
        script = [{"type": "start", **start}, {"type": "audio", "data": pcm(samples)}, {"type": "stop"}]
        return (await server.exchange(script))[0][-1]["result"]

    results = [
        recognizer.identify(path).to_dict(),
        recognizer.verify("bo", path).to_dict(),
        *cli("identify", path, "--json").records,
        *cli("verify", "bo", path, "--json").records,
        await streamed(),
        await streamed(mode="verify", claim="bo"),
        (await server.api("POST /v1/identify", path))[1],
        (await server.api("POST /v1/verify?claim=bo", path))[1],
    ]
    answers = [(r.get("decision") or r["status"], r["reason"], r["quality"]["band"]) for r in results]
    assert answers == [("undecided", reason, "wide")] * 8
    assert f"undecided: {reason.replace('_', ' ')}" in cli("verify", "bo", path).out


async def test_a_call_says_why(server, held_back):
    last = of_type(await call(server, Twilio({"claim": "bo"}), talk("bo")), "verification")[-1]
    assert (last["decision"], last["reason"], last["final"]) == ("undecided", "similar_voices", True)
    assert last["quality"]["band"] == "narrow"


@pytest.mark.parametrize(
    ("reason", "change"), [("noise", lambda s: noisy(s, 2)), ("clipping", lambda s: overdriven(s, 60))]
)
@pytest.mark.parametrize(("llr", "refuted"), [(-8, False), (-25, True)])
def test_a_flaw_excuses_a_low_ratio(recognizer, monkeypatch, reason, change, llr, refuted):
    score = Gallery.score

    def lowered(*given):
        return [dataclasses.replace(s, llrs=0 * s.llrs + llr, plain_llrs=None) for s in score(*given)]

    monkeypatch.setattr(Gallery, "score", lowered)
    clean = speech("bo", "enroll")
    assert recognizer.verify("bo", clean, sample_rate=16_000).decision == "reject"
    claim = recognizer.verify("bo", change(clean), sample_rate=16_000)
    identity = recognizer.identify(change(clean), sample_rate=16_000)
    expected = ("reject", None, "unknown", None) if refuted else ("undecided", reason) * 2
    assert (claim.decision, claim.reason, identity.status, identity.reason) == expected and claim.final


def test_when_time_is_up_a_voice_that_was_only_held_back_is_not_rejected(store, held_back):
    with Recognizer(store, load_config(decisions={"max_verify_seconds": 4})) as recognizer:
        genuine, impostor = (recognizer.verify("bo", recording(voice, "turn1")) for voice in ("bo", "ana"))
    assert (genuine.decision, genuine.final, impostor.decision) == ("undecided", True, "reject")
    assert genuine.speech_seconds < 4.25


@pytest.mark.parametrize(
    ("advice", "change"),
    [("lower the microphone's gain", lambda s: overdriven(s, 200)), ("quieter", lambda s: noisy(s, 1))],
)
def test_enrolment_refuses_what_could_never_be_verified(recognizer, tmp_path, advice, change):
    path = write_wav(tmp_path / "a.wav", change(speech("stranger", "enroll")))
    with pytest.raises(EnrollmentError, match=advice):
        recognizer.enroll("cy", path)
    assert recognizer.enroll("cy", path, insist=True).quality.flaws


def test_a_lesser_flaw_is_enrolled_with_a_note(cli, tmp_path):
    outcome = cli("enroll", "cy", write_wav(tmp_path / "a.wav", noisy(speech("stranger", "enroll"), 12)))
    assert outcome.status == 0 and "cy: noise" in outcome.err


def test_the_order_of_an_enrolments_recordings_does_not_change_its_quality(recognizer, tmp_path):
    clipped = write_wav(tmp_path / "clipped.wav", 0.3 * overdriven(speech("stranger", "turn1"), 4))
    recordings = [clipped, recording("stranger", "enroll")]
    first = recognizer.enroll("cy", recordings).quality
    assert first.flaws == ["clipping"]
    assert recognizer.enroll("cy", recordings[::-1], replace=True).quality == first
