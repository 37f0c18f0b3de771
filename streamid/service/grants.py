"""Who is asking, and what they may do."""

import getpass
import os
from contextlib import suppress
from dataclasses import dataclass

from streamid.audio.clips import Clip
from streamid.config.calls import EVERY_SCOPE, Scope
from streamid.consent import LONGEST_NOTE
from streamid.errors import ForbiddenError
from streamid.names import printable
from streamid.store.records import Actor, Interface


@dataclass(frozen=True, slots=True)
class Grant:
    name: str
    """A credential's, or the system's user's."""
    scopes: frozenset[Scope]
    interface: Interface
    stream: str | None = None
    """The id of the call or stream that it is used on."""
    limited: bool = False
    """Whether its failed claims count towards a lockout."""
    only_call: str | None = None
    """The one call whose events it may read."""
    expires: float | None = None
    """In seconds since the epoch."""

    @classmethod
    def local(cls, interface: Interface) -> Grant:
        """Whoever can open the store can do anything to it."""
        user = "unknown"
        with suppress(KeyError, OSError):  # a container's user may have no name
            user = getpass.getuser()
        return cls(user, EVERY_SCOPE, interface)

    @property
    def actor(self) -> Actor:
        return Actor(self.interface, self.name)

    @property
    def is_remote(self) -> bool:
        """Whether the speech comes over the network, from someone whom no operator need have seen."""
        return self.interface in ("websocket", "call", "http", "wyoming")

    @property
    def may_see_names(self) -> bool:
        """Never on a call, where a refusal's text goes to whoever dialled."""
        return self.interface != "call" and not self.scopes.isdisjoint({"identify", "manage"})

    def source_of(self, clip: Clip) -> str:
        """What the store notes of where a recording came from."""
        origin = self.stream or ("" if clip.source == Clip.source else os.path.basename(clip.source))
        return printable(f"{self.interface} {origin}".strip())[:LONGEST_NOTE]

    def events_of(self, call: str | None) -> str | None:
        """Gives `call` back, if its events may be read. None is every call."""
        self.require("events")
        if self.only_call not in (None, call):
            raise ForbiddenError("this token reads the events of one call alone")
        return call

    def require(self, scope: Scope, purpose: str = "") -> None:
        if scope not in self.scopes:
            raise ForbiddenError(
                f"this credential lacks the scope `{scope}`{purpose and f', which it takes to {purpose}'}"
            )
