"""What a native stream does around its task."""

from collections.abc import AsyncIterator
from typing import Any

from streamid.engine.engine import LiveStream
from streamid.errors import StreamIdError, UsageError
from streamid.service.lockout import is_failure
from streamid.tasks.events import Event, Verification
from streamid.tasks.task import Task

PRIVATE_EVENTS = ("prompt", "question")
"""For the client alone: they reach no subscriber, webhook or log."""


class ModeHandler:
    """Plainly, audio comes in until `stop`, and the task's events go out."""

    reads_after_stop = False

    def __init__(self, task: Task) -> None:
        self.task = task

    def events(self, stream: LiveStream) -> AsyncIterator[Event]:
        return stream

    async def handle(self, stream: LiveStream, message: dict[str, Any]) -> None:
        """Act on a message that is neither audio nor the `stop` that ends it."""
        raise unexpected(message)

    async def refuse(self, stream: LiveStream, refusal: StreamIdError) -> None:
        """Answer a message that cannot be obeyed. Plainly, that ends the stream."""
        raise refusal

    def has_failed(self) -> bool:
        """Whether the stream counts against the name that it claimed."""
        last = self.task.result
        return isinstance(last, Verification) and is_failure(
            last.decision, last.speech_seconds, self.task.config.decisions
        )


def unexpected(message: dict[str, Any], *commands: str) -> UsageError:
    others = "".join(f", `{command}`" for command in commands)
    return UsageError(f"unexpected message type {message['type'][:40]!r}; send `audio`{others} or `stop`")
