"""Enrols digits and private questions, and issues prompts."""

from collections.abc import Iterable
from typing import Protocol

import numpy as np

from streamid.audio.clips import Clip
from streamid.audio.source import Audio
from streamid.compute.arrays import Floats
from streamid.config import Config
from streamid.errors import EnrollmentError, NotEnrolledError
from streamid.names import normal_name
from streamid.prompted.challenge import Challenge
from streamid.prompted.events import DigitEnrollment
from streamid.prompted.features import features_of
from streamid.prompted.lesson import Lesson
from streamid.prompted.models import MODEL_FILE, load_digit_models
from streamid.prompted.question import PrivateQuestion
from streamid.prompted.takes import MOST_TAKES, DigitRecord, Listener, Take, read_takes
from streamid.prompted.words import text_of
from streamid.store.records import Person
from streamid.tasks.enroll import EnrollmentRequest
from streamid.tasks.events import Enrollment

_FEWEST_TAKES = 2


class _People(Protocol):
    def person(self, name: str) -> Person: ...

    def attachments(self, name: str) -> dict[str, bytes]: ...

    def attach(self, name: str, kind: str, data: bytes | None) -> None: ...


class Host(Listener, Protocol):
    """What prompting needs of a `Recognizer`, which has the people and the rules about them."""

    config: Config

    @property
    def store(self) -> _People: ...

    def register(self, request: EnrollmentRequest, clips: Iterable[Clip], time: float) -> Enrollment: ...


class Prompter:
    """Safe to share between threads. Its methods use the store, so keep them off an event loop."""

    def __init__(self, recognizer: Host) -> None:
        self._recognizer, self._store, self._config = recognizer, recognizer.store, recognizer.config
        self._models = load_digit_models(self._config.recognition.file(MODEL_FILE))

    def challenge(self, claim: str, *, question: bool = True) -> Challenge:
        """A task for one stream, with a new random prompt. `question` lets the private question follow."""
        claim = normal_name(claim)
        attachments = self._store.attachments(claim)
        if (record := DigitRecord.among(attachments)) is None:
            raise NotEnrolledError(f"{claim!r} has no digits enrolled")
        own = self._models.background.adapted(self._statistics(claim, record))
        private = PrivateQuestion.among(attachments) if question else None
        return Challenge(
            claim, own, self._models, private, self._config.prompts,
            is_current=lambda: PrivateQuestion.among(self._attachments(claim)) == private,
        )  # fmt: skip

    def lesson(self) -> Lesson:
        """A task for one stream, which prompts for an enrolment's digits."""
        return Lesson(self._models, self._config.prompts.seconds)

    def enroll_files(
        self, name: str, recordings: Iterable[tuple[Audio, str]], *, replace: bool = False
    ) -> DigitEnrollment:
        """Each recording with its text, as in `("a.wav", "35724")`."""
        return self.enroll(name, read_takes(self._recognizer, recordings), replace=replace)

    def enroll(
        self, name: str, takes: Iterable[Take], *, replace: bool = False, time: float = 0.0
    ) -> DigitEnrollment:
        """Add to a name's digits, or replace them. The speech joins the name's voice, or starts it."""
        name, background = normal_name(name), self._models.background
        texts, sums = {}, np.zeros(background.states.statistics_shape, np.float32)
        before = {} if replace else self._attachments(name)
        if record := DigitRecord.among(before):
            texts, sums = dict(record.texts), self._statistics(name, record)
        clips, since = [], None
        for clip, digits, began in takes:
            clips.append(clip)
            since = began if since is None else since
            if clip.digest in texts:
                continue
            if len(texts) == MOST_TAKES:
                raise EnrollmentError(f"at most {MOST_TAKES} recordings of digits are kept; replace them")
            if not self._models.could_say(frames := features_of(clip), digits):
                raise EnrollmentError(f"{clip.source}: does not sound like the digits given for it")
            texts[clip.digest], sums = digits, sums + background.statistics(frames, text_of(digits))
        counts = np.bincount(text_of("".join(texts.values())), minlength=10)
        if lacking := ", ".join(map(str, np.flatnonzero(counts < _FEWEST_TAKES))):
            raise EnrollmentError(
                f"every digit must be said at least twice; more takes are needed of {lacking}"
            )
        record = DigitRecord(model=self._models.key, texts=texts, sums=sums.astype("<f4").tobytes())
        attachments = {record.KIND: (before.get(record.KIND), record.packed())}
        request = EnrollmentRequest(name, since=since, attachments=attachments, replace_attachments=replace)
        voice = self._recognizer.register(request, clips, time)
        return DigitEnrollment(
            time, name, voice.speech_seconds, voice.added_seconds, int(counts.min()), quality=voice.quality,
            resembles=voice.resembles,
        )  # fmt: skip

    def set_question(self, name: str, question: str, answer: str) -> None:
        private = PrivateQuestion.new(question, answer)
        self._store.attach(name, private.KIND, private.packed())

    def remove_question(self, name: str) -> None:
        self._store.attach(name, PrivateQuestion.KIND, None)

    def _attachments(self, name: str) -> dict[str, bytes]:
        try:
            return self._store.attachments(name)
        except NotEnrolledError:
            return {}

    def _statistics(self, name: str, record: DigitRecord) -> Floats:
        """Those of another background are rebuilt from kept speech."""
        background = self._models.background
        if record.model == self._models.key:
            return record.statistics(background.states)
        kept = {one.digest: one.flac for one in self._store.person(name).recordings if one.flac}
        if not record.texts.keys() <= kept.keys():
            raise NotEnrolledError(
                f"{name!r} has digits of another model, without their speech; replace them"
            )
        parts = [
            background.statistics(features_of(Clip.from_flac(kept[digest])), text_of(digits))
            for digest, digits in record.texts.items()
        ]
        total: Floats = np.sum(parts, axis=0)
        return total
