"""With the real CAM++, where it is at hand."""

import shutil

import numpy as np
import pytest

from streamid import AudioFormat, Identify, Recognizer, Verify, load_config
from streamid.frontend.bands import Band
from streamid.models.pretrained.embedder import Embedder
from streamid.tasks.call import Call
from tests.support import SHARED, needs_shared, pcm, pieces, recording, speech

pytest.importorskip("onnxruntime", reason="needs the extra `onnx`, and so Python 3.14")
pytestmark = needs_shared

CAMPPLUS = SHARED / "models" / "campplus.onnx"


@pytest.fixture(scope="module")
def campplus(tmp_path_factory, master_store):
    store = shutil.copy(master_store, tmp_path_factory.mktemp("campplus"))
    with Recognizer(store, load_config(recognition={"pretrained": CAMPPLUS})) as recognizer:
        yield recognizer


def test_campplus_is_shipped_calibrated(campplus):
    assert campplus.identify(recording("bo", "turn1")).speaker == "bo"
    accepted = campplus.verify("ana", recording("ana", "turn1"))
    assert accepted.decision == "accept" and accepted.time < 3
    assert campplus.verify("ana", recording("bo", "turn1")).decision == "reject"


@pytest.mark.parametrize("rate", [16_000, 8000])
def test_before_its_first_embedding_campplus_leans_neither_way(campplus, rate):
    stream = campplus.stream(Verify("ana"), AudioFormat(rate))
    events = stream.feed(pcm(speech("ana", "turn1", rate)))[:3]
    assert len(events) == 3
    assert all(abs(event.llr) < 1.5 for event in events)


def test_campplus_follows_a_change_of_speaker_without_a_pause(campplus):
    talk = np.concatenate([speech("ana", "enroll")[:176_000], speech("bo", "turn2")[4000:]])
    events = campplus.stream(Identify()).play([pcm(talk)])
    assert {event.speaker for event in events if 3 < event.time < 11} <= {"ana", None}
    assert max(event.time for event in events if event.speaker == "ana") < 13
    assert events[-1].speaker == "bo"


@pytest.fixture
def embedded_seconds(monkeypatch):
    embed, lengths = Embedder.__call__, []

    def counted(embedder, stretches):
        lengths.extend(len(power) / 100 for power, _ in stretches)
        return embed(embedder, stretches)

    monkeypatch.setattr(Embedder, "__call__", counted)
    return lengths


def talk(voice):
    return np.concatenate([speech(voice, f"turn{number}") for number in (1, 2, 3)])


def test_campplus_rests_on_a_settled_voice_however_the_audio_is_cut(campplus, embedded_seconds):
    audio = pcm(np.tile(talk("bo"), 2))
    events = campplus.stream(Identify()).play([audio])
    assert sum(embedded_seconds) < 0.25 * len(audio) / 32_000
    assert np.mean([event.speaker == "bo" for event in events]) > 0.9
    assert campplus.stream(Identify()).play(pieces(audio, 999)) == events


def test_a_resting_campplus_wakes_for_a_claim_and_for_a_takeover(campplus, embedded_seconds):
    stream = campplus.stream(call := Call())
    stream.feed(audio := pcm(talk("bo")))
    embedded_seconds.clear()
    call.claim("bo", at=len(audio) / 32_000)
    assert [event.decision for event in stream.wake()] == ["accept"] and embedded_seconds
    assert not stream.feed(audio)
    (revoked,) = stream.feed(pcm(talk("ana")[:160_000]))
    assert revoked.decision == "revoked"


def test_a_claim_just_after_a_pause_is_judged_on_whoever_speaks_now(campplus):
    stream = campplus.stream(call := Call())
    stream.feed(audio := pcm(talk("bo")) + bytes(96_000) + pcm(speech("ana", "turn1")[:16_000]))
    call.claim("bo", at=len(audio) / 32_000)
    assert [event.decision for event in stream.wake()] == ["undecided"]


def test_campplus_agrees_with_sherpa_onnx(campplus):
    sherpa = pytest.importorskip("sherpa_onnx")
    peer = sherpa.SpeakerEmbeddingExtractor(sherpa.SpeakerEmbeddingExtractorConfig(model=str(CAMPPLUS)))
    samples = speech("ana", "enroll")[:64_000]  # whole 2 s segments: its runtime pools a partial one wrongly
    stream = peer.create_stream()
    stream.accept_waveform(16_000, samples)
    stream.input_finished()
    theirs = np.array(peer.compute(stream))
    embedder = campplus.pipeline.ensemble.models[0].embedder
    power = embedder.filterbank.power(np.pad(samples, 120, "symmetric")[None], 16_000, Band.WIDE)
    assert embedder([(power[0], Band.WIDE)])[0] @ theirs / np.linalg.norm(theirs) > 0.999


def test_a_look_after_a_pause_is_not_lost_to_digital_silence(campplus):
    own = speech("bo", "turn2")
    for silence in range(96_000, 103_680, 1920):
        stream = campplus.stream(call := Call())
        stream.feed(audio := pcm(talk("bo")) + bytes(silence) + pcm(own[own.argmax() - 800 :][:19_200]))
        call.claim("bo", at=len(audio) / 32_000)
        assert [event.decision for event in stream.wake()] == ["accept"]
