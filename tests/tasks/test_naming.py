import math

import numpy as np
import pytest

from streamid import AudioFormat, Identify, Recognizer, load_config
from streamid.audio import files
from streamid.audio.clips import Clip
from streamid.scoring.statistics import Statistics
from streamid.tasks.naming import ErrorBudget, Phrase
from streamid.training.channels import at_level
from streamid.training.hearing import hear
from tests.support import SHARED, needs_shared, recording, speech

FLOATS = AudioFormat(encoding="f32le")


@pytest.fixture
def heard(recognizer):
    recognizer.refresh()
    return lambda voice, part: hear(recognizer.pipeline, speech(voice, part), 16_000)


def test_the_rates_of_a_voices_tests_add_up_to_the_one_that_is_set(recognizer, heard):
    budget, turn, margins, spent = ErrorBudget(), heard("stranger", "turn1"), np.arange(0, 12, 0.01), 0.0
    for _ in range(40):
        budget.spend(15)
        spent += math.exp(-next(m for m in margins if budget.allows(m, turn, recognizer.gallery)))
    assert 0.9 < spent <= 1


def test_a_new_turn_brings_a_new_budget_only_to_a_new_voice(recognizer, heard):
    budget = ErrorBudget()
    budget.spend(600)
    budget.end_turn(heard("stranger", "enroll"))
    assert not budget.allows(3, heard("stranger", "turn1"), recognizer.gallery)
    assert budget.allows(3, heard("ana", "turn1"), recognizer.gallery)


def test_someone_who_first_speaks_late_is_named_promptly(recognizer):
    before = np.resize(speech("stranger", "enroll"), 240 * 16_000)
    events = recognizer.stream(Identify(), FLOATS).play([before, speech("ana", "turn1")])
    assert 240 < next(event.time for event in events if event.speaker) < 243
    assert events[-1].speaker == "ana"


@pytest.mark.parametrize(("usual", "later", "sunk"), [(8, 3, True), (8, 6, False), (2, 0.5, False)])
def test_a_phrase_is_judged_by_the_turns_earlier_ones(usual, later, sunk):
    phrase, block = Phrase(Statistics()), Statistics()
    block.seconds = 0.24
    alarms = [
        phrase.hear(block, watching=True) and phrase.has_sunk(llr) for llr in [usual] * 40 + [later] * 3
    ]
    assert not any(alarms[:40]) and any(alarms) == sunk


@needs_shared
@pytest.mark.parametrize(("owner", "stranger"), [("4323", "6345"), ("4323", "6455"), ("4570", "652")])
@pytest.mark.parametrize("model", [None, SHARED / "models/campplus.onnx"], ids=["default", "campplus"])
def test_a_name_ends_with_its_speaker_after_overlap(tmp_path, model, owner, stranger):
    if model:
        pytest.importorskip("onnxruntime")

    def session(name, number):
        return files.read(sorted((SHARED / "speech/dev" / name).iterdir())[number], 16_000)

    own, audio = session(owner, 1), at_level(session(stranger, 0)[: 30 * 16_000], -36)
    audio[: 15 * 16_000] += at_level(own[15 * 16_000 : 30 * 16_000], -26)
    with Recognizer(tmp_path / "s.db", load_config(recognition={"pretrained": model})) as recognizer:
        recognizer.enroll(owner, [Clip.at_full_scale(own[: 8 * 16_000], 16_000)])
        recognizer.enroll("ana", recording("ana", "enroll"))
        events = recognizer.stream(Identify(), FLOATS).play([audio])
    assert 12 < max(event.time for event in events if event.speaker) <= 18
