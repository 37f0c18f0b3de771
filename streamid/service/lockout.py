"""The limit on failed claims against one person. It is counted in the store, so all servers share it."""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

from streamid.config.calls import CallSettings
from streamid.consent import now
from streamid.errors import EnrollmentError, LockedError, StoreError
from streamid.service.grants import Grant
from streamid.service.journal import Journal
from streamid.store import claims
from streamid.store.claims import Try
from streamid.store.database import Database
from streamid.store.records import new_id
from streamid.store.writing import Writer

_OPEN_FOR_EACH_FAILURE = 4  # so that many calls at once cannot all be tried before the first has failed
_FAILED_JOIN = 0.1  # of a failed claim: a stranger's speech joins a name a tenth as often as it is accepted
_COPY_SECONDS = 2.0
_LOCKED = "too many claims to this name have failed, or are open"


def window_start(settings: CallSettings) -> datetime:
    return now() - timedelta(seconds=settings.failed_claim_seconds)


def is_locked(tries: Collection[Try], settings: CallSettings, *, guessable: bool = False) -> bool:
    """For a claim that a guess can pass, open ones count as failed."""
    failed, undecided = round(sum(one.weight for one in tries), 6), sum(not one.weight for one in tries)
    most = settings.max_failed_claims
    return failed + guessable * undecided >= most or undecided >= _OPEN_FOR_EACH_FAILURE * most


@contextmanager
def joining(database: Database, name: str, grant: Grant, settings: CallSettings) -> Iterator[None]:
    """Around the check that speech is an enrolled person's, which is a claim too."""
    with database.reading() as reader:
        person = reader.member(name) if grant.limited else None
        if person and is_locked(
            claims.recent(reader, window_start(settings), person.id)[person.id].values(), settings
        ):
            raise LockedError(_LOCKED)
    try:
        yield
    except EnrollmentError:
        if person:
            with database.writing() as tables:
                claims.put(tables, person.id, new_id(), Try(now(), _FAILED_JOIN))
        raise


@dataclass(frozen=True, slots=True)
class Attempt:
    person: str
    id: str


class Lockout:
    """While the store is away, each process goes on from its latest copy of the counts."""

    def __init__(self, settings: CallSettings, journal: Journal) -> None:
        self._settings, self._journal = settings, journal
        self._copy: dict[str, dict[str, Try]] = defaultdict(dict)
        self._changes = 0

    async def begin(self, person: str, *, guessable: bool = False) -> Attempt:
        """Raises `LockedError`. One that is never settled stays open for as long as a failure counts."""
        attempt, opened, start = Attempt(person, new_id()), Try(now(), 0.0), window_start(self._settings)

        def is_allowed(tries: dict[str, Try]) -> bool:
            recent = [one for claim, one in tries.items() if one.at > start and claim != attempt.id]
            return not is_locked(recent, self._settings, guessable=guessable)

        def open_if_allowed(tables: Writer) -> bool:
            claims.prune(tables, start)
            if allowed := is_allowed(claims.recent(tables, start, person)[person]):
                claims.put(tables, person, attempt.id, opened)
            return allowed

        try:
            allowed = None if self._journal.is_away else await self._journal.write(open_if_allowed)
        except asyncio.CancelledError:
            self._journal.submit(lambda tables: claims.put(tables, person, attempt.id, None))
            raise
        if allowed is None and not (allowed := is_allowed(self._copy[person])):
            await self.settle(attempt, failed=False)  # the store may yet open it
        if not allowed:
            raise LockedError(_LOCKED)
        self._note(attempt, opened)
        return attempt

    async def settle(self, attempt: Attempt, *, failed: bool) -> None:
        """Again with `failed` for a revocation. An accept clears nothing, or it would buy more tries."""
        self._note(attempt, state := Try(now(), 1.0) if failed else None)
        written = self._journal.submit(lambda tables: claims.put(tables, attempt.person, attempt.id, state))
        if failed:
            await self._journal.committed(written)

    async def keep_copy(self) -> None:
        def read() -> dict[str, dict[str, Try]]:
            with self._journal.database.reading() as tables:
                return claims.recent(tables, window_start(self._settings))

        while True:
            before = self._changes
            with suppress(StoreError):
                stored = await asyncio.to_thread(read)
                if before == self._changes and not self._journal.is_away:
                    self._copy = stored
                else:  # some of ours may not be there yet
                    for person, tries in stored.items():
                        self._copy[person] |= {claim: one for claim, one in tries.items() if one.weight}
            await asyncio.sleep(_COPY_SECONDS)

    def _note(self, attempt: Attempt, state: Try | None) -> None:
        self._changes += 1
        if state:
            self._copy[attempt.person][attempt.id] = state
        else:
            self._copy[attempt.person].pop(attempt.id, None)
