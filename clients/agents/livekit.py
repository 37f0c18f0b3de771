"""A LiveKit agent that prints who said what in some recordings.

python -m clients.agents.livekit ana.wav guest.wav ...

In a real agent, a room takes the place of the recordings, and the session has a language model.
"""

import asyncio
import sys

from livekit import rtc
from livekit.agents import Agent, AgentSession, stt
from livekit.agents.voice.io import AudioInput

from clients.agents.stand_ins import live, words_in
from clients.recordings import RATE
from streamid import Recognizer
from streamid.integrations.livekit import SpeakerTagger


class Assistant(Agent):
    def __init__(self, tagger):
        super().__init__(instructions="Each message begins with the name of whoever spoke.")
        self.tagger = tagger

    def stt_node(self, audio, model_settings):
        return self.tagger.stt_node(self, audio, model_settings)


class SphinxSTT(stt.STT):
    def __init__(self):
        super().__init__(capabilities=stt.STTCapabilities(streaming=False, interim_results=False))

    async def _recognize_impl(self, buffer, **_):
        text = await asyncio.to_thread(words_in, bytes(rtc.combine_audio_frames(buffer).data))
        return stt.SpeechEvent(
            stt.SpeechEventType.FINAL_TRANSCRIPT, alternatives=[stt.SpeechData("en", text)]
        )


class Recordings(AudioInput):
    def __init__(self, paths):
        super().__init__(label="recordings")
        self.chunks, self.played = live(paths), asyncio.Event()

    async def __anext__(self):
        if (chunk := await anext(self.chunks, None)) is None:
            self.played.set()
            raise StopAsyncIteration
        return rtc.AudioFrame(chunk, RATE, 1, len(chunk) // 2)


async def main(paths):
    with Recognizer() as recognizer:
        tagger = SpeakerTagger(recognizer, template="[{speaker}] {text}")  # add only="ana" to hear only her
        on_this_machine = {"turn_detection": "vad", "interruption": {"mode": "vad"}}
        async with AgentSession(stt=SphinxSTT(), turn_handling=on_this_machine) as session:
            session.on("user_input_transcribed", lambda event: print(event.transcript))
            session.input.audio = recordings = Recordings(paths)
            await session.start(Assistant(tagger))
            await recordings.played.wait()


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1:]))
