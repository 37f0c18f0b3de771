"""python -m clients.captions [FILE] [--whisper MODEL] [--url URL]: who says what, live.

Without a file it listens to the microphone until Ctrl-C. A token is taken from STREAMID_TOKEN.
"""

import argparse
import asyncio
import os
import queue
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby

import av

from clients.captions.recognisers import Listener, sphinx, whisper
from clients.recordings import RATE, chunks
from streamid import RemoteStream, ServerError, connect


def from_microphone() -> Iterator[bytes]:
    import sounddevice

    heard: queue.SimpleQueue[bytes] = queue.SimpleQueue()  # so that a slow utterance loses no audio
    with sounddevice.RawInputStream(
        RATE, RATE // 4, channels=1, dtype="int16", callback=lambda audio, *_: heard.put(bytes(audio))
    ):
        yield from iter(heard.get, None)


async def send(stream: RemoteStream, source: Iterator[bytes], listener: Listener) -> None:
    async def recognise(audio: bytes) -> None:
        if words := await asyncio.to_thread(listener.hear, audio):
            await stream.command("words", words=words)

    while audio := await asyncio.to_thread(next, source, None):
        await stream.send(audio)
        await recognise(audio)
    await recognise(bytes(2 * RATE))  # a second of silence ends the last utterance
    await stream.finish()


async def show(stream: RemoteStream) -> None:
    async for event in stream:
        if event["type"] == "words":
            for speaker, words in groupby(event["words"], lambda word: word["speaker"]):
                print(f"{speaker or '?'}:", *(word["word"] for word in words), flush=True)
        elif event["type"] == "relabel":
            print(f"({event['speaker']} is {event['name']})", flush=True)
        elif event["type"] == "refused":
            print(event["message"], file=sys.stderr)


async def caption(url: str, path: str | None, listener: Listener) -> None:
    source = chunks(path, 0.25) if path else from_microphone()
    async with connect(url, "label", token=os.environ.get("STREAMID_TOKEN")) as stream:
        await asyncio.gather(send(stream, source, listener), show(stream))


def main() -> None:
    parser = argparse.ArgumentParser("python -m clients.captions", description="Who says what, live.")
    parser.add_argument("file", nargs="?", help="A recording. Without one, the microphone.")
    parser.add_argument("--whisper", metavar="MODEL", help="Use faster-whisper in place of pocketsphinx.")
    parser.add_argument("--url", default="ws://127.0.0.1:8765/v1/stream")
    options = parser.parse_args()
    listener = Listener(whisper(options.whisper) if options.whisper else sphinx())
    try:
        with suppress(KeyboardInterrupt):
            asyncio.run(caption(options.url, options.file, listener))
    except (ServerError, av.FFmpegError) as error:
        parser.exit(2, f"{error}\n")


if __name__ == "__main__":
    main()
