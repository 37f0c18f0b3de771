"""Keeps webhook events in the store until they are delivered, and takes over those of a dead process."""

import asyncio
import secrets
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future
from itertools import count
from typing import Self

from streamid.config.server import WebhookSettings
from streamid.engine.roster import Roster
from streamid.service.events import logs
from streamid.service.events.hub import LAST_SEQUENCE
from streamid.service.events.metrics import Metrics
from streamid.service.events.webhook import Webhook
from streamid.service.journal import Journal
from streamid.store import outbox
from streamid.store.writing import Writer

_BEAT_SECONDS = 1.0
_MOST_SILENT_BEATS = 5  # counted in our own commits, so that clocks and outages blame nobody
_STOPPED = -1

_Events = dict[str, dict[int, bytes]]


class Outbox:
    def __init__(self, settings: WebhookSettings, journal: Journal, roster: Roster, metrics: Metrics) -> None:
        self._journal, self._roster, self._id = journal, roster, secrets.token_hex(8)
        self._webhook = Webhook(settings, metrics, self._remove)
        self._dropped = metrics.webhooks.labels("dropped")
        self._beats = count()
        self._live: dict[str, set[str]] = {}
        """With the names that were erased meanwhile, which a stream's summary would repeat."""
        self._revision, self._names = -1, dict[str, str]()
        self._stale = False
        self._silent: Counter[tuple[str, int]] = Counter()

    async def __aenter__(self) -> Self:
        await self._webhook.__aenter__()
        self._beating = asyncio.create_task(self._beat())
        return self

    async def __aexit__(self, *_: object) -> None:
        self._beating.cancel()
        await self._webhook.__aexit__()
        self._journal.submit(lambda tables: outbox.set_beat(tables, self._id, _STOPPED))

    def keep(self, stream: str, sequence: int, body: bytes, if_lost: bytes | None) -> Future[None] | None:
        """`if_lost` ends the stream should this process die. None says that it has ended."""
        # A stream is kept whole or not at all, or a dropped revocation would leave its accept standing.
        if stream not in self._live and (sequence > 1 or self._webhook.is_full):
            self._dropped.inc()
            return None
        self._follow_erasures()
        if erased := (self._live.setdefault if if_lost else self._live.pop)(stream, set()):
            body = outbox.without(erased, body)
        self._webhook.post(stream, sequence, body)
        bodies = {sequence: body, LAST_SEQUENCE: if_lost}

        def write(tables: Writer) -> None:
            outbox.put(tables, self._id, stream, bodies)
            outbox.set_beat(tables, self._id, next(self._beats))

        return self._journal.submit(write)

    def _remove(self, stream: str, sequence: int) -> None:
        self._journal.submit(lambda tables: outbox.put(tables, self._id, stream, {sequence: None}))

    def _follow_erasures(self) -> None:
        """An erasure clears the rows that it finds, but more were written until the roster heard of it."""
        if self._revision == self._roster.revision:
            return
        self._revision, people = self._roster.revision, list(self._roster.by_name.values())
        before, self._names = self._names, {one.id: one.name for one in people if one.state != "opted_out"}
        erased, present = {before[person] for person in before.keys() - self._names}, {*self._names.values()}
        self._live = {stream: {*names, *erased} - present for stream, names in self._live.items()}
        if erased and self._webhook.pending:
            self._journal.submit(lambda tables: outbox.erase(tables, erased, self._id))
            self._stale = True

    async def _ask(self, change: Callable[[Writer], _Events]) -> _Events:
        return await asyncio.shield(asyncio.wrap_future(self._journal.submit(change))) or {}

    async def _beat(self) -> None:
        while True:
            self._follow_erasures()
            if self._stale:
                self._stale = False
                for stream, bodies in (await self._ask(lambda t: outbox.events_of(t, self._id))).items():
                    self._webhook.amend(stream, bodies)
            inherited = await self._ask(self._look_around)
            for stream, bodies in inherited.items():
                for sequence, body in bodies.items():
                    self._webhook.post(stream, sequence, body)
            if inherited:
                logs.record("took over webhook events", count=sum(map(len, inherited.values())))
            await asyncio.sleep(_BEAT_SECONDS)

    def _look_around(self, tables: Writer) -> _Events:
        """Show that this process lives, if it has anything to lose, and inherit from any that does not."""
        beats = outbox.beats(tables)
        beats.pop(self._id, None)
        self._silent = Counter({seen: self._silent[seen] + 1 for seen in beats.items()})
        inherited: _Events = {}
        for (sender, beat), silent in self._silent.items():
            if beat == _STOPPED or silent > _MOST_SILENT_BEATS:
                for stream, bodies in outbox.hand_over(tables, sender, self._id).items():
                    inherited[stream] = dict(sorted((inherited.get(stream, {}) | bodies).items()))
        if inherited or self._live or self._webhook.pending:
            outbox.set_beat(tables, self._id, next(self._beats))
        return inherited
