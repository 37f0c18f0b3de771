"""Posts decisions to the user's application, as Standard Webhooks specifies."""

import asyncio
import base64
import hmac
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from typing import Self

import aiohttp

from streamid.config.server import WebhookSettings
from streamid.errors import ConfigError
from streamid.service.events import logs
from streamid.service.events.metrics import Metrics

_AT_ONCE = 32
_CLOSING_SECONDS = 3
_LONGEST_PAUSE_SECONDS = 3600


class Webhook:
    """Each stream's events go in order, so that a retried accept never lands after its revocation."""

    def __init__(
        self, settings: WebhookSettings, metrics: Metrics, on_done: Callable[[str, int], None]
    ) -> None:
        self._settings, self._count, self._on_done = settings, metrics.webhooks, on_done
        self._keys = _keys(settings.secret.get_secret_value())
        self._queues: dict[str, dict[int, bytes]] = {}
        self._senders: set[asyncio.Task[None]] = set()
        self._turns = asyncio.Semaphore(_AT_ONCE)
        self._paused_until = 0.0
        self.pending = 0
        metrics.webhooks_pending.set_function(lambda: self.pending)

    async def __aenter__(self) -> Self:
        self._session = aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(self._settings.timeout_seconds))
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._senders and time.monotonic() > self._paused_until:
            await asyncio.wait(self._senders, timeout=_CLOSING_SECONDS)
        if self.pending:
            logs.record("webhook events wait in the store", logging.WARNING, count=self.pending)
        for sender in self._senders:
            sender.cancel()
        await asyncio.gather(*self._senders, return_exceptions=True)
        await self._session.close()

    @property
    def is_full(self) -> bool:
        return self.pending >= self._settings.max_pending

    def post(self, stream: str, sequence: int, body: bytes) -> None:
        """Never waits."""
        if stream not in self._queues:
            self._queues[stream] = {}
            self._senders.add(sender := asyncio.create_task(self._send_all(stream)))
            sender.add_done_callback(self._senders.discard)
        self.pending += sequence not in self._queues[stream]
        self._queues[stream][sequence] = body

    def amend(self, stream: str, bodies: dict[int, bytes]) -> None:
        """Those that are still to be delivered."""
        queue = self._queues.get(stream, {})
        queue |= {sequence: bodies[sequence] for sequence in bodies.keys() & queue.keys()}

    async def _send_all(self, stream: str) -> None:
        queue = self._queues[stream]
        while queue:
            sequence, waits = min(queue), iter(self._settings.retry_seconds)
            while fault := await self._attempt(stream, sequence):
                paused = time.monotonic() < self._paused_until  # a try that is put off is not used up
                if (wait := 0.0 if paused else next(waits, None)) is None:
                    logs.record("a webhook event was dropped", logging.WARNING, stream=stream, cause=fault)
                    break
                self._count.labels("retried").inc()
                await asyncio.sleep(wait)
            self._count.labels("dropped" if fault else "delivered").inc()
            del queue[sequence]
            self.pending -= 1
            self._on_done(stream, sequence)
        del self._queues[stream]

    async def _attempt(self, stream: str, sequence: int) -> str | None:
        """What went wrong, without the URL, which may hold a secret."""
        async with self._turns:
            while (pause := self._paused_until - time.monotonic()) > 0:
                await asyncio.sleep(min(pause, _LONGEST_PAUSE_SECONDS))
            message_id, body = f"msg_{stream}_{sequence}", self._queues[stream][sequence]
            timestamp = str(int(time.time()))
            digests = (
                hmac.digest(key, f"{message_id}.{timestamp}.".encode() + body, "sha256") for key in self._keys
            )
            headers = {
                "Content-Type": "application/json",
                "webhook-id": message_id,
                "webhook-timestamp": timestamp,
                "webhook-signature": " ".join(
                    f"v1,{base64.b64encode(digest).decode()}" for digest in digests
                ),
            }
            try:
                async with self._session.post(
                    self._settings.url, data=body, headers=headers, allow_redirects=False
                ) as response:
                    if 200 <= response.status < 300:
                        return None
                    self._heed(response.status, response.headers.get("Retry-After", ""))
                    return f"status {response.status}"
            except (aiohttp.ClientError, OSError, ValueError) as error:
                return type(error).__name__

    def _heed(self, status: int, retry_after: str) -> None:
        """Both are about the receiver, so they hold for every stream."""
        if status == HTTPStatus.GONE:
            if self._paused_until < float("inf"):
                logs.record(
                    "the webhook answered 410, so its events wait in the store until a restart", logging.ERROR
                )
            self._paused_until = float("inf")
            return
        with suppress(ValueError, OverflowError):
            seconds = (
                float(retry_after)
                if retry_after.isdecimal()
                else parsedate_to_datetime(retry_after).timestamp() - time.time()
            )
            if seconds >= 1:
                self._paused_until = max(
                    self._paused_until, time.monotonic() + min(seconds, _LONGEST_PAUSE_SECONDS)
                )


def _keys(secret: str) -> list[bytes]:
    """The reference libraries read any secret as base64. One without the prefix signs as its bytes too."""
    keys = [] if secret.startswith("whsec_") else [secret.encode()]
    with suppress(ValueError):
        keys += filter(None, [base64.b64decode(secret.removeprefix("whsec_") + "==")])
    if not keys:
        raise ConfigError("server.webhook.secret: what follows `whsec_` must be base64")
    return keys
