"""One connection to `/v1/events`."""

import asyncio
import time

from websockets.exceptions import ConnectionClosed

from streamid.errors import StreamIdError
from streamid.server import access
from streamid.server.websocket import closing
from streamid.server.websocket.connection import Connection
from streamid.server.websocket.wire import Wire
from streamid.service import lifetime
from streamid.service.events.hub import Subscription
from streamid.service.grants import Grant
from streamid.service.sessions.services import Services

_WIRE = Wire(json=True)


async def serve_events(services: Services, socket: Connection, grant: Grant | None, only: str | None) -> None:
    try:
        if grant is None:
            async with lifetime.watched(lifetime.START_SECONDS):
                first = _WIRE.decode(await socket.recv())
            grant = access.for_token(services.settings, first.get("token"))
            socket.trust()
        with services.sinks.hub.subscribe(grant.events_of(only or grant.only_call)) as subscription:
            await lifetime.together(
                closing.discard(socket),
                _forward(subscription, socket),
                subscription.raise_if_overrun(),
                _expire(grant),
            )
    except ConnectionClosed:
        pass
    except StreamIdError as error:
        if not isinstance(error, lifetime.ShuttingDownError):
            services.sinks.refused(error, route="events")
        await closing.close(socket, error, _WIRE.error(error))


async def _expire(grant: Grant) -> None:
    if grant.expires is not None:
        await asyncio.sleep(grant.expires - time.time())
        raise access.UnauthorizedError("the token has expired")


async def _forward(subscription: Subscription, socket: Connection) -> None:
    async for events in subscription:
        await socket.send_texts(events)
