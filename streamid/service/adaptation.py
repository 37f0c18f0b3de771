"""The rules for letting a profile follow a voice, from speech that was accepted as that person's."""

import dataclasses

import numpy as np

from streamid.audio.clips import Clip
from streamid.config import Config
from streamid.engine.roster import Roster
from streamid.progress import untracked
from streamid.scoring.gallery import Gallery
from streamid.store.store import Entry, Store

_FEWEST_SECONDS = 3.0
_PIECE_SECONDS = 3


class Adaptation:
    """Speech is judged against the original enrolment alone, so a profile cannot be led away step by step."""

    def __init__(self, store: Store, roster: Roster, config: Config) -> None:
        self._store, self._roster, self._config = store, roster, config

    def offer(self, name: str, clip: Clip, judge: Gallery) -> bool:
        """Whether the speech was taken. It is not, if the person changes meanwhile."""
        entries = self._store.entries(name).get(name, [])
        (original,) = self._roster.voices([[entry for entry in entries if not entry.adapted]], untracked)
        voice = self._roster.listen(clip)
        # Less than the enrolment, which so always has the greater say.
        room = min(self._config.adaptation.max_seconds, original.seconds * 0.99) - voice.seconds
        if voice.seconds < _FEWEST_SECONDS or room < 0 or clip.digest in {e.digest for e in entries}:
            return False
        count = max(1, round(len(clip.samples) / clip.rate / _PIECE_SECONDS))
        pieces = [self._roster.listen(Clip(part, clip.rate)) for part in np.array_split(clip.samples, count)]
        whole, *parts = judge.of_voices({name: original}).score([voice, *pieces])
        confident = whole.llr(name) >= whole.threshold(self._config.adaptation.false_accept_rate)
        # Someone else may have had the telephone for a moment.
        if not confident or any(part.llr(name) < 0 for part in parts):
            return False
        recording = self._roster.recording(clip, voice, keep_audio=self._config.enrollment.keep_audio)
        adapted = dataclasses.replace(recording, adapted=True)
        return self._store.add(
            name, [adapted], expected=entries, replace=False, dropping=_oldest_beyond(entries, room)
        )


def _oldest_beyond(entries: list[Entry], seconds: float) -> list[Entry]:
    adapted = [entry for entry in reversed(entries) if entry.adapted]
    totals = np.cumsum([entry.speech_seconds for entry in adapted])
    return [entry for entry, total in zip(adapted, totals, strict=True) if total > seconds]
