"""Which speech a transcript is taken to be of."""

import numpy as np
import pytest

from streamid import NotEnrolledError, StoreError
from streamid.integrations.attribution import Attributor
from tests.support import followed_by_a_stranger, pcm, phrase, pieces

FOLLOWED = followed_by_a_stranger("ana")


async def names(attributor, *script, rate=16_000):
    """A script has voices, which say a phrase; seconds of silence; and None where a transcript comes."""
    given = []
    for step in script:
        if step is None:
            given.append((await attributor.attribute()).speaker)
            continue
        samples = phrase(step, rate) if isinstance(step, str) else step
        for piece in pieces(pcm(np.zeros(int(step * rate)) if np.isscalar(samples) else samples), 640):
            attributor.hear(piece, rate, 1)
    return given


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        pytest.param(
            ["ana", 0.4, None, 0.4, "stranger", 0.4, None, 0.4, "bo", 0.4, None],
            ["ana", None, "bo"],
            id="prompt",
        ),
        pytest.param(["ana", 0.4, None, 0.3, None], ["ana", "ana"], id="in two parts"),
        pytest.param(["ana", 0.4, None, 9, None], ["ana", None], id="of nothing that was heard"),
        pytest.param(["stranger", 0.8, "ana", 0.4, None], [None], id="of two people"),
        pytest.param([FOLLOWED, 0.4, None], [None], id="with a stranger straight after"),
        pytest.param([FOLLOWED, "ana", 0.4, None], [None], id="with a stranger in between"),
        pytest.param([FOLLOWED[-24_000:], "ana", "ana", 0.4, None], [None], id="with a stranger before"),
        pytest.param(["ana", 0.8, "ana", 0.4, None], ["ana"], id="of two utterances"),
        pytest.param(
            ["stranger", 0.8, "stranger", 0.8, None, "ana", 0.6, None, 3, None],
            [None, None, "ana"],
            id="slow",
        ),
        pytest.param([90, "bo", 0.4, None], ["bo"], id="after a long silence"),
        pytest.param([None], [None], id="before any audio"),
    ],
)
async def test_a_transcript_is_named_only_if_it_can_be_no_one_elses(recognizer, script, expected):
    assert await names(Attributor(recognizer, None), *script) == expected


def test_the_sum_of_the_speech_would_let_that_stranger_through(recognizer):
    assert recognizer.identify(FOLLOWED, sample_rate=16_000).speaker == "ana"


async def test_speech_that_has_begun_meanwhile_is_left_for_the_next_transcript(recognizer):
    begun, rest = np.split(phrase("bo"), [16_000])
    script = "ana", 0.7, begun, None, rest, 2, None
    assert await names(Attributor(recognizer, None), *script) == ["ana", "bo"]


async def test_a_last_word_is_judged_with_its_utterance(recognizer):
    most, last_word = np.split(phrase("ana"), [-8000])
    assert await names(Attributor(recognizer, None), most, None, last_word, 0.3, None) == ["ana", "ana"]


async def test_a_change_of_rate_starts_afresh_and_time_runs_on(recognizer):
    attributor = Attributor(recognizer, None)
    await names(attributor, "stranger", 1)
    assert await names(attributor, "ana", 0.4, None, rate=48_000) == ["ana"]
    seconds = (len(phrase("stranger")) + len(phrase("ana"))) / 16_000 + 1.4
    assert (await attributor.attribute()).time == pytest.approx(seconds, abs=0.01)


async def test_a_store_that_fails_lets_nobody_through(recognizer, monkeypatch):
    def fail():
        raise StoreError("away")

    attributor = Attributor(recognizer, "ana")
    assert await names(attributor, "ana", 0.4, None) == ["ana"]
    monkeypatch.setattr(recognizer, "refresh", fail)
    assert not attributor.lets_through(await attributor.attribute())


def test_a_name_that_is_not_enrolled_is_refused(recognizer):
    with pytest.raises(NotEnrolledError):
        Attributor(recognizer, ["ana", "anna"])
