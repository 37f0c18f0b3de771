"""Hearing, naming and enrolling the labels of a recording."""

import os
import re
import sys
import wave
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from streamid.audio.clips import Clip
from streamid.audio.microphone import play
from streamid.audio.source import AudioSource
from streamid.cli.batch import Batch
from streamid.cli.output import complain, note
from streamid.consent import Consent
from streamid.errors import DeviceError, EnrollmentError, UsageError
from streamid.meeting.events import Turn
from streamid.meeting.excerpts import excerpts
from streamid.meeting.talk import united
from streamid.names import normal_name, printable
from streamid.service.recognizer import Recognizer
from streamid.transcripts.formats import rttm_field

_SAMPLE_SECONDS = 6
_LONGEST_FILE_NAME = 60  # characters, of up to four bytes


class Review:
    """Labels keep their first spelling here, whatever they are renamed to."""

    def __init__(self, source: AudioSource, turns: Iterable[Turn]) -> None:
        self._source, self._turns = source, list(turns)
        self._names = {str(turn.speaker): str(turn.speaker) for turn in self._turns}
        self._enrolled = {turn.speaker for turn in self._turns if turn.enrolled}
        self._to_enroll: dict[str, None] = {}

    def name(self, assignment: str, *, enroll: bool = False) -> None:
        """`LABEL=NAME`. The label may be spelt as in RTTM, or be a guest's number alone."""
        for label in sorted(self._names, key=len, reverse=True):
            for spelling in (label, rttm_field(label), label.removeprefix("Speaker ")):
                if assignment.startswith(f"{spelling}="):
                    return self._rename(label, assignment[len(spelling) + 1 :], enroll=enroll)
        labels = ", ".join(self._names) or "none"
        raise UsageError(f"{assignment!r} is not LABEL=NAME with a label of this recording ({labels})")

    def write_samples(self, folder: Path) -> None:
        """For their owner's ears only."""
        used: set[str] = set()
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            for label in self._speech:
                stem = re.sub(r"[^\w-]", "_", label)[:_LONGEST_FILE_NAME]
                while stem.casefold() in used:
                    stem += "_"
                used.add(stem.casefold())
                _write(folder / f"{stem}.wav", self._sample(label))
                note(f"{label}: {folder / stem}.wav")
        except OSError as error:
            raise UsageError(f"{folder}: {error.strerror}") from error

    def ask(self) -> None:
        """Play each label, and ask who it is."""
        note("Type a name, `?` to listen again, or Enter to leave a label as it is.")
        for label in self._names:
            while label in self._speech and not self._ask_about(label):
                pass

    def enroll(self, recognizer: Recognizer, batch: Batch, *, insist: bool, consent: Consent | None) -> None:
        """A refusal leaves the name in the turns, and the others enrolled."""
        for label in self._to_enroll:
            with batch.item():
                if label not in self._speech:
                    raise EnrollmentError(f"{label} never speaks alone, so cannot be enrolled")
                clip = replace(self._speech[label], source=label)
                enrollment = recognizer.enroll(self._names[label], [clip], insist=insist, consent=consent)
                self._enrolled.add(enrollment.name)
                note(f"Enrolled {enrollment.name} on {enrollment.added_seconds:.0f} s of speech.")

    def turns(self) -> list[Turn]:
        """Labels with one name are one person."""
        names = [self._names[str(turn.speaker)] for turn in self._turns]
        renamed = zip(self._turns, names, strict=True)
        return united(replace(t, speaker=n, enrolled=n in self._enrolled) for t, n in renamed)

    @cached_property
    def _speech(self) -> dict[str, Clip]:
        return excerpts(self._source, self._turns)

    def _sample(self, label: str) -> Clip:
        clip = self._speech[label]
        return replace(clip, samples=clip.samples[: _SAMPLE_SECONDS * clip.rate])

    def _rename(self, label: str, name: str, *, enroll: bool) -> None:
        self._names[label] = normal_name(name)
        if enroll:
            self._to_enroll[label] = None

    def _ask_about(self, label: str) -> bool:
        """False to be asked again."""
        try:
            play(self._sample(label))
        except DeviceError as error:
            complain(f"{error}; --samples DIR writes it to a file")
        if (answer := _input(f"Who is {self._names[label]}? ")) in ("", "?"):
            return not answer
        try:
            name = normal_name(answer)
        except UsageError as error:
            complain(error)
            return False
        self._rename(
            label, name, enroll=_input(f"Enrol {name} for later meetings? [y/N] ").lower() in ("y", "yes")
        )
        return True


def _input(prompt: str) -> str:
    """Standard output holds the turns. The end of input leaves the rest as it is."""
    print(printable(prompt), end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip()


def _write(path: Path, clip: Clip) -> None:
    path.unlink(missing_ok=True)  # or an earlier file's permissions would stay
    with (
        open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as raw,
        wave.open(raw, "wb") as file,
    ):
        file.setparams((1, 2, clip.rate, len(clip.samples), "NONE", ""))
        file.writeframes(clip.samples.tobytes())
