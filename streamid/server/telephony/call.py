"""Carries one call's messages from its transport, through its carrier's adapter, to its session."""

import asyncio
from collections import deque
from contextlib import suppress

from streamid.audio.formats import AudioFormat
from streamid.engine.engine import LiveStream
from streamid.errors import StreamIdError
from streamid.frontend.framing import BLOCK_SECONDS
from streamid.frontend.spectra import NARROW_RATE, WIDE_RATE
from streamid.server.telephony.carriers.adapter import Adapter
from streamid.server.telephony.transports import Transport
from streamid.service import lifetime
from streamid.service.grants import Grant
from streamid.service.sessions.calls import CallSession
from streamid.service.sessions.services import Services


class TooLongError(StreamIdError):
    code = "too_long"


_CUT_SHORT = (lifetime.IdleError, lifetime.ShuttingDownError, TooLongError)
"""The audio so far is sound, so these calls get their results as at a hang-up."""


class CallConnection:
    def __init__(self, services: Services, transport: Transport, adapter: Adapter, grant: Grant) -> None:
        self._services, self._transport, self._adapter, self._grant = services, transport, adapter, grant
        self._session = CallSession(services, adapter.name)
        self._unread: deque[str | bytes] = deque()
        self._received_bytes = 0

    async def run(self) -> None:
        error, session = None, self._session
        try:
            await self._run()
        except Exception as failure:
            error = lifetime.explained(failure)
        if "call" not in session.report.labels:  # it failed at its start
            self._label()
        session.lost_seconds = self._adapter.lost_seconds
        self._services.sinks.metrics.lost.labels(self._adapter.name).inc(session.lost_seconds)
        await session.end(error, "hangup")
        await self._transport.close(error)

    def _label(self) -> None:
        report = self._session.report
        report.labels |= {"call": report.id} | self._adapter.labels

    async def _run(self) -> None:
        cut: StreamIdError | None = None
        publishing: asyncio.Task[None] | None = None
        try:
            async with self._services.admission.admitted(call=True) as watch:
                audio = await self._await_start()
                if (request := self._adapter.request) is None:
                    return
                watch.working = True
                self._label()
                stream = await self._session.start(self._grant, request)
                publishing = asyncio.create_task(self._publish(stream, watch))
                await self._listen(stream, request.format, audio, watch)
        except Exception as failure:
            if publishing is None:
                raise
            cut = lifetime.explained(failure)
        assert publishing is not None
        await self._conclude(stream, publishing, cut)

    async def _conclude(
        self, stream: LiveStream, publishing: asyncio.Task[None], cut: StreamIdError | None
    ) -> None:
        self._session.hang_up()
        if cut and not isinstance(cut, _CUT_SHORT):
            stream.close()
            with suppress(StreamIdError):
                await publishing
            raise cut
        if cut:
            self._session.task.learns = False
        with suppress(Exception):  # if the stream has failed, publishing says why
            await stream.send(self._adapter.flush())
        stream.finish()
        await publishing
        if cut:
            raise cut

    async def _await_start(self) -> bytes:
        """Any audio that came with the call's start."""
        async with lifetime.watched(lifetime.START_SECONDS):
            while not self._adapter.stopped and await self._fetch():
                audio = self._adapter.feed(self._unread.popleft())
                if self._adapter.request:
                    return audio
        return b""

    async def _listen(
        self, stream: LiveStream, audio_format: AudioFormat, audio: bytes, watch: lifetime.Watch
    ) -> None:
        adapter, session, most_seconds = (
            self._adapter,
            self._session,
            self._services.settings.calls.max_seconds,
        )
        bytes_per_second = audio_format.bytes_per_second
        too_long = TooLongError(f"a call may last {most_seconds:g} s")
        timer = asyncio.get_running_loop().call_later(most_seconds, watch.end, too_long)
        try:
            while True:
                self._received_bytes += len(audio)
                session.received_seconds = self._received_bytes / bytes_per_second
                if session.received_seconds > most_seconds:
                    raise too_long
                await stream.send(audio)
                while adapter.claims:
                    await session.claim(adapter.claims.pop(0))
                watch.await_client()
                if adapter.stopped or not await self._fetch(self._rest_seconds(audio_format, len(audio))):
                    return
                watch.working = True
                audio = self._read_on(bytes_per_second)
        finally:
            timer.cancel()

    async def _fetch(self, rest_seconds: float = 0.0) -> bool:
        """Whether there are messages to read; if not, the line has closed."""
        if not self._unread:
            self._unread += await self._transport.receive(rest_seconds)
        return bool(self._unread)

    def _read_on(self, enough_bytes: int) -> bytes:
        """The audio of the unread messages, up to the first that asks for more than listening."""
        adapter, unread, audio = self._adapter, self._unread, b""
        while unread and len(audio) < enough_bytes and not (adapter.claims or adapter.stopped):
            audio += adapter.feed(unread.popleft())
        return audio

    def _rest_seconds(self, audio_format: AudioFormat, latest_bytes: int) -> float:
        """Until the next block has been spoken. A busy server then wakes once for it, not for each packet."""
        block_bytes = round(BLOCK_SECONDS * audio_format.bytes_per_second)
        resampled = audio_format.sample_rate not in (NARROW_RATE, WIDE_RATE)  # which shifts the blocks
        if not self._services.admission.busy or resampled or latest_bytes > 2 * block_bytes:
            return 0.0
        return (block_bytes - self._received_bytes % block_bytes) / audio_format.bytes_per_second

    async def _publish(self, stream: LiveStream, watch: lifetime.Watch) -> None:
        try:
            async for event in stream:
                await self._session.announce(event)
        except Exception as failure:
            watch.end(error := lifetime.explained(failure))
            raise error from None
