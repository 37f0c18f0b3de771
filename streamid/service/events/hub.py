"""Hands every stream's events to subscribers, and remembers each live stream's state."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Any

from streamid import fast_json
from streamid.errors import StreamIdError
from streamid.service.lifetime import ShuttingDownError
from streamid.service.peers import UnreachableError

Message = dict[str, Any]

LAST_SEQUENCE = (1 << 31) - 1
"""Of the `end` of a lost stream, which can then take no real event's place."""

_MOST_UNREAD = 50_000
_AT_ONCE = 100


class TooSlowError(StreamIdError):
    code = "too_slow"


class Subscription:
    """Iterate for lists of JSON. A reader that falls far behind is ended, so that it misses none unawares."""

    def __init__(self) -> None:
        self._unread: deque[bytes] = deque()
        self._changed = asyncio.Event()
        self._overrun = asyncio.Event()
        self._error: StreamIdError | None = None

    def offer(self, encoded: bytes) -> None:
        if self._error:
            return
        self._unread.append(encoded)
        self._changed.set()
        if len(self._unread) > _MOST_UNREAD:
            self._unread.clear()
            self.end(TooSlowError("events went unread; subscribe again for the current state"))
            self._overrun.set()

    async def raise_if_overrun(self) -> None:
        """Run it beside the reader, which may be stuck in a write and never ask for another event."""
        await self._overrun.wait()
        assert self._error is not None
        raise self._error

    def end(self, error: StreamIdError) -> None:
        self._error = error
        self._changed.set()

    async def __aiter__(self) -> AsyncIterator[list[bytes]]:
        while True:
            while self._unread:
                yield [self._unread.popleft() for _ in range(min(_AT_ONCE, len(self._unread)))]
            if self._error:
                raise self._error
            self._changed.clear()
            await self._changed.wait()


def lost_end(last: Message) -> Message:
    """What ends a stream whose server is out of reach, after this event of its."""
    labels = {key: last[key] for key in ("stream", "call", "track") if key in last}
    return {"type": "end", "time": last["time"], "reason": UnreachableError.code, "result": None} | labels


def audiences(event: Message) -> set[str | None]:
    """What a subscriber may have asked for to get this event. None is everything."""
    return {None, event["stream"], event.get("call")}


def state_key(event: Message) -> object:
    """A stream's state is its latest event of each type, and all of its alerts, until its `end`."""
    return ("alert", event["speaker"]) if event["type"] == "alert" else event["type"]


class Hub:
    def __init__(self) -> None:
        self._states: dict[str, dict[object, Message]] = {}
        self._subscriptions: dict[str | None, set[Subscription]] = {}

    def publish(self, event: Message) -> None:
        if event["type"] == "end":
            self._states.pop(event["stream"], None)
        else:
            self._states.setdefault(event["stream"], {})[state_key(event)] = event
        if wanted := audiences(event) & self._subscriptions.keys():
            encoded = fast_json.dumps(event)
            for only in wanted:
                for subscription in self._subscriptions[only]:
                    subscription.offer(encoded)

    @contextmanager
    def subscribe(self, only: str | None = None) -> Iterator[Subscription]:
        """The current state, then every event. `only` is one call's or stream's id."""
        subscription = Subscription()
        for event in self._latest(only):
            subscription.offer(fast_json.dumps(event))
        (alike := self._subscriptions.setdefault(only, set())).add(subscription)
        try:
            yield subscription
        finally:
            alike.remove(subscription)
            if not alike:
                del self._subscriptions[only]

    def close(self) -> None:
        for subscription in chain.from_iterable(self._subscriptions.values()):
            subscription.end(ShuttingDownError())

    def _latest(self, only: str | None) -> Iterator[Message]:
        for state in self._states.values():
            if only in audiences(next(iter(state.values()))):
                yield from state.values()
