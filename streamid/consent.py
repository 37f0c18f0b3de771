"""The record of a person's agreement to be enrolled."""

from dataclasses import dataclass, field
from datetime import UTC, datetime

from streamid.errors import UsageError

LONGEST_NOTE = 500

_DENIALS = ("no", "false", "0", "none", "off", "denied", "declined", "refused")


def now() -> datetime:
    return datetime.now(UTC)


@dataclass(frozen=True, slots=True)
class Consent:
    """How a person agreed, such as "signed form"; who took their word; and when."""

    method: str
    by: str | None = None
    """By default, the credential or the system's user that records it."""
    at: datetime = field(default_factory=now)

    def __post_init__(self) -> None:
        if self.method.strip().lower() in _DENIALS:
            raise UsageError(f"consent {self.method!r}: it must say how the person agreed")
        for part, text in (("method", self.method), ("by", self.by)):
            if text is not None and not (text.strip() and len(text) <= LONGEST_NOTE and text.isprintable()):
                raise UsageError(f"a consent's `{part}` must be one line of 1 to {LONGEST_NOTE} characters")
