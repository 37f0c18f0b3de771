"""Enrols digits and private questions, and issues prompts."""

from collections.abc import Iterable

import numpy as np

from streamid.audio.clips import Clip
from streamid.audio.formats import AudioFormat
from streamid.compute.arrays import Floats
from streamid.errors import EnrollmentError, NotEnrolledError
from streamid.names import normal_name
from streamid.prompted.challenge import Challenge
from streamid.prompted.events import DigitEnrollment
from streamid.prompted.features import features_of
from streamid.prompted.lesson import Lesson
from streamid.prompted.models import MODEL_FILE, load_digit_models
from streamid.prompted.question import PrivateQuestion
from streamid.prompted.takes import MOST_TAKES, DigitRecord, Take, read_takes
from streamid.prompted.words import text_of
from streamid.service.recognizer import FilePath, Recognizer
from streamid.tasks.events import Enrollment
from streamid.tasks.verify import Verify

_FEWEST_TAKES = 2


class Prompter:
    """Safe to share between threads. Its methods use the store, so keep them off an event loop."""

    def __init__(self, recognizer: Recognizer) -> None:
        self._recognizer, self._store, self._config = recognizer, recognizer.store, recognizer.config
        self._models = load_digit_models(self._config.recognition.file(MODEL_FILE))

    def challenge(self, claim: str) -> Challenge:
        """A task for one stream, with a new random prompt."""
        claim = normal_name(claim)
        attachments = self._store.attachments(claim)
        if (record := DigitRecord.among(attachments)) is None:
            raise NotEnrolledError(f"{claim!r} has no digits enrolled")
        own = self._models.background.adapted(self._statistics(claim, record))
        return Challenge(claim, own, self._models, PrivateQuestion.among(attachments), self._config.prompts)

    def lesson(self) -> Lesson:
        """A task for one stream, which prompts for an enrolment's digits."""
        return Lesson(self._models, self._config.prompts.seconds)

    def enroll_files(
        self, name: str, recordings: Iterable[tuple[FilePath, str]], *, replace: bool = False
    ) -> DigitEnrollment:
        """Each recording with its text, as in `("a.wav", "35724")`."""
        return self.enroll(name, read_takes(self._recognizer, recordings), replace=replace)

    def enroll(
        self, name: str, takes: Iterable[Take], *, replace: bool = False, time: float = 0.0
    ) -> DigitEnrollment:
        """Add to a name's digits, or replace them. The speech joins the name's voice, or starts it."""
        name, background = normal_name(name), self._models.background
        texts, sums = {}, np.zeros(background.states.statistics_shape, np.float32)
        before = self._store.attachments(name) if not replace and self._store.entries(name) else {}
        if record := DigitRecord.among(before):
            texts, sums = dict(record.texts), self._statistics(name, record)
        clips = []
        for clip, digits in takes:
            clips.append(clip)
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
        voice = self._enroll_voice(name, clips)
        extends = None if replace else before.get(record.KIND, b"")
        self._store.attach(name, record.KIND, record.packed(), extends=extends)
        return DigitEnrollment(time, name, voice.speech_seconds, voice.added_seconds, int(counts.min()))

    def set_question(self, name: str, question: str, answer: str) -> None:
        private = PrivateQuestion.new(question, answer)
        self._store.attach(normal_name(name), private.KIND, private.packed())

    def remove_question(self, name: str) -> None:
        self._store.attach(normal_name(name), PrivateQuestion.KIND, None)

    def _enroll_voice(self, name: str, clips: list[Clip]) -> Enrollment:
        """Either way, someone else's voice is refused."""
        held = sum(e.speech_seconds for e in self._store.entries(name).get(name, []) if not e.adapted)
        if held < self._config.enrollment.max_speech_seconds or not clips:
            return self._recognizer.enroll(name, clips)
        same_rate = [clip.samples for clip in clips if clip.rate == clips[0].rate]
        self._recognizer.stream(verify := Verify(name), AudioFormat(clips[0].rate)).play(same_rate)
        if verify.results[name].decision != "accept":
            raise EnrollmentError(f"this voice was not accepted as the one enrolled as {name!r}")
        return Enrollment(0.0, name, round(held, 2), 0.0)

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
