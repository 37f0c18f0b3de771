"""What a native `start` message asks for."""

import asyncio
from typing import Any, Literal, Self

from pydantic import Field, StrictBool, StrictInt

from streamid.audio.formats import AudioFormat, Encoding
from streamid.consent import Consent
from streamid.errors import UsageError
from streamid.meeting.words import LabelWords
from streamid.names import normal_name
from streamid.server.websocket.handler import Message, ModeHandler
from streamid.server.websocket.labelling import Labelling
from streamid.service.recognizer import Recognizer
from streamid.tasks.enroll import Enroll, EnrollmentRequest
from streamid.tasks.identify import Identify
from streamid.tasks.verify import Verify

Mode = Literal["identify", "verify", "label", "enroll", "prompt", "enroll_digits", "enroll_question"]

_ENROLLING: tuple[Mode, ...] = ("enroll", "enroll_digits", "enroll_question")
_MODES_NEEDING: dict[str, tuple[Mode, ...]] = {
    "claim": ("verify", "prompt"),
    "name": _ENROLLING,
    "question": ("enroll_question",),
    "answer": ("enroll_question",),
}
"""No other mode takes the field: ignoring it would do what the client did not ask for."""


class Start(Message):
    type: Literal["start"]
    mode: Mode = "identify"
    sample_rate: StrictInt = 16_000
    encoding: Encoding = "s16le"
    channels: StrictInt = 1
    channel: StrictInt | None = None
    claim: str | None = None
    name: str | None = None
    replace: StrictBool = False
    insist: StrictBool = False
    consent: str | None = None
    without: list[str] = Field(default_factory=list, max_length=100)
    candidates: list[str] | None = None
    question: str | None = Field(default=None, repr=False)
    answer: str | None = Field(default=None, repr=False)
    token: str | None = Field(default=None, repr=False)

    @classmethod
    def parse(cls, message: dict[str, Any]) -> Self:
        if message["type"] != "start":
            raise UsageError("the first message must have type `start`")
        return super().parse(message)

    @property
    def scope(self) -> Literal["identify", "verify", "enroll"]:
        if self.mode in _ENROLLING:
            return "enroll"
        return "verify" if self.mode in _MODES_NEEDING["claim"] else "identify"

    def audio_format(self) -> AudioFormat:
        return AudioFormat(self.sample_rate, self.encoding, self.channels, self.channel)

    async def handler(self, recognizer: Recognizer) -> ModeHandler:
        self._check_fields()
        match self.mode:
            case "identify":
                return ModeHandler(Identify(self.candidates))
            case "verify":
                return ModeHandler(Verify(self.claim or ""))
            case "enroll":
                return ModeHandler(
                    Enroll(
                        self.name or "",
                        replace=self.replace,
                        insist=self.insist,
                        consent=self._consent(),
                        without=self.without,
                    )
                )
            case "label":
                return Labelling(LabelWords(self.candidates), recognizer)
        return await asyncio.to_thread(self._prompted, recognizer)

    def _consent(self) -> Consent | None:
        return None if self.consent is None else Consent(self.consent)

    def _check_fields(self) -> None:
        if (self.insist or self.without or self.consent is not None) and self.mode != "enroll":
            raise UsageError("start: `insist`, `without` and `consent` need mode `enroll`")
        for field, modes in _MODES_NEEDING.items():
            if (given := getattr(self, field) is not None) and self.mode not in modes:
                raise UsageError(f"start: `{field}` needs mode `{'` or `'.join(modes)}`")
            if not given and self.mode in modes:
                raise UsageError(f"start: mode `{self.mode}` needs `{field}`")

    def _prompted(self, recognizer: Recognizer) -> ModeHandler:
        from streamid.prompted import Prompter
        from streamid.server.websocket import prompts

        prompter, name = Prompter(recognizer), self.name or ""
        if self.mode == "prompt":
            return prompts.Prompting(prompter.challenge(self.claim or ""))
        if self.mode == "enroll_digits":
            asked = EnrollmentRequest(normal_name(name), replace_attachments=self.replace)
            recognizer.store.require_may_enroll(asked, recognizer.roster.by_name.get(asked.name))
            return prompts.EnrollingDigits(prompter, name, replace=self.replace)
        return prompts.EnrollingQuestion(prompter, name, self.question or "", self.answer or "")
