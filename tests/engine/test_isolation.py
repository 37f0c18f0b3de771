"""A model's exception ends the stream that caused it, and changes nothing for the rest of its batch."""

import asyncio

import numpy as np
import pytest

from streamid import AudioFormat, Engine, Identify
from streamid.frontend.bands import Band
from streamid.scoring.gallery import Gallery
from tests.support import converse, pcm, speech


def break_observing(recognizer, monkeypatch):
    model = recognizer.pipeline.ensemble.models[-1]
    observe = model.observe

    def observe_or_fail(blocks, band, states):
        if any(np.abs(samples).max() > 100 for samples in blocks.samples):
            raise RuntimeError("the model failed")
        return observe(blocks, band, states)

    monkeypatch.setattr(model, "observe", observe_or_fail)
    return AudioFormat(encoding="f32le"), speech("ana", "turn1") * np.float32(10_000)


def break_scoring(recognizer, monkeypatch):
    score = Gallery.score

    def score_or_fail(gallery, voices):
        if any(Band.WIDE not in voice.vectors for voice in voices):
            raise RuntimeError("the model failed")
        return score(gallery, voices)

    monkeypatch.setattr(Gallery, "score", score_or_fail)
    return AudioFormat(8000), pcm(speech("ana", "turn1", 8000))


@pytest.mark.parametrize("breaking", [break_observing, break_scoring])
async def test_only_the_stream_at_fault_ends(recognizer, monkeypatch, breaking):
    audio = pcm(speech("bo", "turn1"))
    alone = recognizer.stream(Identify()).play([audio])
    async with Engine(recognizer) as engine:
        bad_format, bad_audio = breaking(recognizer, monkeypatch)
        streams = [(await engine.open(Identify()), audio) for _ in range(3)]
        streams.insert(1, (await engine.open(Identify(), bad_format), bad_audio))
        outcomes = await asyncio.gather(*(converse(s, [own]) for s, own in streams), return_exceptions=True)
    assert str(outcomes.pop(1)) == "the model failed"
    assert outcomes == [alone] * 3
