"""The limit on failed claims against one name, across calls, streams and servers."""

import secrets
import time
from collections import Counter, defaultdict
from typing import Any

from streamid.config.calls import CallSettings
from streamid.config.decisions import DecisionSettings
from streamid.errors import StreamIdError
from streamid.service.peers import Peers

_TOPIC = "claims"
_OPEN_FOR_EACH_FAILURE = 4  # so that many calls at once cannot all be tried before the first has failed


class LockedError(StreamIdError):
    code = "locked"


def is_failure(decision: str, speech_seconds: float, settings: DecisionSettings) -> bool:
    """Hanging up before the reject is a failure too, once there was speech enough to be accepted."""
    return decision in ("reject", "undecided") and speech_seconds >= settings.min_speech_seconds


class Lockout:
    """Every `begin` that gives True needs one `settle`. Holds enrolled names only.

    Every process keeps every failure, so the counts outlive any one of them.
    """

    def __init__(self, settings: CallSettings, peers: Peers) -> None:
        self._settings, self._peers = settings, peers
        self._failures: defaultdict[str, dict[str, float]] = defaultdict(dict)
        """When each happened, under an id that keeps it from being counted twice."""
        self._open: Counter[str] = Counter()
        self._open_elsewhere: dict[bytes, Counter[str]] = {}
        peers.shared[_TOPIC] = self

    async def begin(self, name: str, *, guessable: bool = False) -> bool:
        """Whether a claim may be tried. For one that a guess can pass, open ones count as failed."""
        most = self._settings.max_failed_claims
        undecided = self._open[name] + sum(theirs[name] for theirs in self._open_elsewhere.values())
        if (
            len(self._recent(name)) + guessable * undecided >= most
            or undecided >= _OPEN_FOR_EACH_FAILURE * most
        ):
            return False
        self._count_open(name, 1)
        return True

    async def settle(self, name: str, *, failed: bool) -> None:
        """An accept clears no failures: the real customer's calls must not buy an impostor more tries."""
        if failed:
            await self.fail(name)
        self._count_open(name, -1)

    async def fail(self, name: str) -> None:
        self._failures[name][failure := secrets.token_hex(8)] = time.monotonic()
        self._peers.announce(_TOPIC, ("failed", name, failure))

    def state(self) -> Any:
        """With ages, since machines' clocks differ."""
        now, names = time.monotonic(), list(self._failures)
        failures = [(name, key, now - at) for name in names for key, at in self._recent(name).items()]
        return {"open": self._open, "failures": failures}

    def restore(self, peer: bytes, state: Any) -> None:
        self._open_elsewhere[peer] = Counter(state["open"])
        for name, failure, age in state["failures"]:
            self._failures[name].setdefault(failure, time.monotonic() - age)

    def apply(self, peer: bytes, change: Any) -> None:
        match change:
            case ["open", name, step]:
                _add(self._open_elsewhere[peer], name, step)
            case ["failed", name, failure]:
                self._failures[name].setdefault(failure, time.monotonic())

    def forget(self, peer: bytes) -> None:
        self._open_elsewhere.pop(peer, None)

    def _count_open(self, name: str, step: int) -> None:
        _add(self._open, name, step)
        self._peers.announce(_TOPIC, ("open", name, step))

    def _recent(self, name: str) -> dict[str, float]:
        oldest = time.monotonic() - self._settings.failed_claim_seconds
        if recent := {key: at for key, at in self._failures.pop(name, {}).items() if at > oldest}:
            self._failures[name] = recent
        return recent


def _add(counts: Counter[str], name: str, step: int) -> None:
    counts[name] += step
    if not counts[name]:
        del counts[name]
