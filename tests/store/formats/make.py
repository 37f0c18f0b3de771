"""Adds the store and export of a new format: `python -m tests.store.formats.make`. Old ones never change."""

from pathlib import Path

from streamid import Recognizer
from streamid.audio.clips import Clip
from streamid.service.transfer import export_speakers
from streamid.store.exchange import EXPORT_VERSION
from streamid.store.schema import FORMAT_VERSION
from tests.support import speech

FOLDER = Path(__file__).parent
VOICES = {"Ana O'Neil 李": "ana", "bo": "bo"}
ATTACHMENTS = {"note": b"\0\xff"}

if __name__ == "__main__":
    (path := FOLDER / f"store-{FORMAT_VERSION}.sqlite").touch(exist_ok=False)
    with Recognizer(path) as recognizer:
        for name, voice in VOICES.items():
            recognizer.enroll(name, [Clip.at_full_scale(speech(voice, "enroll", 8000)[: 9 * 8000], 8000)])
        recognizer.store.attach("bo", "note", ATTACHMENTS["note"])
        recognizer.refresh()
        export_speakers(recognizer.store, FOLDER / f"people-{EXPORT_VERSION}.export")
