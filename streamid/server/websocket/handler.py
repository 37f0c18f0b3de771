"""What a native stream does around its task."""

from collections.abc import AsyncIterator
from typing import Any, Self

from pydantic import ValidationError

from streamid.config.section import Section, describe_invalid
from streamid.engine.engine import LiveStream
from streamid.errors import UsageError
from streamid.tasks.events import Event
from streamid.tasks.task import Task


class Message(Section):
    @classmethod
    def parse(cls, message: dict[str, Any]) -> Self:
        try:
            return cls.model_validate(message)
        except ValidationError as error:
            raise UsageError(f"{message['type']}: {describe_invalid(error, 'field')}") from None


class ModeHandler:
    """By default, audio comes in until `stop`, and the task's events go out."""

    reads_after_stop = False

    def __init__(self, task: Task) -> None:
        self.task = task

    def events(self, stream: LiveStream) -> AsyncIterator[Event]:
        return stream

    async def handle(self, stream: LiveStream, message: dict[str, Any]) -> None:
        """Act on a message that is neither audio nor the `stop` that ends it."""
        raise unexpected(message)


def unexpected(message: dict[str, Any], *commands: str) -> UsageError:
    others = "".join(f", `{command}`" for command in commands)
    return UsageError(f"unexpected message type {message['type'][:40]!r}; send `audio`{others} or `stop`")
