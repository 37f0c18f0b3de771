import msgpack
import numpy as np
import pytest

from clients.replay.carriers import Twilio
from streamid import AudioFormat, Engine, Recognizer, Verify, load_config
from streamid.tasks.call import Call
from tests.server.support import call, eventually, script, send_all, talk, until, verdicts
from tests.support import converse, pcm, recording, speech, write_wav


@pytest.fixture
def adapting(store):
    with Recognizer(store, load_config(adaptation={"enabled": True})) as opened:
        yield opened


def adapted_seconds(recognizer):
    return {speaker.name: speaker.adapted_seconds for speaker in recognizer.store.speakers()}


def test_off_by_default(recognizer):
    assert recognizer.verify("bo", recording("bo", "turn1")).decision == "accept"
    assert adapted_seconds(recognizer) == {"ana": 0, "bo": 0}


def test_accepted_speech_is_learned_and_can_be_forgotten(adapting, recognizer, cli):
    def scores():
        return adapting.identify(recording("bo", "turn2")).scores

    enrolled, decided = scores(), recognizer.verify("bo", recording("bo", "turn1"))
    assert adapting.verify("bo", recording("bo", "turn1")) == decided
    assert adapted_seconds(adapting)["bo"] > 3 and scores()["bo"] != enrolled["bo"]
    assert cli("speakers", "reset", "bo").status == 0
    assert scores() == enrolled


def test_the_enrolment_keeps_the_greater_say(adapting, tmp_path):
    (enrolled,) = [entry.speech_seconds for entry in adapting.store.recordings("bo")]
    for number in range(8):
        adapting.verify("bo", write_wav(tmp_path / "a.wav", speech("bo", "turn1")[number * 100 :]))
    assert enrolled / 2 < adapted_seconds(adapting)["bo"] < enrolled


@pytest.mark.parametrize("voices", [["stranger"], ["bo", "ana"]], ids=["rejected", "taken over"])
def test_other_voices_are_not_learned(adapting, tmp_path, voices):
    audio = np.concatenate([speech(voice, "turn1")[: 4 * 16_000] for voice in voices])
    result = adapting.verify("bo", write_wav(tmp_path / "a.wav", audio))
    assert (result.decision == "accept") == (voices[0] == "bo")
    assert adapted_seconds(adapting) == {"ana": 0, "bo": 0}


async def test_live_streams_and_calls_adapt(adapting):
    (call := Call()).claim("ana")
    async with Engine(adapting) as engine:
        for task, name in ((Verify("bo"), "bo"), (call, "ana")):
            await converse(await engine.open(task, AudioFormat()), [pcm(speech(name, "turn1"))])
    assert min(adapted_seconds(adapting).values()) > 3


async def test_a_server_learns_only_from_finished_streams_of_one_voice(start_server, adapting):
    server = await start_server({"adaptation": {"enabled": True}})
    engine = server.running.services.engine

    async def learned():
        await eventually(lambda: not engine.stream_count and not engine._writes)
        return adapted_seconds(adapting)["bo"]

    assert verdicts(await call(server, Twilio({"claim": "bo", "mix": "mixed"}), talk("bo"))) == ["accept"]
    async with server.connect("/v1/events") as subscriber, server.connect() as socket:
        await send_all(socket, map(msgpack.packb, script("bo", "enroll", mode="verify", claim="bo")[:-1]))
        await until(subscriber, "verification", decision="accept")
    assert await learned() == 0
    await call(server, Twilio({"claim": "bo"}), talk("bo"))
    assert await learned() > 3
    change = adapting.store.changes("bo")[0]
    assert (change.action, change.interface) == ("adapted", "call")


async def test_an_abandoned_stream_teaches_nothing(adapting):
    async with Engine(adapting) as engine, await engine.open(Verify("bo")) as stream:
        await stream.send(pcm(speech("bo", "enroll")))
        await eventually(lambda: stream.task.done)
    assert stream.task.accepted_speech() and adapted_seconds(adapting)["bo"] == 0
