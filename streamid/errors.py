"""Everything that streamid raises on purpose. A message is one line that names the cause.

It writes an option as the library and the network do, as in `channel`; the command line shows its own flag.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal

Objection = Literal[
    "too_little_speech", "poor_quality", "two_voices", "odd_recording", "wrong_voice", "double", "watchlist",
    "opted_out", "full", "other_model",
]  # fmt: skip


class StreamIdError(Exception):
    """The base of the tree. `code` is what the websocket reports."""

    code = "error"

    def to_dict(self) -> dict[str, Any]:
        """As the network reports it."""
        return {"code": self.code, "message": str(self)}

    @classmethod
    @contextmanager
    def about(cls, subject: object) -> Iterator[None]:
        """Put the file or line that is at fault before the message of such an error."""
        try:
            yield
        except cls as error:
            raise type(error)(f"{subject}: {error}") from error


class AudioError(StreamIdError):
    """Audio that cannot be read, or a format outside the limits."""

    code = "bad_audio"


class ChannelsDifferError(AudioError):
    """One person was asked about, but the channels hold different people."""

    code = "channels_differ"

    def __init__(self, message: str = "") -> None:
        super().__init__(
            message or "the channels differ: each holds another speaker; choose one with `channel`"
        )


class DeviceError(StreamIdError):
    """The microphone cannot be opened or has gone."""

    code = "device"


class ConfigError(StreamIdError):
    """A setting or a model file is wrong."""

    code = "bad_config"


class UsageError(StreamIdError):
    """A request that makes no sense: a bad name, message, list or option."""

    code = "bad_request"


class ConflictError(UsageError):
    """A request that does not fit how things stand, such as a new name that is taken."""

    code = "conflict"


class NotEnrolledError(StreamIdError):
    """A name that the store does not hold."""

    code = "not_enrolled"


class EnrollmentError(StreamIdError):
    """Speech that cannot be enrolled. `resembles` is a `double`'s other name, if the caller may see it."""

    code = "enrollment_refused"

    def __init__(self, message: str, reason: Objection | None = None, resembles: str | None = None) -> None:
        super().__init__(message)
        self.reason, self.resembles = reason, resembles

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"reason": self.reason, "resembles": self.resembles}


class LockedError(StreamIdError):
    """Too many claims to a name have failed."""

    code = "locked"


class ForbiddenError(StreamIdError):
    """A credential lacks a scope."""

    code = "forbidden"


class StoreError(StreamIdError):
    """The store cannot be opened, read or written."""

    code = "store"


class CapacityError(StreamIdError):
    """A limit on streams or size was reached."""

    code = "over_capacity"
