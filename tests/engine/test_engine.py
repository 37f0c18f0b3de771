import asyncio
import sqlite3
from contextlib import closing

import numpy as np
import pytest

from streamid import (
    AudioError,
    AudioFormat,
    CapacityError,
    Engine,
    Enroll,
    EnrollmentError,
    Identify,
    Label,
    NotEnrolledError,
    Recognizer,
    UsageError,
    Verify,
    load_config,
)
from streamid.tasks.identify import IdentifyWhole
from streamid.tasks.task import Together
from tests.support import converse, pcm, pieces, recording, speech

BO = pcm(speech("bo", "turn1"))


@pytest.fixture
async def engine(recognizer):
    async with Engine(recognizer) as running:
        yield running


async def test_a_sender_waits_while_events_go_unread_and_nothing_is_lost(engine):
    audio, sent = BO * 20, 0
    stream = await engine.open(Identify())

    async def speak():
        nonlocal sent
        for chunk in pieces(audio, 3200):
            await stream.send(chunk)
            sent += len(chunk)
        stream.finish()

    speaking = asyncio.create_task(speak())
    other = await converse(await engine.open(Identify()), [audio])
    assert 0 < sent < 0.7 * len(audio)
    assert [event async for event in stream] == other
    await speaking


async def test_bad_audio_ends_its_own_stream_alone(engine):
    bad, good = await engine.open(Identify(), AudioFormat(encoding="f32le")), await engine.open(Identify())
    failure, events = await asyncio.gather(
        converse(bad, [np.full(8000, np.nan, np.float32)]), converse(good, [BO]), return_exceptions=True
    )
    assert isinstance(failure, AudioError)
    assert events == engine.recognizer.stream(Identify()).play([BO])
    assert engine.stream_count == 0


async def test_an_array_of_the_wrong_type_is_refused_not_scored(engine):
    with pytest.raises(AudioError, match="int16"):
        await (await engine.open(Identify())).send(speech("bo", "turn1"))


async def test_an_array_with_channels_first_is_refused_not_scored(engine):
    with pytest.raises(AudioError, match="shape"):
        await (await engine.open(Identify(), AudioFormat(channels=2))).send(np.zeros((2, 800), np.int16))


async def test_enrolment_is_stored_when_finished_and_not_when_abandoned(engine):
    audio = pcm(speech("stranger", "enroll"))
    async with await engine.open(Enroll("dropped")) as abandoned:
        await abandoned.send(audio)
    *progress, enrolled = await converse(await engine.open(Enroll("cy")), [audio])
    assert progress[0].missing_seconds > progress[-1].missing_seconds == 0
    assert (enrolled.type, enrolled.name) == ("enrollment", "cy")
    assert [speaker.name for speaker in engine.recognizer.store.speakers()] == ["ana", "bo", "cy"]
    with pytest.raises(EnrollmentError, match="more seconds"):
        await converse(await engine.open(Enroll("brief")), [audio[:64_000]])


async def test_a_live_stream_learns_of_changes_that_another_program_made(engine, store):
    identify, verify = await engine.open(Identify()), await engine.open(Verify("bo"))
    with Recognizer(store) as other:
        other.enroll("cy", recording("stranger", "enroll"))
        other.store.remove("bo")
    async with asyncio.timeout(30):
        while "bo" in engine.recognizer.gallery.names:
            await asyncio.sleep(0.05)
    assert (await converse(identify, [pcm(speech("stranger", "turn1"))]))[-1].speaker == "cy"
    with pytest.raises(NotEnrolledError):
        await converse(verify, [BO])


async def test_streams_past_the_limit_are_refused_until_one_ends(store):
    with Recognizer(store, load_config(server={"max_streams": 1})) as recognizer:
        async with Engine(recognizer) as engine:
            async with await engine.open(Identify()):
                with pytest.raises(CapacityError):
                    await engine.open(Identify())
            left_open = await engine.open(Identify())
    with pytest.raises(UsageError, match="stopped"):
        await anext(left_open)


async def test_streams_open_and_run_while_the_store_is_locked(engine, store):
    with closing(sqlite3.connect(store)) as other:
        other.execute("BEGIN EXCLUSIVE")
        events = await converse(await engine.open(Identify()), [BO])
    assert events[-1].speaker == "bo"


def test_a_synchronous_stream_does_not_pretend_to_enrol(recognizer):
    with pytest.raises(UsageError, match="cannot enrol"):
        recognizer.stream(Enroll("cy"))


async def test_a_wrapped_enrolment_is_stored(engine):
    task = Together(Identify(), Enroll("cy"))
    events = await converse(await engine.open(task), [pcm(speech("stranger", "enroll"))])
    assert {event.type for event in events} == {"identity", "progress", "enrollment"}
    assert task.result.name == engine.recognizer.store.speaker("cy").name
    with pytest.raises(UsageError, match="cannot enrol"):
        engine.recognizer.stream(Together(Enroll("di")))


def test_tasks_together_keep_the_most_demanding_pace():
    assert Together(Identify(), Label()).pace is Label.pace is not Identify.pace
    assert Together(IdentifyWhole(), Enroll("cy")).pace is IdentifyWhole.pace


async def test_a_closed_meeting_answers_its_requests(engine):
    async with await engine.open(task := Label()) as stream:
        await stream.send(BO)
        before = task.talk_time()
    for request in (before, task.talk_time()):
        assert (await asyncio.wait_for(asyncio.wrap_future(request), 30)).type == "talk_time"
