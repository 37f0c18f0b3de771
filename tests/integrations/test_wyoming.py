"""The proxy between the `wyoming` package's own client and server, spoken to as Home Assistant does."""

import asyncio
import ipaddress
import json
import socket
import subprocess
from contextlib import AsyncExitStack

import numpy as np
import pytest
from wyoming.asr import Transcribe, Transcript, TranscriptChunk
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.client import AsyncTcpClient
from wyoming.event import Event
from wyoming.info import AsrProgram, Attribution, Describe, Info
from wyoming.server import AsyncEventHandler

from streamid import Recognizer, UsageError, load_config
from streamid.integrations.attribution import Template
from streamid.integrations.introductions import Introductions
from streamid.integrations.wyoming import Proxy
from tests.support import ROOT, STREAMID, followed_by_a_stranger, pcm, pieces, process, recording, speech

INFO = Info(asr=[AsrProgram("echo", Attribution("tests", ""), True, None, None, [])])


class Echo(AsyncEventHandler):
    """A service that hears the words given in the request's context, and counts the audio."""

    words, size = "turn on the light", 0

    async def handle_event(self, event):
        if Describe.is_type(event.type):
            await self.write_event(INFO.event())
        elif Transcribe.is_type(event.type):
            self.words, self.size = (Transcribe.from_event(event).context or {}).get("words", self.words), 0
        elif AudioChunk.is_type(event.type):
            self.size += len(event.payload)
        elif AudioStop.is_type(event.type):
            await self.write_event(TranscriptChunk(self.words).event())
            await self.write_event(Transcript(self.words, {"bytes": self.size}, "en").event())
        return True


@pytest.fixture
async def stt():
    async with await asyncio.start_server(lambda *ends: Echo(*ends).run(), "127.0.0.1", 0) as server:
        yield f"tcp://127.0.0.1:{server.sockets[0].getsockname()[1]}"


@pytest.fixture
async def start(stt, recognizer):
    async with AsyncExitStack() as stack:
        yield lambda own=recognizer, **options: stack.enter_async_context(
            Proxy(**{"stt": stt} | options).listening(own, "127.0.0.1", 0)
        )


def utterance(samples, words="turn on the light"):
    chunks = [AudioChunk(16_000, 2, 1, piece) for piece in pieces(pcm(samples), 2048)]
    opening = [Transcribe(context={"words": words}), AudioStart(16_000, 2, 1)]
    return [one.event() for one in (*opening, *chunks, AudioStop())]


async def replies(port, events, count=1):
    """Up to so many transcripts, or the close."""
    received = []
    async with AsyncTcpClient("127.0.0.1", port) as client:
        for event in events:
            await client.write_event(event)
        while count and (event := await client.read_event()):
            received.append(event)
            count -= event.type in ("transcript", "info", "error")
    return received


async def say(port, samples, words="turn on the light"):
    return Transcript.from_event((await replies(port, utterance(samples, words)))[-1])


async def test_the_service_is_described_and_heard_as_it_is_with_the_speaker_added(start):
    port, samples = await start(), speech("bo", "turn1")
    assert Info.from_event((await replies(port, [Describe().event()]))[0]) == INFO
    partial, final = await replies(port, utterance(samples))
    transcript = Transcript.from_event(final)
    assert (partial.data["text"], transcript.text, transcript.language) == (Echo.words, Echo.words, "en")
    assert (transcript.context["bytes"], transcript.context["streamid"]["speaker"]) == (
        2 * len(samples),
        "bo",
    )


async def test_utterances_sent_without_waiting_each_get_their_own_name(start):
    port = await start(template=Template("[{speaker}] {text}"))
    events = [e for voice in ("ana", "stranger", "bo") for e in utterance(speech(voice, "turn1"), "{hello}")]
    texts = [e.data["text"] for e in await replies(port, events, 3) if e.type == "transcript"]
    assert texts == ["[ana] {hello}", "[unknown] {hello}", "[bo] {hello}"]


async def test_no_word_of_a_stranger_or_of_the_watchlist_gets_through(start, recognizer):
    port = await start(drop_strangers=True)
    recognizer.store.set_watchlisted("bo")
    others = speech("stranger", "turn1"), speech("bo", "turn1"), followed_by_a_stranger("ana")
    for samples in (*others, np.zeros(16_000), np.zeros(0)):
        assert [event.data["text"] for event in await replies(port, utterance(samples))] == [""]
    assert (await say(port, speech("ana", "turn1"))).text == Echo.words


async def test_a_listed_person_enrols_in_several_utterances_and_is_then_known(start, recognizer):
    port = await start(drop_strangers=True, introductions=Introductions(["Zoë Li", "Zoë"]))
    first, second = np.array_split(speech("stranger", "enroll"), [6 * 16_000])
    assert (await say(port, first, "My name is Kim.")).text == ""
    for _ in range(3):  # the same audio counts once
        assert "more seconds" in (await say(port, first, "My name is Zoe Li, and")).text
    assert [one.name for one in recognizer.store.speakers()] == ["ana", "bo"]
    done = await say(port, second, "my name is ZOË LI")
    assert done.text == "streamid says Thank you, Zoë Li. I know your voice now."
    assert (await say(port, speech("stranger", "turn1"))).context["streamid"]["speaker"] == "Zoë Li"
    assert [(one.action, one.interface) for one in recognizer.store.changes("Zoë Li")] == [
        ("enrolled", "wyoming")
    ]


async def test_a_satellite_has_only_a_network_callers_rights(start, recognizer):
    port = await start(introductions=Introductions(["ana", "bo", "kim", "lee"]))
    recognizer.store.set_watchlisted("bo")
    recognizer.store.opt_out("kim")
    for voice, name, cause in [
        ("stranger", "ana", "not accepted"),
        ("bo", "bo", "lacks the scope `manage`"),
        ("stranger", "kim", "opted out"),
        ("bo", "lee", "on the watchlist"),
    ]:
        assert cause in (await say(port, speech(voice, "enroll"), f"my name is {name}")).text
    assert "I know your voice" in (await say(port, speech("ana", "turn1"), "my name is Ana")).text
    assert {one.name: len(recognizer.store.recordings(one.name)) for one in recognizer.store.speakers()} == {
        "ana": 2,
        "bo": 1,
    }


async def test_the_audit_log_gets_who_spoke_and_none_of_their_words(stt, store, tmp_path):
    with Recognizer(store, load_config(server={"audit_log": tmp_path / "audit"})) as recognizer:
        async with Proxy(stt).listening(recognizer, "127.0.0.1", 0) as port:
            await say(port, speech("ana", "turn1"))
    text = (tmp_path / "audit").read_text()
    opened, identity, _ = map(json.loads, text.splitlines())
    assert (opened["route"], identity["speaker"], Echo.words in text) == ("wyoming", "ana", False)


@pytest.mark.parametrize(
    ("sent", "code"),
    [
        (b"[1]\n", "bad_request"),
        (b'{"type": "audio-start", "data": 3}\n', "bad_request"),
        (b'{"type": "audio-start", "data": {"rate": 16000, "width": 4, "channels": 1}}\n', "bad_audio"),
        (b'{"type": "audio-start", "data": {"rate": 5, "width": 2, "channels": 1}}\n', "bad_audio"),
        (b'{"type": "audio-chunk", "payload_length": 99999999999}\n', "too_large"),
    ],
)
async def test_a_bad_event_gets_an_error_and_a_close(start, sent, code):
    reader, writer = await asyncio.open_connection("127.0.0.1", await start())
    writer.write(sent)
    assert f'"code": "{code}"'.encode() in await reader.read()
    writer.close()


async def test_a_service_that_is_down_is_named(start):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        port = await start(stt=(address := f"tcp://127.0.0.1:{unheard.getsockname()[1]}"))
        (error,) = await replies(port, [])
    assert error == Event("error", {"text": f"{address} does not answer", "code": "speech_to_text"})


async def test_other_machines_are_served_only_if_listed(stt, recognizer):
    proxy = Proxy(stt, allow=[ipaddress.ip_network("192.0.2.0/28")])
    assert [proxy.admits(peer) for peer in ("::1", "192.0.2.7", "192.0.2.17", "")] == [
        True,
        True,
        False,
        False,
    ]
    with pytest.raises(UsageError, match="--allow"):
        async with Proxy(stt).listening(recognizer, "0.0.0.0", 0):
            pass


@pytest.mark.parametrize("words", [["--allow", "kitchen"], ["--template", "{name}"], ["--phrase", "hello"]])
def test_a_bad_option_is_one_line(cli, stt, words):
    outcome = cli("wyoming", stt, *words)
    assert (outcome.status, len(outcome.err.splitlines())) == (2, 1)


async def test_the_command_serves_the_example_and_stops_on_a_signal(stt, store):
    command = [*STREAMID, "wyoming", stt, "--port", 0, "--store", store, "--template", "{speaker}: {text}"]
    with process(command, stderr=subprocess.PIPE, text=True) as proxy:
        ready = await asyncio.to_thread(next, (line for line in proxy.stderr if line.startswith("Ready")))
        example = [STREAMID[0], "-m", "clients.agents.wyoming", ready.split()[-1], recording("bo", "turn2")]
        printed = await asyncio.to_thread(subprocess.check_output, example, cwd=ROOT, text=True)
        proxy.terminate()
        assert (proxy.wait(30), printed) == (0, "identified bo: 'bo: turn on the light'\n")
