"""The record of a person's agreement to be enrolled."""

from dataclasses import dataclass, field
from datetime import UTC, datetime

from streamid.errors import UsageError

LONGEST_NOTE = 500

_CLOCKS_DIFFER_SECONDS = 24 * 3600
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
        if not 1970 < self.at.year < 9999 or self.at.timestamp() > now().timestamp() + _CLOCKS_DIFFER_SECONDS:
            raise UsageError("a consent's date must lie in the past, after 1970")
        for part, text in (("method", self.method), ("by", self.by)):
            if text is not None and not (text.strip() and len(text) <= LONGEST_NOTE and text.isprintable()):
                raise UsageError(f"a consent's `{part}` must be one line of 1 to {LONGEST_NOTE} characters")
