"""The native modes of prompted verification. Imported with the first such stream."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from typing import Any

from streamid.engine.engine import LiveStream
from streamid.errors import UsageError
from streamid.names import normal_name
from streamid.prompted import Challenge, Lesson, Prompter, Question
from streamid.server.websocket.handler import ModeHandler, unexpected
from streamid.tasks.enroll import Record
from streamid.tasks.events import Event, Stored

_GRACE_SECONDS = 0.2  # a question's `seconds` are rounded


class Prompting(ModeHandler):
    """An open question outlasts `stop`, since that may be what brought the verdict."""

    task: Challenge
    reads_after_stop = True

    def __init__(self, task: Challenge) -> None:
        super().__init__(task)
        self._answer: asyncio.Future[str | None] | None = None

    async def events(self, stream: LiveStream) -> AsyncIterator[Event]:
        yield self.task.prompt
        async for event in stream:
            question = event if isinstance(event, Question) else None
            if question is None:
                yield event
            while question:
                self._answer, text = asyncio.get_running_loop().create_future(), None
                yield question
                with suppress(TimeoutError):
                    text = await asyncio.wait_for(self._answer, question.seconds + _GRACE_SECONDS)
                yield await asyncio.to_thread(self.task.answer, text)
                question = self.task.question

    async def handle(self, stream: LiveStream, message: dict[str, Any]) -> None:
        if message["type"] != "answer":
            raise unexpected(message, "answer")
        if message.keys() != {"type", "text"} or not isinstance(message["text"], str | None):
            raise UsageError("answer: needs only `text`, which is null to decline")
        if self._answer is None or self._answer.done():
            raise UsageError("answer: no question is open")
        self._answer.set_result(message["text"])


class EnrollingDigits(ModeHandler):
    task: Lesson

    def __init__(self, prompter: Prompter, name: str, *, replace: bool) -> None:
        super().__init__(prompter.lesson())
        self._prompter, self._name, self._replace = prompter, normal_name(name), replace

    async def events(self, stream: LiveStream) -> AsyncIterator[Event]:
        yield self.task.prompt
        async for event in stream:
            yield event
        takes, time = self.task.takes, stream.seconds
        yield await _stored(
            stream, lambda: self._prompter.enroll(self._name, takes, replace=self._replace, time=time)
        )


class EnrollingQuestion(ModeHandler):
    """It needs no audio, and ends by itself."""

    def __init__(self, prompter: Prompter, name: str, question: str, answer: str) -> None:
        super().__init__(Record())
        self._prompter, self._name, self._secrets = prompter, normal_name(name), (question, answer)

    async def events(self, stream: LiveStream) -> AsyncIterator[Event]:
        def store() -> Event:
            self._prompter.set_question(self._name, *self._secrets)
            return Stored(0.0, self._name)

        yield await _stored(stream, store)


async def _stored(stream: LiveStream, store: Callable[[], Event]) -> Event:
    def store_and_note() -> list[Event]:
        stream.task.result = store()
        return [stream.task.result]

    return (await stream.write(store_and_note))[0]
