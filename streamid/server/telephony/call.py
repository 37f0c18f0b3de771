"""One call, from any carrier."""

import asyncio
from collections import deque
from contextlib import suppress

from streamid.audio.formats import AudioFormat
from streamid.engine.engine import LiveStream
from streamid.errors import EnrollmentError, StreamIdError, UsageError
from streamid.frontend.framing import BLOCK_SECONDS
from streamid.frontend.spectra import NARROW_RATE, WIDE_RATE
from streamid.server.access import Grant
from streamid.server.telephony.carriers.adapter import Adapter, CallFacts
from streamid.server.telephony.transports import Transport
from streamid.service import lifetime
from streamid.service.claims import Claims
from streamid.service.events.report import Report
from streamid.service.events.summary import Summary
from streamid.service.services import Services
from streamid.tasks.call import Call
from streamid.tasks.call_events import Verdict
from streamid.tasks.enroll import Enroll
from streamid.tasks.events import Event
from streamid.tasks.identify import Identify


class TooLongError(StreamIdError):
    code = "too_long"


_CUT_SHORT = (lifetime.IdleError, lifetime.ShuttingDownError, TooLongError)
"""The audio so far is sound, so these calls get their results as at a hang-up."""


class CallSession:
    def __init__(self, services: Services, transport: Transport, adapter: Adapter, grant: Grant) -> None:
        self._services, self._transport, self._adapter, self._grant = services, transport, adapter, grant
        self._report = Report(services.sinks, adapter.name)
        self._summary = Summary()
        self._stream: LiveStream | None = None
        self._task = Call()
        self._record: Enroll | None = None
        self._claims: Claims | None = None
        self._unread: deque[str | bytes] = deque()
        self._received_bytes = 0

    def answers_to(self, identifier: str) -> bool:
        return identifier in (self._report.id, self._report.labels["call"])

    async def claim(self, name: str, wait_seconds: float, *, again: bool) -> dict[str, object] | None:
        """A claim from outside the call. None if the call ended before an answer."""
        assert self._claims is not None
        verdict = await self._claims.answer(await self._make_claim(name, again=again), wait_seconds)
        return verdict.to_dict() | self._report.labels if verdict else None

    async def run(self) -> None:
        error = None
        try:
            await self._run()
        except Exception as failure:
            error = lifetime.explained(failure)
        finally:
            self._services.calls.discard(self)
            if self._stream:
                self._stream.close()
        if self._claims:
            await self._claims.close()
        if "call" not in self._report.labels:  # it failed at its start
            self._label()
        lost = self._adapter.lost_seconds
        self._services.sinks.metrics.lost.labels(self._adapter.name).inc(lost)
        details = self._summary.details(self._task.speech_seconds, lost)
        self._report.end(self._stream.seconds if self._stream else 0.0, error, "hangup", **details)
        await self._transport.close(error)

    def _label(self) -> None:
        self._report.labels |= {"call": self._report.id} | self._adapter.labels

    async def _run(self) -> None:
        cut: StreamIdError | None = None
        publishing: asyncio.Task[None] | None = None
        try:
            async with self._services.admission.admitted(call=True) as watch:
                audio = await self._await_start()
                if (facts := self._adapter.facts) is None:
                    return
                watch.working = True
                stream = await self._open(facts)
                publishing = asyncio.create_task(self._publish(stream, watch))
                await self._listen(stream, facts, audio, watch)
        except Exception as failure:
            if publishing is None:
                raise
            cut = lifetime.explained(failure)
        assert publishing is not None
        await self._conclude(stream, publishing, cut)

    async def _conclude(
        self, stream: LiveStream, publishing: asyncio.Task[None], cut: StreamIdError | None
    ) -> None:
        self._services.calls.discard(self)
        if cut and not isinstance(cut, _CUT_SHORT):
            stream.close()
            with suppress(StreamIdError):
                await publishing
            raise cut
        with suppress(Exception):  # if the stream has failed, publishing says why
            await stream.send(self._adapter.flush())
        stream.finish()
        await publishing
        if self._record:
            await self._enroll(self._record, stream.seconds)
        if cut:
            raise cut

    async def _await_start(self) -> bytes:
        """Any audio that came with the call's facts."""
        async with lifetime.watched(lifetime.START_SECONDS):
            while not self._adapter.stopped and await self._fetch():
                audio = self._adapter.feed(self._unread.popleft())
                if self._adapter.facts:
                    return audio
        return b""

    async def _open(self, facts: CallFacts) -> LiveStream:
        asked, engine = facts.parameters, self._services.engine
        assert asked.mode is not None
        self._label()
        self._grant.require(asked.mode)
        if asked.claim is not None or asked.dtmf_claim:
            self._grant.require("verify")
        if asked.enroll is not None:
            if facts.mixed:
                raise EnrollmentError(
                    "this audio may mix both parties; if it is the caller alone, set `mix` to mono"
                )
            self._record = Enroll(asked.enroll)
        self._task = Call(Identify() if asked.mode == "identify" else self._record)
        self._stream = await engine.open(self._task, facts.format)
        self._claims = Claims(self._task, self._stream, engine.recognizer, self._services.lockout)
        if asked.claim is not None:
            await self._make_claim(asked.claim)
        self._report.start(asked.mode, self._grant.name, mixed=facts.mixed)
        self._services.calls.add(self)
        return self._stream

    async def _listen(
        self, stream: LiveStream, facts: CallFacts, audio: bytes, watch: lifetime.Watch
    ) -> None:
        adapter, most_seconds = self._adapter, self._services.settings.calls.max_seconds
        most_bytes = most_seconds * facts.format.bytes_per_second
        too_long = TooLongError(f"a call may last {most_seconds:g} s")
        timer = asyncio.get_running_loop().call_later(most_seconds, watch.end, too_long)
        try:
            while True:
                self._received_bytes += len(audio)
                if self._received_bytes > most_bytes:
                    raise too_long
                await stream.send(audio)
                while adapter.claims:
                    self._grant.require("verify")
                    await self._make_claim(adapter.claims.pop(0))
                watch.await_client()
                if adapter.stopped or not await self._fetch(self._rest_seconds(facts.format, len(audio))):
                    return
                watch.working = True
                audio = self._read_on(facts.format.bytes_per_second)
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

    async def _make_claim(self, name: str, *, again: bool = False) -> int:
        assert self._claims is not None and self._adapter.facts is not None
        if self._record:
            raise UsageError("a call that enrols takes no claims")
        at = self._received_bytes / self._adapter.facts.format.bytes_per_second
        return await self._claims.make(name, at, again=again)

    async def _publish(self, stream: LiveStream, watch: lifetime.Watch) -> None:
        try:
            async for event in stream:
                await self._announce(event)
        except Exception as failure:
            watch.end(error := lifetime.explained(failure))
            raise error from None

    async def _announce(self, event: Event) -> None:
        self._summary.note(event)
        self._report.event(event.to_dict())
        if isinstance(event, Verdict) and self._claims:
            await self._claims.note(event)

    async def _enroll(self, record: Enroll, seconds: float) -> None:
        if self._summary.alerts:
            raise EnrollmentError("the voice is on the watchlist")
        await self._announce(await self._services.engine.enroll(record.name, record.clips(), time=seconds))
