"""The rules for letting a profile follow a voice, from speech that was accepted as that person's."""

import dataclasses

import numpy as np

from streamid.audio.clips import Clip
from streamid.engine.voices import Voices
from streamid.scoring.gallery import Gallery
from streamid.service.speakers import Store
from streamid.store.records import Entry

_FEWEST_SECONDS = 3.0
_PIECE_SECONDS = 3


def adapt(store: Store, voices: Voices, judge: Gallery, name: str, clip: Clip) -> bool:
    """Whether the speech was taken. It is not, if the person changes meanwhile.

    It is judged against the original enrolment alone, so a profile cannot be led away step by step.
    """
    config = store.config
    with store.database.reading() as tables:
        entries = tables.entries([person.id])[person.id] if (person := tables.member(name)) else []
    (original,) = voices.stored([[entry for entry in entries if not entry.adapted]])
    voice = voices.listen(clip)
    # Less than the enrolment, which so always has the greater say.
    room = min(config.adaptation.max_seconds, original.seconds * 0.99) - voice.seconds
    if voice.seconds < _FEWEST_SECONDS or room < 0 or clip.digest in {e.digest for e in entries}:
        return False
    count = max(1, round(len(clip.samples) / clip.rate / _PIECE_SECONDS))
    pieces = [voices.listen(Clip(part, clip.rate)) for part in np.array_split(clip.samples, count)]
    whole, *parts = judge.with_voice(name, original).score([voice, *pieces])
    confident = whole.llr(name) >= whole.threshold(config.adaptation.false_accept_rate)
    # Someone else may have had the telephone for a moment.
    if not confident or any(part.plain.llr(name) < 0 for part in parts):
        return False
    recording = voices.recording(clip, voice, keep_audio=config.enrollment.keep_audio)
    recording = dataclasses.replace(recording, source=store.grant.source_of(clip))
    return store.adapt(name, recording, expected=entries, dropping=_oldest_beyond(entries, room))


def _oldest_beyond(entries: list[Entry], seconds: float) -> list[Entry]:
    adapted = [entry for entry in reversed(entries) if entry.adapted]
    totals = np.cumsum([entry.speech_seconds for entry in adapted])
    return [entry for entry, total in zip(adapted, totals, strict=True) if total > seconds]
