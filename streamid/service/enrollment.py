"""The rules for adding speech to a name."""

import dataclasses
import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from streamid.audio.clips import Clip
from streamid.config.decisions import EnrollmentSettings
from streamid.engine.roster import Roster
from streamid.errors import AudioError, EnrollmentError
from streamid.progress import untracked
from streamid.scoring.gallery import Gallery
from streamid.scoring.statistics import Statistics
from streamid.store.store import Recording, Store
from streamid.tasks.events import Enrollment
from streamid.tasks.task import ListenInPieces

_DIFFERENT_VOICE_BELOW = -3.5
_ODD_RECORDING_BELOW = -6.0  # stricter, since each of many recordings gets a chance to fail
_PIECE_SECONDS = 4.0
_FEWEST_PIECES, _MOST_PIECES = 7, 32
_MOST_UNLIKE_PAIRS = 0.1


class _Heard(NamedTuple):
    recording: Recording
    voice: Statistics
    source: str
    pieces: list[Statistics]


class Registrar:
    def __init__(self, store: Store, roster: Roster, settings: EnrollmentSettings) -> None:
        self._store, self._roster, self._settings = store, roster, settings

    def enroll(
        self, name: str, clips: Iterable[Clip], judge: Gallery | None, *, replace: bool, time: float
    ) -> Enrollment:
        """`judge` is any gallery of these models; without a calibration, voices are not compared."""
        heard = self._listen(clips)
        while True:  # again if someone else changed this person meanwhile
            entries = self._store.entries(name).get(name, [])
            kept = [] if replace else [entry for entry in entries if not entry.adapted]
            (enrolled,) = self._roster.voices([kept], untracked)
            if kept and not enrolled.seconds:
                raise EnrollmentError(
                    f"{name!r} has a profile of another model only; replace it to start afresh"
                )
            known = {entry.digest for entry in kept}
            new = [one for one in heard if one.recording.digest not in known]
            held = enrolled.seconds
            added = sum(one.voice.seconds for one in new)
            self._check_amount(name, held, added, any_speech=bool(heard))
            if new and judge is not None:
                _check_voices(name, enrolled, new, judge)
            if not new or self._store.add(
                name, [one.recording for one in new], expected=entries, replace=replace
            ):
                return Enrollment(time, name, round(held + added, 2), round(added, 2))

    def as_configured(self, recording: Recording) -> Recording:
        """An imported recording, with a fresh profile, and without its speech if none may be kept."""
        if recording.flac is None:
            return recording
        if (clip := Clip.from_flac(recording.flac)).digest != recording.digest:
            raise AudioError("the speech does not match its digest")
        flac = recording.flac if self._settings.keep_audio else None
        return dataclasses.replace(
            recording, flac=flac, derived=self._roster.split(self._roster.listen(clip))
        )

    def _listen(self, clips: Iterable[Clip]) -> list[_Heard]:
        """Statistics come from the clip as kept, so that a rebuilt profile is the same one."""
        heard: dict[str, _Heard] = {}
        seconds = 0.0
        for clip in clips:
            digest = clip.digest
            task = ListenInPieces(_PIECE_SECONDS)
            if digest not in heard and (voice := self._roster.listen(clip, task)).seconds:
                recording = self._roster.recording(clip, voice, keep_audio=self._settings.keep_audio)
                heard[digest] = _Heard(recording, voice, clip.source, task.pieces)
                seconds += voice.seconds
                if seconds >= self._settings.max_speech_seconds:
                    break
        return list(heard.values())

    def _check_amount(self, name: str, held: float, added: float, *, any_speech: bool) -> None:
        least, most = self._settings.min_speech_seconds, self._settings.max_speech_seconds
        missing = math.ceil(10 * (least - held - added)) / 10
        if not any_speech:
            needed = f"; {missing:g} more seconds of speech are needed" if missing > 0 else ""
            raise EnrollmentError(f"no speech found for {name!r}, only silence, tones or noise{needed}")
        if missing > 0:
            raise EnrollmentError(
                f"too little speech for {name!r}: {held + added:.1f} s; {missing:g} more seconds are needed"
            )
        if added and held >= most:
            raise EnrollmentError(
                f"{name!r} already has {held:.0f} s of speech, the most kept; replace to start afresh"
            )


def _check_voices(name: str, enrolled: Statistics, new: list[_Heard], judge: Gallery) -> None:
    """The new speech against the enrolled, then each new recording against all the rest."""

    def llr(voice: Statistics, against: Statistics) -> float:
        return judge.of_voices({name: against}).score([voice])[0].llr(name)

    for one in new:
        if _unlike_pairs(one.pieces, judge) > _MOST_UNLIKE_PAIRS:
            raise EnrollmentError(
                f"{one.source}: more than one person speaks; give a recording of {name!r} alone"
            )
    voices = [one.voice for one in new]
    if enrolled.seconds and llr(Statistics.total(voices), enrolled) < _DIFFERENT_VOICE_BELOW:
        raise EnrollmentError(
            f"this is a different voice from the one enrolled as {name!r}; use another name, or replace"
        )
    if len(new) > 1:
        rests = (Statistics.total([enrolled, *voices[:i], *voices[i + 1 :]]) for i in range(len(new)))
        lowest, odd = min(zip(map(llr, voices, rests), [one.source for one in new], strict=True))
        if lowest < _ODD_RECORDING_BELOW:
            raise EnrollmentError(f"{odd}: a different voice from the rest of the speech for {name!r}")


def _unlike_pairs(pieces: list[Statistics], judge: Gallery) -> float:
    """The share of pairs of a recording's pieces that are clearly of two voices, where that can be told."""
    if len(pieces) < _FEWEST_PIECES or not all(model.has_embeddings for model in judge.ensemble.models):
        return 0.0
    some = pieces[:: math.ceil(len(pieces) / _MOST_PIECES)]
    scored_each = judge.of_voices({str(number): piece for number, piece in enumerate(some)}).score(some)
    return float(np.mean([scores.llrs < _DIFFERENT_VOICE_BELOW for scores in scored_each]))
