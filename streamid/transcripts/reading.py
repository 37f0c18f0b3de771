"""Reads a transcript, whatever its format and encoding."""

import json
import os
import re

from streamid.errors import UsageError
from streamid.transcripts.subtitles import subtitle_segments
from streamid.transcripts.timing import cues_of
from streamid.transcripts.whisper import whisper_segments
from streamid.transcripts.words import Cue

LARGEST_FILE = 256 << 20

_JSON = re.compile(r"\s*(\{|\[\s*[\[\]{])")
_RAW_BYTE = re.compile("[\udc80-\udcff]")
_NOT_WESTERN = re.compile(rb"[\x80-\xff]{5}|\x00")


def read_transcript(source: str | os.PathLike[str] | bytes) -> list[Cue]:
    """The cues of SRT, WebVTT or a Whisper's JSON, in the file's order, from a path or the file's bytes."""
    if isinstance(source, bytes):
        return parse_transcript(_decoded(source))
    with UsageError.about(os.fspath(source)):
        try:
            with open(source, "rb") as file:
                data = file.read(LARGEST_FILE + 1)
        except OSError as error:
            raise UsageError(error.strerror) from None
        if len(data) > LARGEST_FILE:
            raise UsageError(f"a transcript may have {LARGEST_FILE >> 20} MiB")
        return read_transcript(data)


def parse_transcript(text: str) -> list[Cue]:
    """The same, from the file's text. Whisper writes an empty file when it hears no speech."""
    if not (text := text.lstrip("\ufeff")).strip():
        return []
    return cues_of(whisper_segments(text) if _JSON.match(text) else subtitle_segments(text))


def _decoded(data: bytes) -> str:
    if not (encoding := json.detect_encoding(data)).startswith("utf-8"):
        return data.decode(encoding, "replace")
    # whisper.cpp writes tokens that are parts of a character. They are kept, to be joined.
    text = data.decode(encoding, "surrogateescape")
    raw = len(_RAW_BYTE.findall(text))
    whole = len(text) - len(text.encode("ascii", "ignore")) - raw
    if not raw or whole > raw or '"transcription"' in text:
        return text
    if _NOT_WESTERN.search(data):
        raise UsageError("this is not a transcript in UTF-8, UTF-16 or Windows-1252; save it as UTF-8")
    return data.decode("cp1252", "replace")
