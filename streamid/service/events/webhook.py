"""Posts decisions to the user's application, signed as Standard Webhooks specifies."""

import asyncio
import base64
import hmac
import logging
import time
import uuid
from collections import deque
from typing import Self

import aiohttp

from streamid.config.server import WebhookSettings
from streamid.errors import ConfigError
from streamid.service.events import logs
from streamid.service.events.metrics import Metrics

_AT_ONCE = 32
_CLOSING_SECONDS = 3


class Webhook:
    """Each stream's events go in order, so that a retried accept never lands after its revocation."""

    def __init__(self, settings: WebhookSettings, metrics: Metrics) -> None:
        self._settings, self._count = settings, metrics.webhooks
        self._key = _key(settings.secret.get_secret_value())
        self._queues: dict[str, deque[bytes]] = {}
        self._senders: set[asyncio.Task[None]] = set()
        self._turns = asyncio.Semaphore(_AT_ONCE)
        self._pending = 0

    async def __aenter__(self) -> Self:
        self._session = aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(self._settings.timeout_seconds))
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._senders:
            await asyncio.wait(self._senders, timeout=_CLOSING_SECONDS)
        if self._pending:
            logs.record("webhook events were left undelivered", logging.WARNING, count=self._pending)
        for sender in self._senders:
            sender.cancel()
        await asyncio.gather(*self._senders, return_exceptions=True)
        await self._session.close()

    def post(self, stream: str, body: bytes) -> None:
        """Never waits."""
        if self._pending >= self._settings.max_pending:
            self._count.labels("dropped").inc()
            return
        if stream not in self._queues:
            self._queues[stream] = deque()
            self._senders.add(sender := asyncio.create_task(self._send_all(stream)))
            sender.add_done_callback(self._senders.discard)
        self._queues[stream].append(body)
        self._pending += 1

    async def _send_all(self, stream: str) -> None:
        queue = self._queues[stream]
        while queue:
            body, message_id = queue.popleft(), f"msg_{uuid.uuid4().hex}"
            waits = deque(self._settings.retry_seconds)
            while (fault := await self._attempt(message_id, body)) and waits:
                self._count.labels("retried").inc()
                await asyncio.sleep(waits.popleft())
            self._count.labels("dropped" if fault else "delivered").inc()
            self._pending -= 1
            if fault:
                logs.record("a webhook event was dropped", logging.WARNING, stream=stream, cause=fault)
        del self._queues[stream]

    async def _attempt(self, message_id: str, body: bytes) -> str | None:
        """What went wrong, without the URL, which may hold a secret."""
        async with self._turns:
            timestamp = str(int(time.time()))
            digest = hmac.digest(self._key, f"{message_id}.{timestamp}.".encode() + body, "sha256")
            headers = {
                "Content-Type": "application/json",
                "webhook-id": message_id,
                "webhook-timestamp": timestamp,
                "webhook-signature": f"v1,{base64.b64encode(digest).decode()}",
            }
            try:
                async with self._session.post(
                    self._settings.url, data=body, headers=headers, allow_redirects=False
                ) as response:
                    return None if 200 <= response.status < 300 else f"status {response.status}"
            except (aiohttp.ClientError, OSError, ValueError) as error:
                return type(error).__name__


def _key(secret: str) -> bytes:
    if not secret.startswith("whsec_"):
        return secret.encode()
    try:
        return base64.b64decode(secret.removeprefix("whsec_") + "==")
    except ValueError:
        raise ConfigError("server.webhook.secret: what follows `whsec_` must be base64") from None
