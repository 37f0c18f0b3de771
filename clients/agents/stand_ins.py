"""Recordings in place of a live line, and pocketsphinx in place of a speech-to-text service."""

import asyncio
from collections.abc import AsyncIterator

from clients.captions.recognisers import sphinx
from clients.recordings import RATE, chunks

_CHUNK_SECONDS = 0.02
_SILENCE = bytes(round(2 * RATE * _CHUNK_SECONDS))
_recognise = sphinx()


async def live(paths: list[str]) -> AsyncIterator[bytes]:
    """In real time, with three seconds of silence after each."""
    for path in paths:
        for chunk in [*chunks(path, _CHUNK_SECONDS), *[_SILENCE] * 150]:
            yield chunk
            await asyncio.sleep(_CHUNK_SECONDS)


def words_in(pcm: bytes) -> str:
    return " ".join(word for word, _, _ in _recognise(pcm))
