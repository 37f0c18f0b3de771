"""Starting and stopping the server."""

import asyncio
import gc
import signal
import ssl
from asyncio import FIRST_COMPLETED
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass

from streamid.config.server import TlsSettings
from streamid.errors import ConfigError, UsageError
from streamid.server import access
from streamid.server.listener import listening
from streamid.server.ports import binding
from streamid.server.telephony import audiosocket
from streamid.service.events import logs
from streamid.service.peers import Peers
from streamid.service.recognizer import Recognizer
from streamid.service.sessions import call_requests
from streamid.service.sessions.services import Services, open_services

_LAST_RESULTS_SECONDS = 10
_GC_THRESHOLD = 1000  # the command line's is for short runs, and would let closed connections pile up


@dataclass(frozen=True, slots=True)
class Server:
    port: int
    audiosocket_port: int | None
    services: Services

    async def until_stopped(self, signals: asyncio.Queue[int]) -> None:
        """SIGTERM drains, until a second signal. Leaving `running` ends the streams that remain."""
        gc.freeze()  # a full collection of the libraries' objects would make every call late
        gc.set_threshold(_GC_THRESHOLD)
        if await signals.get() == signal.SIGTERM:
            logs.record("draining")
            waits = [asyncio.create_task(self._drain()), asyncio.create_task(signals.get())]
            await asyncio.wait(
                waits, timeout=self.services.settings.drain_seconds, return_when=FIRST_COMPLETED
            )

    async def _drain(self) -> None:
        await self.services.admission.drain()
        await self.services.sinks.hub.all_ended()  # subscribers here follow other workers' streams too


@asynccontextmanager
async def running(
    recognizer: Recognizer, host: str, port: int, peers: Peers | None = None, *, worker: int | None = None
) -> AsyncIterator[Server]:
    """Serve inside the block, which starts once the kernels are warm. Workers share their ports."""
    peers, shared = peers or Peers(), worker is not None
    settings = recognizer.config.server
    if not access.has_credentials(settings) and not access.is_loopback(host):
        raise UsageError(
            f"to listen on {host or 'every address'}, set a token: STREAMID_TOKEN or server.token"
        )
    tls = _tls_context(settings.tls) if settings.tls else None
    async with AsyncExitStack() as stack:
        services = await stack.enter_async_context(open_services(recognizer, peers, worker))
        call_requests.answer_peers(services)
        await stack.enter_async_context(peers.joined())
        tcp_port = None
        if tcp := settings.audiosocket:
            with binding(tcp.host, tcp.port):
                tcp_port = await stack.enter_async_context(
                    audiosocket.listening(services, tcp, shared=shared)
                )
        port = await stack.enter_async_context(listening(services, host, port, tls, shared=shared))
        stack.push_async_callback(_end_streams, services)
        yield Server(port, tcp_port, services)


async def _end_streams(services: Services) -> None:
    """Before the sockets close, so that subscribers get their last results."""
    services.admission.end_all()
    with suppress(TimeoutError):
        await asyncio.wait_for(services.sinks.hub.all_ended(), _LAST_RESULTS_SECONDS)
    services.sinks.hub.close()


def _tls_context(settings: TlsSettings) -> ssl.SSLContext:
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(settings.certificate, settings.key, password="")
    except OSError as error:
        raise ConfigError(f"server.tls: cannot load the certificate and its key: {error.strerror}") from None
    return context
