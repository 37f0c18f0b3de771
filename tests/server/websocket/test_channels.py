import re

import pytest

from tests.audio.support import in_turns
from tests.server.support import named, of_type
from tests.support import pcm, pieces, speech

ANA, BO, CY = (speech(voice, "enroll") for voice in ("ana", "bo", "stranger"))


async def events_of(server, samples, **start):
    audio = [{"type": "audio", "data": piece} for piece in pieces(pcm(samples), 6400)]
    start = {"type": "start", "channels": samples.ndim, **start}
    return (await server.exchange([start, *audio, {"type": "stop"}]))[0]


async def test_a_party_on_each_channel(server):
    call = in_turns(ANA, BO, 6)
    assert named(await events_of(server, call)) == {"ana", "bo"}
    assert named(await events_of(server, call, channel=2)) == {"bo"}
    assert (await events_of(server, call, channel=3))[-1]["code"] == "bad_audio"
    for start in ({"mode": "verify", "claim": "bo"}, {"mode": "enroll", "name": "cy"}):
        events = await events_of(server, call, **start)
        assert events[-1]["code"] == "channels_differ"
        assert all(event["decision"] == "undecided" for event in of_type(events, "verification"))


async def test_opposite_phase_is_heard(server):
    assert named(await events_of(server, BO[:, None] * [1, -1])) == {"bo"}


@pytest.mark.parametrize(("without", "enrolled"), [([], []), (["ana"], ["cy"])])
async def test_two_voices_enrol_only_without_one(server, without, enrolled):
    events = await events_of(server, in_turns(ANA, CY).sum(1), mode="enroll", name="cy", without=without)
    assert [event["name"] for event in of_type(events, "enrollment")] == enrolled
    assert enrolled or re.fullmatch("[^-]*more than one person[^-]*`without`[^-]*", events[-1]["message"])
