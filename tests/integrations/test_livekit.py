"""The node in a running `AgentSession`, with no room."""

import asyncio

import pytest

pytest.importorskip("livekit.agents", reason="needs the extra `livekit`")

from livekit import rtc
from livekit.agents import DEFAULT_API_CONNECT_OPTIONS, Agent, AgentSession, stt
from livekit.agents.voice.io import AudioInput

from streamid.integrations.livekit import SpeakerTagger
from tests.support import pcm, phrase, pieces

VOICES = ["ana", "stranger", "bo"]
RATE = 24_000
LAST_CHUNK = b"\1\0" * 240


class Scripted(stt.STT):
    def __init__(self):
        super().__init__(capabilities=stt.STTCapabilities(streaming=True, interim_results=True))

    async def _recognize_impl(self, *_, **__):
        raise NotImplementedError

    def stream(self, **_):
        return ScriptedStream(stt=self, conn_options=DEFAULT_API_CONNECT_OPTIONS)


class ScriptedStream(stt.RecognizeStream):
    async def _run(self):
        voices = iter(VOICES)
        async for frame in self._input_ch:
            if isinstance(frame, rtc.AudioFrame) and bytes(frame.data) == LAST_CHUNK:
                for kind, text in (("interim", "from"), ("final", f"from {next(voices)}")):
                    said = stt.SpeechData("en", text, speaker_id="S1")
                    self._event_ch.send_nowait(
                        stt.SpeechEvent(stt.SpeechEventType(f"{kind}_transcript"), alternatives=[said])
                    )


class Microphone(AudioInput):
    def __init__(self):
        super().__init__(label="test")
        self.chunks = asyncio.Queue()

    async def __anext__(self):
        return rtc.AudioFrame(chunk := await self.chunks.get(), RATE, 1, len(chunk) // 2)


async def converse(tagger):
    """The final events of the node, and all that the session reports, when each voice says a phrase."""
    judged, finals, reported = asyncio.Queue(), [], []

    class Listener(Agent):
        async def stt_node(self, audio, model_settings):
            async for event in tagger.stt_node(self, audio, model_settings):
                yield event
                if event.type == stt.SpeechEventType.FINAL_TRANSCRIPT:
                    judged.put_nowait(event.alternatives[0])

    on_this_machine = {"turn_detection": "stt", "interruption": {"mode": "vad"}}
    async with AgentSession(stt=Scripted(), vad=None, turn_handling=on_this_machine) as session:
        session.on(
            "user_input_transcribed", lambda event: reported.append((event.transcript, event.speaker_id))
        )
        session.input.audio = microphone = Microphone()
        await session.start(Listener(instructions=""))
        for voice in VOICES:
            for chunk in [*pieces(bytes(RATE) + pcm(phrase(voice, RATE)) + bytes(14_400), 4800), LAST_CHUNK]:
                microphone.chunks.put_nowait(chunk)
            finals.append(await asyncio.wait_for(judged.get(), 120))
    return finals, reported


async def test_final_transcripts_are_tagged_and_everything_passes(recognizer):
    finals, reported = await converse(SpeakerTagger(recognizer, template="[{speaker}] {text}"))
    assert [final.metadata["streamid"].speaker for final in finals] == ["ana", None, "bo"]
    assert reported[::2] == [("from", "S1")] * 3
    assert reported[1::2] == [
        ("[ana] from ana", "ana"),
        ("[unknown] from stranger", None),
        ("[bo] from bo", "bo"),
    ]


async def test_only_one_persons_words_pass(recognizer):
    _, reported = await converse(SpeakerTagger(recognizer, only="bo"))
    assert reported == [("from bo", "bo")]
