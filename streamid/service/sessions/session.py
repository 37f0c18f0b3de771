"""One stream of a server, whatever carries it: its rights, its claims, and where its events go."""

import dataclasses
from typing import Any

from streamid.audio.formats import AudioFormat
from streamid.engine.engine import LiveStream
from streamid.errors import StreamIdError
from streamid.service.events.report import Report
from streamid.service.grants import Grant
from streamid.service.sessions.claims import Claims
from streamid.service.sessions.services import Services
from streamid.tasks.events import Event, Stored, Verification
from streamid.tasks.task import Task


class Session:
    """`authorize`, `open`, `announce` each event, and always `end`."""

    def __init__(self, services: Services, route: str) -> None:
        self._services = services
        self.report = Report(services.sinks, route)
        self.stream: LiveStream | None = None
        self.claims: Claims | None = None
        self._announced: list[Event] = []
        self.result: Event | None = None
        """Of a session without a stream."""

    def authorize(self, grant: Grant) -> None:
        self.grant = dataclasses.replace(grant, stream=self.report.labels.get("call", self.report.id))
        self.recognizer = self._services.recognizer.acting_as(self.grant)
        self.claims = Claims(self.recognizer, self._services.lockout)

    async def open(self, task: Task, audio_format: AudioFormat) -> LiveStream:
        self.stream = await self._services.engine.open(task, audio_format, host=self.recognizer)
        return self.stream

    async def announce(self, event: Event) -> dict[str, Any]:
        """Gives it as a message."""
        if isinstance(event, Stored):
            self._announced.append(event)
        elif isinstance(event, Verification) and self.claims:
            await self.claims.note(event, self._speech_seconds)
        return await self.report.event(event)

    async def end(self, error: StreamIdError | None, reason: str) -> None:
        """`reason` is for a stream that ended without an error."""
        if self.stream:
            self.stream.close()
            for stored in await self.stream.written():  # a write goes through though the client has left
                if stored not in self._announced:
                    await self.announce(stored)
        if self.claims:
            if self.stream and isinstance(last := self.stream.task.result, Verification):
                await self.claims.note(last)  # the client may have left before it was announced
            await self.claims.close(self._speech_seconds)
        seconds = self.stream.seconds if self.stream else self.result.time if self.result else 0.0
        await self.report.end(seconds, error, reason, **self.outcome())

    def outcome(self) -> dict[str, Any]:
        """The fields of the `end` event."""
        result = self.stream.task.result if self.stream else self.result
        return {"result": result and result.to_dict()}

    @property
    def _speech_seconds(self) -> float:
        return 0.0
