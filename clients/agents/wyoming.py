"""Send recordings to `streamid wyoming` as Home Assistant sends commands, and print what comes back.

python -m clients.agents.wyoming tcp://127.0.0.1:10301 command.wav ...
"""

import asyncio
import sys

from wyoming.asr import Transcribe, Transcript
from wyoming.audio import AudioChunk, AudioStart, AudioStop
from wyoming.client import AsyncClient
from wyoming.error import Error

from clients.recordings import RATE, chunks


async def transcribe(address: str, path: str) -> Transcript:
    async with AsyncClient.from_uri(address) as client:
        audio = (AudioChunk(RATE, 2, 1, chunk) for chunk in chunks(path, 0.064))
        for message in (Transcribe(), AudioStart(RATE, 2, 1), *audio, AudioStop()):
            await client.write_event(message.event())
        while (event := await client.read_event()) and not Error.is_type(event.type):
            if Transcript.is_type(event.type):
                return Transcript.from_event(event)
    sys.exit(event.data["text"] if event else "the connection was closed")


if __name__ == "__main__":
    for path in sys.argv[2:]:
        try:
            transcript = asyncio.run(transcribe(sys.argv[1], path))
        except ConnectionError as error:
            sys.exit(f"{error}: are the proxy and its speech-to-text service running?")
        identity = transcript.context["streamid"]
        print(f"{identity['status']} {identity['speaker']}: {transcript.text!r}")
