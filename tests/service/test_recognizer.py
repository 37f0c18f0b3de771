"""The forms that the library takes a recording in, and how it gives a stream's outcome."""

import asyncio
import io
import threading

import numpy as np
import pytest

from streamid import AudioError, Engine, Identify, Recognizer, UsageError, Verify, connect
from tests.support import converse, pcm, pieces, recording, speech, write_wav

FORMS = {
    "bytes": lambda path, _: (path.read_bytes(), {}),
    "open file": lambda path, _: (io.BufferedReader(io.BytesIO(path.read_bytes())), {}),
    "int16": lambda _, ints: (ints, {"sample_rate": 16_000}),
    "int32": lambda _, ints: (ints.astype(np.int32) << 16, {"sample_rate": 16_000}),
    "float32": lambda _, ints: (ints / np.float32(32768), {"sample_rate": 16_000}),
    "float64 column": lambda _, ints: (ints[:, None] / 32768, {"sample_rate": 16_000}),
}


@pytest.mark.parametrize("form", FORMS)
async def test_every_form_of_a_recording_gets_the_result_of_its_file(recognizer, tmp_path, form):
    samples = speech("ana", "turn1")
    path, ints = write_wav(tmp_path / "ana.wav", samples), np.frombuffer(pcm(samples), "<i2")
    audio, options = FORMS[form](path, ints)
    identity = await recognizer.identify_async(audio, **options)
    assert identity.speaker == "ana"
    assert identity.scores == pytest.approx(recognizer.identify(path).scores, abs=0.05)
    audio, options = FORMS[form](path, ints)
    assert (await recognizer.verify_async("ana", audio, **options)).decision == "accept"


async def test_an_array_is_enrolled_from_asyncio(tmp_path):
    with Recognizer(tmp_path / "empty.db") as recognizer:
        enrolled = await recognizer.enroll_async("bo", speech("bo", "enroll"), sample_rate=16_000)
        assert enrolled.added_seconds > 5
        assert recognizer.identify(recording("bo", "turn1")).speaker == "bo"


async def test_the_event_loop_runs_while_a_recording_is_read(recognizer):
    loop_ran = threading.Event()

    class Slow(io.BytesIO):
        def read(self, size=-1):
            assert loop_ran.wait(30)
            return super().read(size)

    asyncio.get_running_loop().call_soon(loop_ran.set)
    assert (await recognizer.identify_async(Slow(recording("bo", "turn1").read_bytes()))).speaker == "bo"


async def test_what_is_not_audio_is_refused_with_its_cause(recognizer):
    with pytest.raises(AudioError, match="needs its sample_rate"):
        await recognizer.identify_async(speech("ana", "turn1"))
    with pytest.raises(UsageError, match="not int"):
        recognizer.identify(7)


async def test_a_finished_stream_holds_its_outcome_though_silence_came_last(recognizer, server):
    chunks = pieces(pcm(speech("ana", "turn1")) + bytes(96_000), 3200)
    stream = recognizer.stream(Identify())
    assert stream.play(chunks)[-1].status == "no_speech"
    assert stream.result.speaker == "ana"
    async with Engine(recognizer) as engine, await engine.open(Verify("ana")) as live:
        await converse(live, chunks)
    assert live.result.decision == "accept"
    async with connect(f"ws://127.0.0.1:{server.port}/v1/stream") as remote:
        await converse(remote, chunks)
    assert remote.result == stream.result.to_dict()
