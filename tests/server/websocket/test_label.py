import asyncio
import json

import pytest

from streamid import Label, Store, connect
from tests.meeting.support import Meeting, as_events, speakers
from tests.server.support import of_type
from tests.support import converse, pcm, pieces

START = {"type": "start", "mode": "label"}
STOP = {"type": "stop"}
ENROLL = {"type": "name", "speaker": "Speaker 1", "name": "Cy", "enroll": True}


def audio(*parts):
    return [{"type": "audio", "data": piece} for piece in pieces(pcm(Meeting(*parts).samples), 32_000)]


def enrolled(store):
    opened = Store(store)
    try:
        return [speaker.name for speaker in opened.speakers()]
    finally:
        opened.close()


async def test_meetings_side_by_side_get_what_the_library_gives_each_alone(server, recognizer):
    meetings = [Meeting("ana:turn1", "stranger:turn3"), Meeting("stranger:turn2", "bo:turn1")]

    async def remotely(meeting):
        async with connect(server.url("/v1/stream"), "label") as stream:
            return await converse(stream, pieces(pcm(meeting.samples), 3333))

    for meeting, (*events, end) in zip(meetings, await asyncio.gather(*map(remotely, meetings)), strict=True):
        alone = recognizer.stream(task := Label()).play([pcm(meeting.samples)])
        assert events == [event.to_dict() for event in (*alone, task.revise().result())]
        assert end["result"] == task.result.to_dict()


async def test_commands_take_effect_after_the_audio_sent_before_them(server, store):
    merge = {"type": "merge", "speaker": "ana", "into": "Cy"}
    script = [START, *audio("ana:turn1", "stranger:enroll", 1), ENROLL, merge, *audio("ana:turn2"), STOP]
    events, code = await server.exchange(script)
    answers = [event for event in events[1:] if event["type"] != "turn"]
    assert [event["type"] for event in answers] == ["relabel", "enrollment", "relabel", "timeline", "end"]
    assert speakers(as_events(events[events.index(answers[2]) :])) == {"Cy"}
    assert list(answers[-1]["result"]["seconds"]) == list(answers[-2]["seconds"]) == ["Cy"]
    assert code == 1000 and "Cy" in enrolled(store)


async def test_a_command_is_answered_without_more_audio(server):
    async with server.connect() as socket, asyncio.timeout(60):
        await socket.send(json.dumps(START | {"candidates": []}))
        await socket.send(pcm(Meeting("ana:turn1:3", 1).samples))
        await socket.send(json.dumps({"type": "talk_time"}))
        while (event := json.loads(await socket.recv()))["type"] != "talk_time":
            pass
    assert event["seconds"] == {"Speaker 1": pytest.approx(3, abs=0.4)}


async def test_the_timeline_is_revised_on_request(server):
    revisions = [{"type": "revise"}, {"type": "revise", "speakers": 0}, {"type": "revise", "speakers": 1}]
    events, code = await server.exchange([START, *audio("ana:turn1", "stranger:turn3", 1), *revisions, STOP])
    free, single, last = of_type(events, "timeline")
    assert [turn["speaker"] for turn in free["turns"]][:: len(free["turns"]) - 1] == ["ana", "Speaker 1"]
    assert set(free["turns"][0]) == {"start", "end", "speaker", "enrolled"}
    assert [len(one["seconds"]) for one in (free, single, last)] == [2, 1, 2]
    assert code == 1000 and [event["code"] for event in of_type(events, "refused")] == ["bad_request"]


async def test_a_refusal_does_not_end_the_meeting(server, store):
    unknown = {"type": "merge", "speaker": "Speaker 7", "into": "Speaker 1"}
    script = [START, *audio("stranger:turn3:3", 1), unknown, ENROLL, *audio("stranger:turn2"), STOP]
    events, code = await server.exchange(script)
    assert [event["code"] for event in of_type(events, "refused")] == ["bad_request", "enrollment_refused"]
    assert code == 1000 and list(events[-1]["result"]["seconds"]) == ["Cy"]
    assert enrolled(store) == ["ana", "bo"]


async def test_a_guest_cannot_be_enrolled_as_somebody_else(server):
    events, _ = await server.exchange([START, *audio("stranger:enroll", 1), ENROLL | {"name": "bo"}, STOP])
    assert "not accepted" in of_type(events, "refused")[0]["message"]
    assert not of_type(events, "enrollment")


@pytest.mark.parametrize(
    ("start", "command"),
    [
        (START, {"type": "name", "speaker": "Speaker 1"}),
        (START, ENROLL | {"enroll": "yes"}),
        (START, {"type": "merge", "speaker": 1, "into": 2}),
        (START, {"type": "rename"}),
        ({"type": "start"}, {"type": "talk_time"}),
    ],
)
async def test_a_malformed_command_is_an_error(server, start, command):
    events, code = await server.exchange([start, command])
    assert (events[-1]["type"], events[-1]["code"], code) == ("error", "bad_request", 1008)


async def test_only_enrolling_needs_the_scope_to_enrol(start_server, store):
    server = await start_server(tokens=[{"name": "room", "secret": "s" * 32, "scopes": ["identify"]}])
    script = [START, *audio("stranger:enroll", 1), ENROLL | {"enroll": False}, ENROLL | {"speaker": "Cy"}]
    events, code = await server.exchange([*script, STOP], token="s" * 32)
    assert [event["code"] for event in of_type(events, "refused")] == ["forbidden"]
    assert code == 1000 and enrolled(store) == ["ana", "bo"]
    assert list(events[-1]["result"]["seconds"]) == ["Cy"]
