"""What a native `start` message asks for, and what the commands that follow it do."""

import asyncio
from abc import abstractmethod
from concurrent.futures import Future
from typing import Any, Literal, Self, TypeVar

from pydantic import Field, StrictBool, StrictInt, ValidationError

from streamid.audio.formats import AudioFormat, Encoding
from streamid.config.section import Section, describe_invalid
from streamid.engine.engine import LiveStream
from streamid.errors import StreamIdError, UsageError
from streamid.meeting.events import Refusal
from streamid.meeting.label import Label
from streamid.server.websocket.handler import ModeHandler, unexpected
from streamid.service.recognizer import Recognizer
from streamid.tasks.enroll import Enroll
from streamid.tasks.identify import Identify
from streamid.tasks.verify import Verify

Answer = TypeVar("Answer")


class _Message(Section):
    @classmethod
    def parse(cls, message: dict[str, Any]) -> Self:
        try:
            return cls.model_validate(message)
        except ValidationError as error:
            raise UsageError(f"{message['type']}: {describe_invalid(error, 'field')}") from None


Mode = Literal["identify", "verify", "label", "enroll", "prompt", "enroll_digits", "enroll_question"]

_ENROLLING: tuple[Mode, ...] = ("enroll", "enroll_digits", "enroll_question")
_MODES_NEEDING: dict[str, tuple[Mode, ...]] = {
    "claim": ("verify", "prompt"),
    "name": _ENROLLING,
    "question": ("enroll_question",),
    "answer": ("enroll_question",),
}
"""No other mode takes the field: ignoring it would do what the client did not ask for."""


class Start(_Message):
    type: Literal["start"]
    mode: Mode = "identify"
    sample_rate: StrictInt = 16_000
    encoding: Encoding = "s16le"
    channels: StrictInt = 1
    claim: str | None = None
    name: str | None = None
    replace: StrictBool = False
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
        return AudioFormat(self.sample_rate, self.encoding, self.channels)

    async def handler(self, recognizer: Recognizer) -> ModeHandler:
        self._check_fields()
        match self.mode:
            case "identify":
                return ModeHandler(Identify(self.candidates))
            case "verify":
                return ModeHandler(Verify(self.claim or ""))
            case "enroll":
                return ModeHandler(Enroll(self.name or "", replace=self.replace))
            case "label":
                return _Labelling(Label(self.candidates))
        return await asyncio.to_thread(self._prompted, recognizer)

    def _check_fields(self) -> None:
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
            return prompts.EnrollingDigits(prompter, name, replace=self.replace)
        return prompts.EnrollingQuestion(prompter, name, self.question or "", self.answer or "")


class _Command(_Message):
    type: str

    @abstractmethod
    async def carry_out(self, stream: LiveStream, task: Label) -> None: ...


class _Name(_Command):
    speaker: str
    name: str
    enroll: StrictBool = False

    async def carry_out(self, stream: LiveStream, task: Label) -> None:
        named = await _answer(stream, task.name(self.speaker, self.name))
        if self.enroll:
            clips = await _answer(stream, task.speech_of(named.name))
            enrollment = await stream.engine.enroll(named.name, clips, time=stream.seconds)
            await _answer(stream, task.tell(enrollment))


class _Merge(_Command):
    speaker: str
    into: str

    async def carry_out(self, stream: LiveStream, task: Label) -> None:
        await _answer(stream, task.merge(self.speaker, self.into))


class _TalkTime(_Command):
    async def carry_out(self, stream: LiveStream, task: Label) -> None:
        await _answer(stream, task.talk_time())


_COMMANDS: dict[str, type[_Command]] = {"name": _Name, "merge": _Merge, "talk_time": _TalkTime}


def scope_of(message: dict[str, Any]) -> Literal["enroll"] | None:
    """The right that a message in mid-stream needs, beyond that of the stream's mode."""
    return "enroll" if message["type"] == "name" and message.get("enroll") else None


class _Labelling(ModeHandler):
    task: Label

    async def handle(self, stream: LiveStream, message: dict[str, Any]) -> None:
        """Only a malformed command ends the stream."""
        if message["type"] not in _COMMANDS:
            raise unexpected(message, *_COMMANDS)
        command = _COMMANDS[message["type"]].parse(message)
        try:
            await command.carry_out(stream, self.task)
        except StreamIdError as refusal:
            await self.refuse(stream, refusal)

    async def refuse(self, stream: LiveStream, refusal: StreamIdError) -> None:
        await _answer(stream, self.task.tell(Refusal(stream.seconds, refusal.code, str(refusal))))


async def _answer(stream: LiveStream, request: Future[Answer]) -> Answer:
    stream.wake()
    return await asyncio.wrap_future(request)
