"""A hub that also knows the other processes' streams.

Decisions go to every process, so that each knows all live streams. Rolling events are most of the
traffic, and go only to a process with a subscriber who wants them.
"""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from streamid.service.events.call_log import CallLog
from streamid.service.events.hub import Hub, Message, Subscription, audiences, lost_end, state_key
from streamid.service.peers import Peers

_TOPIC = "events"


class SharedHub(Hub):
    def __init__(self, peers: Peers, calls: CallLog) -> None:
        super().__init__()
        self._peers, self.calls = peers, calls
        self._owners: dict[str, bytes] = {}
        """Of the streams that are elsewhere."""
        self._watchers: defaultdict[str | None, set[bytes]] = defaultdict(set)
        self._one_ended = asyncio.Event()
        peers.shared[_TOPIC] = self

    def publish(self, event: Message, *, rolling: bool = False) -> None:
        self._deliver(event)
        if not rolling:
            self.calls.note(event)
            self._peers.announce(_TOPIC, ("event", event))
        elif self._watchers:
            for peer in {peer for only in audiences(event) for peer in self._watchers.get(only, ())}:
                self._peers.tell(peer, _TOPIC, ("event", event))

    @contextmanager
    def subscribe(self, only: str | None = None) -> Iterator[Subscription]:
        if only not in self._subscriptions:
            self._peers.announce(_TOPIC, ("watch", only))
        try:
            with super().subscribe(only) as subscription:
                yield subscription
        finally:
            if only not in self._subscriptions:
                self._peers.announce(_TOPIC, ("unwatch", only))

    def calls_elsewhere(self, identifier: str) -> dict[str, bytes]:
        """The streams of other processes' calls that have this id, with their owners."""
        return {
            stream: owner
            for stream, owner in self._owners.items()
            if "call" in (start := self._states[stream].get("start", {}))
            and identifier in (stream, start["call"])
        }

    async def all_ended(self) -> None:
        """Until this server has no stream left, in any of its workers."""
        while any(self._owners.get(stream) in (None, *self._peers.siblings) for stream in self._states):
            self._one_ended.clear()
            await self._one_ended.wait()

    def state(self) -> Any:
        return {"events": self._own_events(None), "watching": list(self._subscriptions)}

    def restore(self, peer: bytes, state: Any) -> None:
        self._drop(peer, keep={event["stream"] for event in state["events"]})
        self._catch_up(peer, state["events"])
        for only in state["watching"]:
            self._watchers[only].add(peer)

    def apply(self, peer: bytes, change: Any) -> None:
        match change:
            case ["event", event]:
                self._take(peer, event)
            case ["latest", events]:
                self._catch_up(peer, events)
            case ["watch", only]:
                self._watchers[only].add(peer)
                if events := self._own_events(only):
                    self._peers.tell(peer, _TOPIC, ("latest", events))
            case ["unwatch", only]:
                self._unwatch(peer, only)

    def forget(self, peer: bytes) -> None:
        self._drop(peer, keep=set())

    def _own_events(self, only: str | None) -> list[Message]:
        return [event for event in self._latest(only) if event["stream"] not in self._owners]

    def _deliver(self, event: Message) -> None:
        super().publish(event)
        if event["type"] == "end":
            self._owners.pop(event["stream"], None)
            self._one_ended.set()

    def _take(self, peer: bytes, event: Message) -> None:
        self._owners[event["stream"]] = peer
        self.calls.note(event)
        self._deliver(event)

    def _catch_up(self, peer: bytes, events: Iterable[Message]) -> None:
        for event in events:
            if self._states.get(event["stream"], {}).get(state_key(event)) != event:
                self._take(peer, event)

    def _unwatch(self, peer: bytes, only: str | None) -> None:
        self._watchers[only].discard(peer)
        if not self._watchers[only]:
            del self._watchers[only]

    def _drop(self, peer: bytes, keep: set[str]) -> None:
        """Subscribers are told, since these streams' own ends will not come."""
        for only in list(self._watchers):
            self._unwatch(peer, only)
        for stream in [s for s, owner in self._owners.items() if owner == peer and s not in keep]:
            last = max(self._states[stream].values(), key=lambda event: event["time"])
            self._take(peer, lost_end(last))
