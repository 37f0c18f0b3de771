"""The commands of a `label` stream."""

import asyncio
from abc import abstractmethod
from collections.abc import AsyncIterator
from concurrent.futures import Future
from functools import partial
from typing import Any

from pydantic import AliasChoices, BaseModel, Field, StrictBool, StrictInt

from streamid.consent import Consent
from streamid.engine.engine import LiveStream
from streamid.errors import StreamIdError
from streamid.meeting.events import Refusal
from streamid.meeting.label import Label
from streamid.meeting.words import LabelWords
from streamid.server.websocket.handler import Message, ModeHandler, unexpected
from streamid.service.recognizer import Recognizer
from streamid.tasks.events import Event
from streamid.transcripts.words import Word


class _Command(Message):
    type: str

    @abstractmethod
    async def carry_out(self, stream: LiveStream, task: LabelWords, recognizer: Recognizer) -> None: ...


class _Name(_Command):
    speaker: str
    name: str
    enroll: StrictBool = False
    insist: StrictBool = False
    consent: str | None = None

    async def carry_out(self, stream: LiveStream, task: Label, recognizer: Recognizer) -> None:
        if self.enroll:
            recognizer.store.grant.require("enroll")  # first, so that a refusal changes no label
        consent = None if self.consent is None else Consent(self.consent)
        named = await _answer(stream, task.name(self.speaker, self.name))
        if self.enroll:
            clips = await _answer(stream, task.speech_of(named.name))
            enroll = partial(recognizer.enroll, insist=self.insist, consent=consent, time=stream.seconds)
            (stored,) = await stream.write(lambda: [enroll(named.name, clips)])
            await _answer(stream, task.tell(stored))


class _Merge(_Command):
    speaker: str
    into: str

    async def carry_out(self, stream: LiveStream, task: Label, recognizer: Recognizer) -> None:
        await _answer(stream, task.merge(self.speaker, self.into))


class _TalkTime(_Command):
    async def carry_out(self, stream: LiveStream, task: Label, recognizer: Recognizer) -> None:
        await _answer(stream, task.talk_time())


class _Revise(_Command):
    speakers: StrictInt | None = None

    async def carry_out(self, stream: LiveStream, task: Label, recognizer: Recognizer) -> None:
        await _answer(stream, task.tell(await _answer(stream, task.revise(self.speakers))))


class _Word(BaseModel, strict=True):
    """A recogniser's other fields, such as its confidence, are passed over."""

    word: str = Field(validation_alias=AliasChoices("word", "text"))
    start: float
    end: float


class _Words(_Command):
    words: list[_Word] = Field(fail_fast=True)

    async def carry_out(self, stream: LiveStream, task: LabelWords, recognizer: Recognizer) -> None:
        await _answer(stream, task.add_words([Word(one.start, one.end, one.word) for one in self.words]))


_COMMANDS: dict[str, type[_Command]] = {
    "name": _Name,
    "merge": _Merge,
    "talk_time": _TalkTime,
    "revise": _Revise,
    "words": _Words,
}


class Labelling(ModeHandler):
    task: LabelWords

    def __init__(self, task: LabelWords, recognizer: Recognizer) -> None:
        super().__init__(task)
        self._recognizer = recognizer

    async def events(self, stream: LiveStream) -> AsyncIterator[Event]:
        async for event in stream:
            yield event
        yield await asyncio.wrap_future(self.task.revise())

    async def handle(self, stream: LiveStream, message: dict[str, Any]) -> None:
        """Only a malformed command ends the stream."""
        if message["type"] not in _COMMANDS:
            raise unexpected(message, *_COMMANDS)
        command = _COMMANDS[message["type"]].parse(message)
        try:
            await command.carry_out(stream, self.task, self._recognizer)
        except StreamIdError as refusal:
            await _answer(stream, self.task.tell(Refusal(stream.seconds, **refusal.to_dict())))


async def _answer[Answer](stream: LiveStream, request: Future[Answer]) -> Answer:
    stream.wake()
    return await asyncio.wrap_future(request)
