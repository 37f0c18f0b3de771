"""Rests of the built-in models. Those of a pretrained one are with its own tests."""

from itertools import groupby

import numpy as np
import pytest

from streamid import Identify
from streamid.models.following import Continuity
from streamid.scoring.gallery import Gallery
from streamid.tasks.call import Call
from streamid.tasks.task import Task, Together
from tests.support import pcm, pieces, recording, speech


def talk(voice):
    return pcm(np.concatenate([speech(voice, f"turn{number}") for number in (1, 2, 3)]))


class Notes(Task):
    is_settled = True

    def __init__(self):
        self.blocks = []

    def hear(self, block):
        self.blocks.append((block.end, block.speech_seconds, block.statistics.seconds, block.continuity))
        yield from ()
        return []


def test_a_settled_voice_is_scored_less_often_and_named_as_often(recognizer, monkeypatch):
    score, looks = Gallery.score, []
    monkeypatch.setattr(Gallery, "score", lambda *asked: looks.append(1) or score(*asked))
    events = recognizer.stream(Identify()).play([talk("bo")])
    resting = len(looks)
    monkeypatch.setattr(Identify, "is_settled", False)
    awake = recognizer.stream(Identify()).play([talk("bo")])
    assert resting < 0.6 * (len(looks) - resting)
    assert [(e.time, e.speaker) for e in events] == [(e.time, e.speaker) for e in awake]


def test_a_rest_puts_speech_off_for_about_a_second_and_loses_none(recognizer):
    recognizer.stream(notes := Notes()).play([talk("bo")])
    _, spoken, given, _ = np.array(notes.blocks).T
    assert 0.6 < np.cumsum(spoken - given).max() < 0.9
    assert given.sum() == pytest.approx(spoken.sum())


def test_short_words_do_not_stretch_a_rest(recognizer, monkeypatch):
    score, looks, stream = Gallery.score, [], recognizer.stream(Identify())
    monkeypatch.setattr(Gallery, "score", lambda *asked: looks.append(stream.result) or score(*asked))
    events = stream.play(word + bytes(22_400) for word in pieces(talk("bo"), 17_600))
    assert np.diff([event.time for event in [*looks, events[-1]] if event]).max() < 4


def test_the_scores_of_a_settled_voice_lag_by_a_few_seconds_of_speech_at_most(recognizer):
    events = recognizer.stream(Identify()).play([talk("bo")])
    repeats = [len(list(same)) for _, same in groupby(events, lambda event: event.scores)]
    assert 8 < max(repeats) < 30


def test_a_claim_that_wakes_a_stream_with_a_backlog_changes_no_other_event(recognizer):
    def events(cut, woken):
        stream = recognizer.stream(call := Call(Identify()))
        call.claim("bo", at=5)
        stream._intake.woken = woken
        return stream.play(pieces(talk("bo"), cut))

    for cut in range(256_000, 290_000, 7680):
        assert events(cut, woken=True) == events(cut, woken=False)


def test_the_follower_hears_a_change_of_voice_and_no_other(recognizer):
    recognizer.stream(notes := Notes()).play([first := talk("bo"), talk("ana")])
    (change,) = (time for time, *_, continuity in notes.blocks if continuity == Continuity.CHANGED)
    assert 0 < change - len(first) / 32_000 < 2


def test_one_unsettled_task_keeps_the_models_awake(recognizer):
    notes = Notes()
    notes.is_settled = False
    recognizer.stream(Together(Identify(), notes)).play([talk("bo")])
    assert all(spoken == given for _, spoken, given, _ in notes.blocks)


@pytest.mark.parametrize("change", ["removed", "listed"])
def test_a_change_in_the_store_does_not_wait_for_the_end_of_a_rest(recognizer, monkeypatch, change):
    monkeypatch.setattr("streamid.tasks.identify.REST_SECONDS", 60)
    call = Call(Identify())
    call.claim("bo")
    stream = recognizer.stream(call)
    stream.feed(audio := talk("bo"))
    stream.feed(audio[:96_000])
    assert call.is_settled
    if change == "removed":
        recognizer.store.remove("bo")
    else:
        recognizer.enroll("watchlist-1", recording("bo", "turn2"), insist=True)
    recognizer.refresh()
    events = [event for piece in pieces(audio[96_000:112_000], 640) for event in stream.feed(piece)]
    assert [e.decision for e in events if e.type == "verification"] == [
        "not_enrolled" if change == "removed" else "revoked"
    ]
    assert change == "listed" or not any(e.speaker for e in events if e.type == "identity")
