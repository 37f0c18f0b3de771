"""Prompts someone through every digit, for enrolment."""

import secrets
from string import digits as every_digit

from streamid.config import Config
from streamid.errors import EnrollmentError
from streamid.prompted.events import Prompt
from streamid.prompted.features import features_of
from streamid.prompted.models import DigitModels
from streamid.prompted.reply import Reply
from streamid.prompted.takes import Take
from streamid.scoring.gallery import Gallery
from streamid.tasks.events import Event
from streamid.tasks.task import Block, Steps, Task

_ROUNDS = 3
_DIGITS_A_PROMPT = 5
_MOST_TRIES = 3


class Lesson(Task):
    """Show `prompt`, then each `Prompt` event. Once it is `done`, give `takes` to `Prompter.enroll`."""

    bands = ()

    def __init__(self, models: DigitModels, seconds: float) -> None:
        self._models, self._seconds = models, seconds
        shuffle = secrets.SystemRandom().sample
        text = "".join("".join(shuffle(every_digit, len(every_digit))) for _ in range(_ROUNDS))
        self._texts = [text[at : at + _DIGITS_A_PROMPT] for at in range(0, len(text), _DIGITS_A_PROMPT)]
        self._tries = 0
        self.takes: list[Take] = []
        self.prompt = self._prompt(0.0)

    def start(self, gallery: Gallery | None, config: Config) -> None:
        super().start(gallery, config)
        self._listen()

    def hear(self, block: Block) -> Steps:
        return self._next(block.end) if (yield from self._reply.hear(block)) else []

    def finish(self, time: float) -> Steps:
        yield from ()
        if self._reply.clip():
            self._next(time)
        if not self.done:
            raise EnrollmentError(f"the audio ended after {len(self.takes)} of {len(self._texts)} prompts")
        return []

    def _next(self, time: float) -> list[Event]:
        clip, digits = self._reply.clip(), self.prompt.digits
        if clip and not self._reply.overlong and self._models.could_say(features_of(clip), digits):
            self.takes.append(Take(clip, digits, self.since))
            self._tries = 0
        else:
            self._tries += 1
        if self._tries == _MOST_TRIES:
            raise EnrollmentError(f"the prompted digits were not heard in {_MOST_TRIES} tries")
        self.done = len(self.takes) == len(self._texts)
        if self.done:
            return []
        self.prompt = self._prompt(time)
        self._listen()
        return [self.prompt]

    def _listen(self) -> None:
        self._reply = Reply(self._models.background, _DIGITS_A_PROMPT, self.config)

    def _prompt(self, time: float) -> Prompt:
        digits, *later = self._texts[len(self.takes) :]
        return Prompt(time, digits, self._seconds, len(later), again=self._tries > 0)
