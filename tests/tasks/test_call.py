import numpy as np
import pytest

from streamid import AudioFormat, Identify, Recognizer, load_config
from streamid.audio import files
from streamid.audio.clips import Clip
from streamid.tasks.call import Call
from tests.support import SHARED, needs_shared, pcm, pieces, recording, speech, upsampled_call


def talk(voice, parts=(1, 2, 3)):
    return pcm(np.concatenate([speech(voice, f"turn{number}") for number in parts]))


def finals(events):
    return [(e.claim, e.decision) for e in events if e.type == "verification" and e.final]


def claiming(recognizer, name, main=None):
    task = Call(main)
    task.claim(name)
    return recognizer.stream(task, AudioFormat())


def late_claim(recognizer, audio, name):
    """The stream, and the answer to a claim made after this audio, with no more to come yet."""
    stream = recognizer.stream(task := Call())
    stream.feed(audio)
    task.claim(name, at=len(audio) / 32_000)
    return stream, stream.wake()


def test_a_caller_who_stays_is_never_revoked(each_preset):
    assert finals(claiming(each_preset, "bo").play([talk("bo")] * 3)) == [("bo", "accept")]


def test_an_accept_is_revoked_when_someone_else_takes_over(each_preset):
    stream = claiming(each_preset, "bo")
    assert finals(stream.feed(talk("bo"))) == [("bo", "accept")]
    assert finals(stream.play([talk("ana"), talk("bo")])) == [("bo", "revoked")]


@pytest.mark.parametrize("refusal", ["not_enrolled", "locked", None])
def test_another_claim_does_not_end_the_watch_on_an_accept(recognizer, refusal):
    stream = claiming(recognizer, "bo")
    stream.feed(talk("bo"))
    stream.task.claim("ana", attempt=2, refusal=refusal)
    assert ("bo", "revoked") in finals(stream.play([talk("ana")] * 2))


def test_a_late_claim_is_answered_from_the_speech_so_far(each_preset):
    assert finals(late_claim(each_preset, talk("bo"), "bo")[1]) == [("bo", "accept")]


def test_a_late_claim_that_caution_delays_uses_the_earlier_speech(recognizer):
    recognizer.store.remove("ana")
    recognizer.enroll("cy", recording("stranger", "enroll"))
    call = upsampled_call(np.concatenate([speech("bo", "turn1"), speech("bo", "turn2")])[: 8 * 16_000])
    assert finals(late_claim(recognizer, pcm(call), "bo")[1]) == [("bo", "accept")]


def test_a_late_claim_is_not_accepted_on_an_earlier_speaker(each_preset):
    stream, answer = late_claim(each_preset, talk("bo") + talk("ana")[: 3 * 32_000], "bo")
    assert finals(answer + stream.play([talk("ana")] * 2)) == [("bo", "reject")]


def after_a_pause(words):
    return bytes(64_000) + pcm(words[words.argmax() - 800 :][:12_000])


def test_a_late_claim_uses_the_speech_before_a_pause_if_that_after_it_agrees(recognizer):
    audio = talk("bo") + after_a_pause(speech("bo", "turn3"))
    assert finals(late_claim(recognizer, audio, "bo")[1]) == [("bo", "accept")]


@needs_shared
@pytest.mark.parametrize("stranger", ["6345", "6455"])
def test_a_lookalike_who_speaks_after_a_pause_does_not_pass_on_the_earlier_speech(tmp_path, stranger):
    own, other = (files.read(files.find(SHARED / "speech/dev" / n)[1], 16_000) for n in ("4323", stranger))
    with Recognizer(tmp_path / "s.db") as recognizer:
        recognizer.enroll("owner", [Clip.at_full_scale(own[: 15 * 16_000], 16_000)])
        before = pcm(own[15 * 16_000 : 23 * 16_000])
        assert finals(late_claim(recognizer, before, "owner")[1]) == [("owner", "accept")]
        for words in np.split(other[: 20 * 16_000], 4):
            assert not finals(late_claim(recognizer, before + after_a_pause(words), "owner")[1])


def test_a_late_claim_is_not_rejected_on_an_earlier_speaker(each_preset):
    stream, answer = late_claim(each_preset, talk("ana") + talk("bo")[: 2 * 32_000], "bo")
    assert finals(answer + stream.play([talk("bo", [2, 3])])) == [("bo", "accept")]


def test_claims_are_answered_in_silence_and_closed_in_turn(each_preset):
    stream, (answer,) = late_claim(each_preset, bytes(32_000), "bo")
    assert (answer.decision, answer.llr, answer.final) == ("undecided", None, False)
    stream.task.claim("ana", attempt=2, refusal="locked")
    assert finals(stream.finish()) == [("bo", "no_speech"), ("ana", "locked")]


def test_events_do_not_depend_on_how_audio_arrives(each_preset):
    def outline(stream, chunks):
        return [(e.type, e.time, getattr(e, "decision", None)) for e in chunks + stream.finish()]

    whole, cut = (claiming(each_preset, "bo", Identify()) for _ in range(2))
    bits = pieces(talk("bo", [1]), 333)
    early = cut.feed(bits[0]) + cut.wake() + [event for bit in bits[1:] for event in cut.feed(bit)]
    assert outline(cut, early) == outline(whole, whole.feed(talk("bo", [1])))


def test_someone_removed_in_mid_call_is_no_longer_accepted(recognizer):
    stream = claiming(recognizer, "bo")
    stream.feed(talk("bo"))
    recognizer.store.remove("bo")
    recognizer.refresh()
    assert finals(stream.play([talk("bo")])) == [("bo", "not_enrolled")]


@pytest.mark.parametrize(("voices", "alerts"), [(["ana", "bo", "bo"], ["bo"]), (["ana", "stranger"], [])])
def test_a_listed_voice_raises_one_alert(store, voices, alerts):
    with Recognizer(store, load_config(server={"calls": {"watchlist": ["b*"]}})) as recognizer:
        events = recognizer.stream(Call()).play(map(talk, voices))
    assert [event.speaker for event in events] == alerts
