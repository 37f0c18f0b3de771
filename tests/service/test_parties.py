"""Two people are never enrolled or judged as one, whichever way their audio arrives."""

import io
from contextlib import nullcontext

import numpy as np
import pytest

from streamid import (
    AudioError,
    AudioFormat,
    ChannelsDifferError,
    EnrollmentError,
    NotEnrolledError,
    UsageError,
    Verify,
)
from streamid.tasks.enroll import Record
from tests.audio.support import Pipe, in_turns
from tests.support import pcm, pieces, speech, tones, write_wav

ANA, BO, CY = (speech(voice, "enroll") for voice in ("ana", "bo", "stranger"))
TURN = np.frombuffer(pcm(speech("bo", "turn1")), "<i2")
AGENT_FIRST = in_turns(ANA, BO, 6)
RATE = {"sample_rate": 16_000}


def test_every_form_of_a_recording_gives_one_answer(recognizer, tmp_path):
    path = write_wav(tmp_path / "a.wav", speech("bo", "turn1"))
    expected, data = recognizer.identify(path).scores, path.read_bytes()
    assert recognizer.identify(path).speaker == "bo"
    (behind_a_prefix := io.BytesIO(b"junk" + data)).seek(4)
    (just_written := io.BytesIO()).write(data)
    for audio in (str(path), data, memoryview(data), *[behind_a_prefix] * 2, just_written, Pipe(data)):
        assert recognizer.identify(audio).scores == expected
    both = np.stack([TURN, TURN])
    for audio in (
        TURN,
        TURN.astype(int),
        TURN.astype("i4") << 16,
        TURN / 32768,
        both,
        both.T,
        TURN.tobytes(),
    ):
        assert recognizer.identify(audio, **RATE).scores == pytest.approx(expected, abs=0.05)
    with path.open("rb") as file:
        assert recognizer.verify("bo", file).decision == "accept" and not file.closed
    first, second = np.array_split(CY, 2)
    assert recognizer.enroll("cy", first, **RATE).added_seconds > 5
    assert recognizer.enroll("cy", write_wav(tmp_path / "b.wav", second).read_bytes()).added_seconds > 5


@pytest.mark.parametrize(
    ("audio", "options", "error", "cause"),
    [
        (TURN, {}, AudioError, "needs its sample_rate"),
        (TURN[:0], RATE, AudioError, "holds no audio"),
        (TURN > 0, RATE, AudioError, "integers or floats"),
        (TURN * np.nan, RATE, AudioError, "NaN"),
        (TURN, RATE | {"channel": 2}, AudioError, "no channel 2"),
        (TURN, RATE | {"channel": 0}, UsageError, "counted from 1"),
        (TURN, RATE | {"max_seconds": 1}, AudioError, "longer than 1 s"),
        (TURN, {"samplerate": 16_000}, TypeError, "samplerate"),
        (b"", {}, AudioError, "empty"),
        (io.StringIO("a.wav"), {}, UsageError, "open as binary"),
    ],
)
def test_bad_audio_is_named(recognizer, audio, options, error, cause):
    with pytest.raises(error, match=cause):
        recognizer.identify(audio, **options)


def test_the_commands_on_a_call_with_a_party_on_each_channel(cli, tmp_path):
    call = write_wav(tmp_path / "call.wav", AGENT_FIRST)
    records = cli("identify", call, "--json").records
    assert [(record["channel"], record["speaker"]) for record in records] == [(1, "ana"), (2, "bo")]
    (trials := tmp_path / "trials").write_text(f"bo {call}")
    for words in (["verify", "bo", call], ["verify", "--trials", trials], ["enroll", "bo", call]):
        refused = cli(*words)
        assert (refused.status, refused.out) == (2, "") and refused.err.endswith("with --channel N\n")
        assert cli(*words, "--channel", 2).status == 0
    assert cli("verify", "bo", call, "--channel", 1).status == 1


def test_crosstalk_is_not_taken_for_a_channels_own_speech(recognizer):
    clean, leaky = (recognizer.identify(AGENT_FIRST @ [[1, leak], [leak, 1]], **RATE) for leak in (0, 0.08))
    assert (leaky.status, leaky.speaker, leaky.reason) == ("undecided", None, "several_voices")
    assert [one["speaker"] for one in leaky.to_dict()["channels"]] == ["ana", "bo"]
    assert leaky.speech_seconds == pytest.approx(clean.speech_seconds, rel=0.15)


@pytest.mark.parametrize("late", [0, 4 * 16_000])
def test_a_channel_without_speech_is_no_party(recognizer, late):
    beeps = tones(900, seconds=12) * (np.arange(12 * 16_000) // 3000 % 2)
    audio = np.stack([beeps, np.r_[np.zeros(late), BO][: len(beeps)]], axis=1)
    assert recognizer.verify("bo", audio, **RATE).decision == "accept"
    record = Record()
    live = [
        recognizer.stream(task, AudioFormat(channels=2)).play(pieces(pcm(audio), size))
        for task, size in ((Verify("bo"), 700), (Verify("bo"), 1 << 20), (record, 700))
    ]
    assert live[0] == live[1] and live[0][-1].decision == "accept" and record.speech_seconds > 5


def test_a_party_is_heard_after_its_hold_music(recognizer):
    beeps = tones(900, seconds=5) * (np.arange(5 * 16_000) // 3000 % 2)
    audio = np.r_[np.stack([beeps, BO[: len(beeps)]], axis=1), AGENT_FIRST]
    with pytest.raises(ChannelsDifferError):
        recognizer.stream(Record(), AudioFormat(channels=2)).play([pcm(audio)])


@pytest.mark.parametrize("size", [700, 1 << 20])
def test_a_live_call_is_not_rejected_for_its_agent(recognizer, size):
    def play(task, audio=AGENT_FIRST, **choice):
        return recognizer.stream(task, AudioFormat(channels=2, **choice)).play(pieces(pcm(audio), size))

    for task in (Record(), verify := Verify("bo")):
        with pytest.raises(ChannelsDifferError):
            play(task)
    assert verify.result.decision == "undecided"
    assert play(Verify("bo"), channel=2)[-1].decision == "accept"
    for wiring in ([1, 0], [1, -1]):
        decisions = [play(Verify(claim), BO[:, None] * wiring)[-1].decision for claim in ("bo", "ana")]
        assert decisions == ["accept", "reject"]


@pytest.mark.parametrize(("seconds", "turn"), [(11, 2), (11, 4), (20, 3)])
def test_two_voices_are_refused_under_any_preset(each_preset, seconds, turn):
    talk = in_turns(CY, BO, turn).sum(1)[: seconds * 16_000]
    with pytest.raises(EnrollmentError, match=r"more than one person.*`channel`.*`without`"):
        each_preset.enroll("cy", talk, **RATE)


def test_whoever_knows_that_it_is_one_person_can_insist(cli, tmp_path):
    talk = write_wav(tmp_path / "talk.wav", in_turns(CY, BO).sum(1))
    refusal = cli("enroll", "cy", talk).err
    assert all(flag in refusal for flag in ("--channel N", "--without NAME", "--insist"))
    assert cli("enroll", "cy", talk, "--insist").status == 0


def test_a_short_turn_is_found_in_a_long_recording(recognizer):
    with pytest.raises(EnrollmentError, match="more than one person"):
        recognizer.enroll("cy", np.concatenate([CY] * 5 + [BO[: 6 * 16_000], CY]), **RATE)


@pytest.mark.parametrize("form", [lambda call: call, lambda call: call.sum(1)], ids=["stereo", "mono"])
def test_the_agent_can_be_left_out(cli, recognizer, tmp_path, form):
    call = write_wav(tmp_path / "call.wav", form(in_turns(ANA, CY)))
    for wrong in ([], ["--without", "bo"]):
        assert cli("enroll", "cy", call, *wrong).status == 2
    assert cli("enroll", "cy", call, "--without", "ana").status == 0
    decisions = [recognizer.verify("cy", speech(v, "turn1"), **RATE).decision for v in ("stranger", "ana")]
    assert decisions == ["accept", "reject"]


@pytest.mark.parametrize(
    ("voice", "name", "outcome"),
    [
        (CY, "ana", nullcontext()),
        (ANA, "ana", pytest.raises(EnrollmentError, match="nobody speaks but 'ana'")),
        (CY, "nobody", pytest.raises(NotEnrolledError)),
    ],
)
def test_leaving_someone_out_of_one_voice(recognizer, voice, name, outcome):
    with outcome:
        kept = recognizer.enroll("cy", voice, without=name, **RATE).added_seconds
        assert kept == recognizer.enroll("cy", voice, replace=True, **RATE).added_seconds
