"""The opt-in TCP listener for Asterisk's AudioSocket."""

import asyncio
import ipaddress
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from streamid.config.calls import EVERY_SCOPE, AudioSocketSettings
from streamid.errors import ConfigError
from streamid.server import access
from streamid.server.telephony.call import CallConnection
from streamid.server.telephony.carriers.asterisk import format_named
from streamid.server.telephony.carriers.audiosocket import AudioSocket
from streamid.server.telephony.carriers.fields import Fields
from streamid.server.telephony.carriers.parameters import match
from streamid.server.telephony.transports import AudioSocketTransport
from streamid.service.sessions.services import Services

_GRANT = access.on_a_call("audiosocket", EVERY_SCOPE)  # its parameters come from the operator alone


@asynccontextmanager
async def listening(services: Services, settings: AudioSocketSettings, *, shared: bool) -> AsyncIterator[int]:
    if not settings.allow and not access.is_loopback(settings.host):
        raise ConfigError(
            "AudioSocket has no credentials; list your PBX's networks in server.audiosocket.allow"
        )
    format_named(settings.format or "slin")
    _check(settings.parameters)
    sessions: set[asyncio.Task[None]] = set()

    def connected(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        peer = (writer.get_extra_info("peername") or [""])[0]
        if not is_allowed(peer, settings):
            error = access.UnauthorizedError("this address is not in server.audiosocket.allow")
            services.sinks.refused(error, route=AudioSocket.name, peer=peer)
            writer.close()
            return
        adapter = AudioSocket(services.settings, settings.parameters)
        session = asyncio.create_task(
            CallConnection(services, AudioSocketTransport(reader, writer), adapter, _GRANT).run()
        )
        sessions.add(session)
        session.add_done_callback(sessions.discard)

    server = await asyncio.start_server(
        connected, settings.host, settings.port, backlog=1024, reuse_port=shared
    )
    try:
        yield server.sockets[0].getsockname()[1]
    finally:
        server.close()
        await asyncio.gather(*sessions)


def _check(parameters: dict[str, str]) -> None:
    """No application shares these fields, so each must be a parameter."""
    for key, value in parameters.items():
        if not ((found := match(key, value, shared=False)) and found.exact):
            raise ConfigError(f"server.audiosocket.parameters: unknown call parameter {key!r}")
    (fields := Fields()).add(parameters.items())
    fields.parameters()


def is_allowed(peer: str, settings: AudioSocketSettings) -> bool:
    return bool(peer) and (
        access.is_loopback(peer) or any(ipaddress.ip_address(peer) in network for network in settings.allow)
    )
