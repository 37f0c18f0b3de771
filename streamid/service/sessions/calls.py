"""One call, whatever its carrier: what it may ask for, its claims, and what it came to."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

from streamid.audio.formats import AudioFormat
from streamid.consent import Consent
from streamid.engine.engine import LiveStream
from streamid.errors import (
    ConflictError,
    EnrollmentError,
    LockedError,
    NotEnrolledError,
    StreamIdError,
    UsageError,
)
from streamid.names import normal_name
from streamid.service.events.summary import Summary
from streamid.service.grants import Grant
from streamid.service.sessions.services import Services
from streamid.service.sessions.session import Session
from streamid.tasks.call import Call
from streamid.tasks.enroll import Enroll
from streamid.tasks.events import Event, Unheard, Verification
from streamid.tasks.identify import Identify

_MOST_ATTEMPTS = 10  # on one call, or a caller could try every account number
_TIMER_SLACK = 0.05


@dataclass(frozen=True, slots=True)
class CallRequest:
    mode: Literal["identify", "verify", "enroll"]
    format: AudioFormat
    mixed: bool
    """Whether the audio may hold other parties."""
    claim: str | None = None
    claims_later: bool = False
    enroll: str | None = None
    consent: str | None = None


class CallSession(Session):
    def __init__(self, services: Services, route: str) -> None:
        super().__init__(services, route)
        self.task = Call()
        self.received_seconds = self.lost_seconds = 0.0
        """Of audio. The transport keeps them up to date."""
        self._summary = Summary()
        self._name: str | None = None
        self._attempts = 0
        self._verifications: dict[int, Verification] = {}
        self._standing: dict[str, int] = {}
        """The attempt that answers for a name: its last prompt, or else its accept."""
        self._claiming, self._changed = asyncio.Lock(), asyncio.Event()
        self._over = False

    def answers_to(self, identifier: str) -> bool:
        return identifier in (self.report.id, self.report.labels["call"])

    async def start(self, grant: Grant, asked: CallRequest) -> LiveStream:
        self.authorize(grant)
        grant.require(asked.mode)
        if asked.claim is not None or asked.claims_later:
            grant.require("verify")
        main: Identify | Enroll | None = Identify() if asked.mode == "identify" else None
        if asked.enroll is not None:
            if asked.mixed:
                raise EnrollmentError(
                    "this audio may mix both parties; if it is the caller alone, set `mix` to mono",
                    "two_voices",
                )
            main = Enroll(asked.enroll, consent=Consent(asked.consent) if asked.consent else None)
        self.task = Call(main, mixed=asked.mixed)
        stream = await self.open(self.task, asked.format)
        if asked.claim is not None:
            await self.claim(asked.claim)
        await self.report.start(asked.mode, grant.name, mixed=asked.mixed)
        self._services.calls.add(self)
        return stream

    async def claim(self, name: str, *, again: bool = False, grant: Grant | None = None) -> int:
        """Its number. Repeating a current, accepted or prompted claim is no new attempt, unless `again`.

        `grant` is for a claim that comes from outside the call.
        """
        (grant := grant or self.grant).require("verify")
        self._require_claimable()
        name, at = normal_name(name), self.received_seconds
        async with self._claiming:
            if not again and name != self._name and name in self._standing:
                return self._standing[name]
            if self.stream and not self._over and (again or name != self._name):
                self._name = name
                self._attempts += 1
                self.task.claim(name, at=at, attempt=self._attempts, refusal=await self._screen(name))
                self.stream.wake()
            return self._attempts

    async def prompt(self, name: str) -> dict[str, Any]:
        """A new attempt, decided by the caller's saying these digits."""
        from streamid.prompted import Prompter  # slow to import, and seldom used

        self._require_claimable()
        name = normal_name(name)
        challenge = await asyncio.to_thread(lambda: Prompter(self.recognizer).challenge(name, question=False))
        async with self._claiming:
            if self._over or not (self.stream and self.claims):
                raise ConflictError("the call has ended")
            if self._attempts >= _MOST_ATTEMPTS:
                raise LockedError(f"a call may make {_MOST_ATTEMPTS} claims")
            self.recognizer.start(challenge)
            await self.claims.admit(name, self._attempts + 1, prompted=True)
            self._name, self._attempts = name, self._attempts + 1
            self._standing[name] = self._attempts
            self.task.claim(name, at=self.received_seconds, attempt=self._attempts, test=challenge)
            self.stream.wake()
        asked = challenge.prompt
        # A carrier may send nothing during silence, and the prompt must still expire.
        asyncio.get_running_loop().call_later(asked.seconds + _TIMER_SLACK, self.stream.wake)
        return {
            "digits": asked.digits,
            "seconds": asked.seconds,
            "attempt": self._attempts,
            "stream": self.report.id,
        }

    async def answer(self, attempt: int, wait_seconds: float) -> dict[str, Any] | None:
        """The attempt's verification once it is final, or as it stands after the wait, if it has one."""
        with suppress(TimeoutError):
            async with asyncio.timeout(wait_seconds):
                await self._reach(attempt, final=True)
        await self._reach(attempt, final=False)
        return found.to_dict() | self.report.labels if (found := self._verifications.get(attempt)) else None

    def hang_up(self) -> None:
        """It takes no more claims from outside."""
        self._services.calls.discard(self)

    async def announce(self, event: Event) -> dict[str, Any]:
        self._summary.note(event)
        message = await super().announce(event)
        if isinstance(event, Verification):
            self._verifications[event.attempt] = event
            if event.decision == "accept":
                self._standing[event.claim] = max(event.attempt, self._standing.get(event.claim, 0))
            self._changed.set()
        return message

    async def end(self, error: StreamIdError | None, reason: str) -> None:
        self.hang_up()
        async with self._claiming:
            self._over = True
            self._changed.set()
        await super().end(error, reason)

    def outcome(self) -> dict[str, Any]:
        return self._summary.details(self._speech_seconds, self.lost_seconds)

    @property
    def _speech_seconds(self) -> float:
        return self.task.speech_seconds

    def _require_claimable(self) -> None:
        if self.recognizer.stores(self.task):
            raise UsageError("a call that enrols takes no claims")

    async def _screen(self, name: str) -> Unheard | None:
        assert self.claims is not None
        if self._attempts > _MOST_ATTEMPTS:
            return "locked"
        try:
            await self.claims.admit(name, self._attempts)
        except NotEnrolledError:
            return "not_enrolled"
        except LockedError:
            return "locked"
        return None

    async def _reach(self, attempt: int, *, final: bool) -> None:
        while not self._over and (
            (found := self._verifications.get(attempt)) is None or (final and not found.final)
        ):
            self._changed.clear()
            await self._changed.wait()
