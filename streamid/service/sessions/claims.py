"""A stream's claims: screened, and counted against the people whom they name."""

from streamid.errors import NotEnrolledError
from streamid.service.lockout import Attempt, Lockout
from streamid.service.recognizer import Recognizer
from streamid.tasks.events import Verification


class Claims:
    """Of one stream, whose claims are numbered from 1. It must be closed."""

    def __init__(self, recognizer: Recognizer, lockout: Lockout) -> None:
        self._recognizer, self._lockout = recognizer, lockout
        self._attempts: dict[int, Attempt] = {}
        self._open: set[int] = set()
        self._latest: dict[int, Verification] = {}
        self._revoked: set[str] = set()
        self._prompted: set[int] = set()

    async def admit(self, name: str, number: int = 1, *, prompted: bool = False) -> None:
        """Raises `NotEnrolledError`, for a name on the watchlist too, or `LockedError`."""
        store, gallery = self._recognizer.store, self._recognizer.gallery
        person = self._recognizer.roster.by_name.get(name)
        if not person or store.is_listed(person) or gallery is None or name not in gallery.positions:
            raise NotEnrolledError(f"{name!r} is not enrolled")
        if store.grant.limited:
            self._prompted |= {number} if prompted else set()
            self._attempts[number] = await self._lockout.begin(person.id, guessable=prompted)
            self._open.add(number)

    async def note(self, verification: Verification, speech_seconds: float = 0.0) -> None:
        """Before it is announced, so that no kill can lose a failure that someone has seen.

        `speech_seconds` is all that the stream has had, where that is more than the claim's.
        """
        self._latest[number := verification.attempt] = verification
        if verification.decision == "revoked" and number in self._attempts:
            # One takeover revokes every accept of a name, and is one failure.
            if verification.claim not in self._revoked:
                self._revoked.add(verification.claim)
                await self._lockout.settle(self._attempts[number], failed=True)
        elif verification.final:
            await self._settle(number, speech_seconds)

    async def close(self, speech_seconds: float = 0.0) -> None:
        for number in list(self._open):
            await self._settle(number, speech_seconds)

    async def _settle(self, number: int, speech_seconds: float) -> None:
        if number not in self._open:
            return
        self._open.remove(number)
        last = self._latest.get(number)
        if (
            number in self._prompted
        ):  # silence too, or a caller could draw prompts until one matched a recording
            failed = last is None or last.decision != "accept"
        else:  # hanging up before the reject too, once there was speech enough to be accepted
            failed = (
                last is not None
                and last.decision in ("reject", "undecided")
                and max(speech_seconds, last.speech_seconds)
                >= self._recognizer.config.decisions.min_speech_seconds
            )
        await self._lockout.settle(self._attempts[number], failed=failed)
