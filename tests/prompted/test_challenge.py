from collections import Counter

import numpy as np
import pytest

from streamid import Recognizer, UsageError, load_config
from streamid.prompted import Prompter, Question
from streamid.prompted.question import PrivateQuestion, normal_answer
from tests.prompted.support import DIGITS, FORMAT, PAUSE, RATE, reply, takes_of, verdict
from tests.support import pcm, pieces, speech


def test_prompts_are_new_each_time_and_use_every_digit(prompter):
    prompts = [prompter.challenge("ana").prompt.digits for _ in range(100)]
    assert {len(prompt) for prompt in prompts} == {6} and len(set(prompts)) > 97
    assert min(Counter("".join(prompts))[digit] for digit in "0123456789") > 20


@pytest.mark.usefixtures("known_prompt")
class TestReplies:
    def test_the_right_voice_and_digits_are_accepted_at_the_pause_however_audio_is_cut(
        self, recognizer, prompter
    ):
        audio = reply("ana", DIGITS[:3]) + PAUSE[: 3 * RATE] + reply("ana", DIGITS[3:])
        results = []
        for size in (333, 1 << 20):
            stream = recognizer.stream(prompter.challenge("ana"), FORMAT)
            results.append([event for piece in pieces(audio + PAUSE, size) for event in stream.feed(piece)])
        ((result,), (other,)) = results
        assert result == other and (result.decision, result.final) == ("accept", True)
        assert result.time < len(audio) / FORMAT.bytes_per_second + 1.2

    @pytest.mark.parametrize("digits", ["908806", "357291", "537241", "35724", "3572410", "0123456789" * 2])
    def test_the_right_voice_with_other_digits_is_rejected(self, recognizer, prompter, digits):
        challenge = prompter.challenge("ana")
        assert verdict(recognizer, challenge, reply("ana", digits)) == ("reject", "digits")
        assert challenge.question is None

    def test_an_old_recording_of_talk_is_rejected(self, recognizer, prompter):
        talk = pcm(speech("ana", "turn1", RATE))
        assert verdict(recognizer, prompter.challenge("ana"), talk) == ("reject", "digits")

    def test_another_voice_is_rejected_and_not_asked_the_question(self, recognizer, prompter):
        challenge = prompter.challenge("ana")
        assert verdict(recognizer, challenge, reply("bo", DIGITS))[0] == "reject"
        with pytest.raises(UsageError, match="no question"):
            challenge.answer("Señor Whiskers")

    @pytest.mark.parametrize("audio", [b"", PAUSE])
    def test_silence(self, recognizer, prompter, audio):
        assert verdict(recognizer, prompter.challenge("ana"), audio)[0] == "no_speech"

    def test_a_prompt_serves_one_stream(self, recognizer, prompter):
        verdict(recognizer, challenge := prompter.challenge("ana"), PAUSE)
        with pytest.raises(UsageError, match="another stream"):
            recognizer.stream(challenge, FORMAT)

    def test_a_prompt_expires_by_the_clock_and_by_the_audio(self, recognizer, prompter, monkeypatch):
        audio = reply("ana", DIGITS)
        assert verdict(recognizer, prompter.challenge("ana"), PAUSE * 9 + audio) == ("reject", "expired")
        challenge = prompter.challenge("ana")
        monkeypatch.setattr("streamid.prompted.challenge.monotonic", lambda: np.inf)
        assert verdict(recognizer, challenge, audio) == ("reject", "expired")


class TestQuestion:
    @pytest.fixture
    def asked(self, store, inconclusive):
        with Recognizer(store) as recognizer:
            challenge = Prompter(recognizer).challenge("ana")
            first, question = recognizer.stream(challenge, FORMAT).play([reply("ana", DIGITS)])
        assert (first.decision, first.final) == ("undecided", False)
        assert isinstance(question, Question) and (question.question, question.tries) == ("First pet?", 2)
        return challenge

    @pytest.mark.parametrize(
        ("answers", "decision"),
        [(["Rex", " senor  WHISKERS!"], "accept"), (["Rex", "x" * 999], "reject"), ([None], "undecided")],
    )
    def test_answers_are_limited(self, asked, answers, decision):
        *earlier, last = map(asked.answer, answers)
        assert not any(one.final for one in earlier) and (last.decision, last.final) == (decision, True)
        with pytest.raises(UsageError, match="no question"):
            asked.answer("Señor Whiskers")

    @pytest.mark.parametrize(("llr", "decision"), [(0.5, "reject"), (2.3, "undecided"), (5.0, "accept")])
    def test_only_a_voice_that_few_strangers_match_is_asked(
        self, recognizer, prompter, known_prompt, monkeypatch, llr, decision
    ):
        monkeypatch.setattr("streamid.scoring.gallery.Scores.llr", lambda *_: llr)
        monkeypatch.setattr("streamid.prompted.models.DigitModels.voice_llr", lambda *_: llr)
        challenge = prompter.challenge("ana")
        assert verdict(recognizer, challenge, reply("ana", DIGITS)) == (decision, "voice")
        assert (challenge.question is not None) == (decision == "undecided")

    def test_too_little_speech_is_not_accepted(self, store, known_prompt):
        with Recognizer(store, load_config(decisions={"min_speech_seconds": 15})) as recognizer:
            challenge = Prompter(recognizer).challenge("ana")
            assert verdict(recognizer, challenge, reply("ana", DIGITS)) == ("undecided", "voice")

    def test_a_late_answer_is_rejected(self, asked, monkeypatch):
        monkeypatch.setattr("streamid.prompted.challenge.monotonic", lambda: np.inf)
        assert asked.answer("Señor Whiskers").reason == "expired"

    def test_the_answer_is_salted_and_not_in_the_store(self, recognizer, store):
        kept = PrivateQuestion.among(recognizer.store.attachments("ana"))
        assert kept.digest != PrivateQuestion.new("First pet?", "Señor Whiskers").digest
        assert not any(b"whiskers" in file.read_bytes().lower() for file in store.parent.iterdir())

    def test_normal_answers_keep_what_tells_words_apart(self):
        assert normal_answer("Straße 7, Köln") == normal_answer("STRASSE7 koln")
        assert normal_answer("कि") != normal_answer("का")

    @pytest.mark.parametrize(("question", "answer"), [(" ", "Rex"), ("\ud800", "Rex"), ("Pet?", "?! .")])
    def test_bad_texts_are_refused(self, prompter, question, answer):
        with pytest.raises(UsageError, match="must"):
            prompter.set_question("ana", question, answer)


def test_a_voice_on_the_watchlist_is_not_accepted(recognizer, prompter, known_prompt):
    recognizer.enroll("watchlist-1", [take.clip for take in takes_of("ana")])
    assert verdict(recognizer, prompter.challenge("ana"), reply("ana", DIGITS)) == ("reject", "watchlist")


def test_an_open_question_does_not_outlast_its_person(recognizer, prompter, inconclusive):
    verdict(recognizer, challenge := prompter.challenge("ana"), reply("ana", DIGITS))
    recognizer.store.remove("ana")
    assert challenge.answer("Señor Whiskers").decision != "accept"
