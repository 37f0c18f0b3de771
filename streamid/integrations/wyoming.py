"""A Wyoming proxy in front of a speech-to-text service, for Home Assistant. It adds who spoke."""

import asyncio
import ipaddress
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, closing, suppress
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from wyoming.error import Error
from wyoming.event import Event, async_read_event, async_write_event

from streamid.audio.formats import AudioFormat
from streamid.compute.arrays import Floats
from streamid.errors import AudioError, CapacityError, StreamIdError, UsageError
from streamid.integrations.attribution import NO_SPEECH, UNDECIDED, Template, mixed_down, require_strict
from streamid.integrations.introductions import Introductions
from streamid.integrations.parts import if_theirs_throughout
from streamid.server.access import UnauthorizedError, is_loopback
from streamid.server.ports import binding
from streamid.service import lifetime
from streamid.service.grants import Grant
from streamid.service.peers import Peers
from streamid.service.recognizer import Recognizer
from streamid.service.sessions.services import Services, open_services
from streamid.service.sessions.session import Session
from streamid.tasks.events import Identity

_GRANT = Grant("wyoming", frozenset({"identify", "enroll"}), "wyoming", limited=True)
_SPOKEN_BY_US = "streamid says"
_LARGEST_BYTES = 1 << 23  # of an utterance: four minutes at 16 kHz
_MOST_CONNECTIONS = 64
_CONNECT_SECONDS = 10


class SpeechToTextError(StreamIdError):
    code = "speech_to_text"


@dataclass(frozen=True)
class Proxy:
    stt: str
    """The service's address, as `tcp://host:port`."""
    template: Template = field(default_factory=lambda: Template("{text}"))
    drop_strangers: bool = False
    introductions: Introductions = field(default_factory=lambda: Introductions(()))
    allow: Sequence[ipaddress.IPv4Network | ipaddress.IPv6Network] = ()
    """Networks besides loopback: the protocol has no credentials."""

    def __post_init__(self) -> None:
        with suppress(ValueError):
            if (parts := urlsplit(self.stt)).scheme == "tcp" and parts.hostname and parts.port:
                return
        raise UsageError(f"the speech-to-text service must be given as tcp://HOST:PORT, not {self.stt!r}")

    async def connect(self) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        parts = urlsplit(self.stt)
        try:
            return await asyncio.wait_for(
                asyncio.open_connection(parts.hostname, parts.port), _CONNECT_SECONDS
            )
        except OSError as error:
            raise SpeechToTextError(f"{self.stt} does not answer") from error

    @asynccontextmanager
    async def listening(self, recognizer: Recognizer, host: str, port: int) -> AsyncIterator[int]:
        """Gives the port, once the kernels are warm."""
        if not self.allow and not is_loopback(host):
            raise UsageError("Wyoming has no credentials; give Home Assistant's address with --allow")
        if self.drop_strangers:
            require_strict(recognizer, "--drop-strangers")
        connections: set[asyncio.Task[None]] = set()
        async with open_services(recognizer, Peers(), None) as services:

            def connected(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
                task = asyncio.create_task(_Connection(self, services, reader, writer).run(len(connections)))
                connections.add(task)
                task.add_done_callback(connections.discard)

            with binding(host, port):
                server = await asyncio.get_running_loop().create_server(
                    lambda: asyncio.StreamReaderProtocol(_BoundedReader(), connected), host, port
                )
            try:
                yield server.sockets[0].getsockname()[1]
            finally:
                server.close()
                services.admission.end_all()
                await asyncio.gather(*connections)

    def admits(self, peer: str) -> bool:
        return bool(peer) and (
            is_loopback(peer) or any(ipaddress.ip_address(peer) in network for network in self.allow)
        )


class _BoundedReader(asyncio.StreamReader):
    """`wyoming` reads as many bytes as an event announces."""

    async def readexactly(self, n: int) -> bytes:
        if n > _LARGEST_BYTES:
            raise lifetime.TooLargeError(f"an event may have {_LARGEST_BYTES} bytes")
        return await super().readexactly(n)


class _Connection:
    """Events pass both ways. Each transcript is a session, which the webhook and the audit log hear of."""

    def __init__(
        self, proxy: Proxy, services: Services, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> None:
        self._proxy, self._services, self._reader, self._writer = proxy, services, reader, writer
        self._format, self._audio = AudioFormat(), bytearray()
        self._speaking, self._answered = False, asyncio.Event()

    async def run(self, others: int) -> None:
        peer = (self._writer.get_extra_info("peername") or [""])[0]
        with closing(self._writer), suppress(ConnectionError, TimeoutError):
            try:
                if not self._proxy.admits(peer):
                    raise UnauthorizedError("this address was not given with --allow")
                if others >= _MOST_CONNECTIONS:
                    raise CapacityError(f"already serving {others} connections, the most allowed")
                async with self._services.admission.admitted(call=False) as watch:
                    reader, writer = await self._proxy.connect()
                    with closing(writer):
                        await lifetime.together(
                            self._pass_replies(reader), self._pass_requests(writer, watch)
                        )
            except ConnectionError:
                raise
            except Exception as failure:
                error = lifetime.explained(failure)
                self._services.sinks.refused(error, route="wyoming", peer=peer)
                async with asyncio.timeout(1):
                    await async_write_event(Error(str(error), error.code).event(), self._writer)

    async def _pass_requests(self, service: asyncio.StreamWriter, watch: lifetime.Watch) -> None:
        while event := await _read(self._reader):
            watch.touch()
            if event.type in ("audio-start", "audio-chunk"):
                self._hear(event)
            with suppress(ConnectionError):  # its last reply may still be on its way
                await async_write_event(event, service)
            if event.type == "audio-stop" and self._speaking:
                self._speaking = False
                await self._answered.wait()  # or the next utterance would be taken for this one
        raise ConnectionResetError

    def _hear(self, event: Event) -> None:
        rate, width, channels = (event.data.get(key) for key in ("rate", "width", "channels"))
        if width != 2 or not isinstance(rate, int) or not isinstance(channels, int):
            raise AudioError("audio needs a `rate`, `channels` and a `width` of 2 bytes")
        if event.type == "audio-start" or not self._speaking:
            self._format, self._audio = AudioFormat(rate, channels=channels), bytearray()
            self._speaking = True
            self._answered.clear()
        elif (rate, channels) != (self._format.sample_rate, self._format.channels):
            raise AudioError("the audio's format changed within an utterance")
        self._audio += event.payload or b""
        if len(self._audio) > _LARGEST_BYTES:
            raise lifetime.TooLargeError(f"an utterance may have {_LARGEST_BYTES} bytes")

    async def _pass_replies(self, service: asyncio.StreamReader) -> None:
        while event := await _read(service):
            if event.type == "transcript":
                event = await self._attributed(event)
            # Words in progress come before it is known whose they are.
            if not (event.type == "transcript-chunk" and self._proxy.drop_strangers):
                await async_write_event(event, self._writer)
            if event.type in ("transcript", "error"):
                self._answered.set()

    async def _attributed(self, transcript: Event) -> Event:
        proxy, text = self._proxy, str(transcript.data.get("text") or "")
        samples, self._audio = mixed_down(self._audio, self._format), bytearray()
        identity = UNDECIDED
        if name := proxy.introductions.name_in(text):
            text = f"{_SPOKEN_BY_US} {await self._enroll(name, samples)}"
        else:
            identity = await self._identify(samples) if len(samples) else NO_SPEECH
            dropped = proxy.drop_strangers and not self._is_welcome(identity)
            text = "" if dropped else proxy.template(text, identity)
        context = (transcript.data.get("context") or {}) | {"streamid": identity.to_dict()}
        return Event(transcript.type, transcript.data | {"text": text, "context": context})

    async def _identify(self, samples: Floats) -> Identity:
        """A failure gives no name, but the house can still be spoken to."""
        rate = self._format.sample_rate
        try:
            async with self._session("identify") as session:
                whole = await session.recognizer.identify_async(samples, sample_rate=rate)
                session.result = identity = await asyncio.to_thread(
                    if_theirs_throughout, session.recognizer, whole, samples, rate
                )
        except StreamIdError:
            return UNDECIDED
        return identity

    async def _enroll(self, name: str, samples: Floats) -> str:
        hear, rate = self._proxy.introductions.hear, self._format.sample_rate
        try:
            async with self._session("enroll") as session:
                reply, session.result = await hear(session.recognizer, name, samples, rate)
        except StreamIdError as error:
            return f"Sorry, {error}."
        return reply

    @asynccontextmanager
    async def _session(self, mode: str) -> AsyncIterator[Session]:
        (session := Session(self._services, "wyoming")).authorize(_GRANT)
        await session.report.start(mode, _GRANT.name)
        error = None
        try:
            yield session
            if session.result:
                await session.announce(session.result)
        except Exception as failure:
            raise (error := lifetime.explained(failure)) from None
        finally:
            await session.end(error, "stop")

    def _is_welcome(self, identity: Identity) -> bool:
        recognizer = self._services.recognizer
        person = recognizer.roster.by_name.get(identity.speaker or "")
        return person is not None and not recognizer.store.is_listed(person)


async def _read(reader: asyncio.StreamReader) -> Event | None:
    try:
        event = await async_read_event(reader)
    except asyncio.IncompleteReadError:
        return None
    except AttributeError, KeyError, TypeError, RecursionError:
        raise UsageError("this is not a Wyoming event") from None
    if event and not isinstance(event.data, dict):
        raise UsageError("an event's `data` must be an object")
    return event
