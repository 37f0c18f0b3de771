"""Everything that streamid raises on purpose. A message is one line that names the cause.

It writes an option as the library and the network do, as in `channel`; the command line shows its own flag.
"""

from collections.abc import Iterator
from contextlib import contextmanager


class StreamIdError(Exception):
    """The base of the tree. `code` is what the websocket reports."""

    code = "error"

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
    """Speech that cannot be enrolled."""

    code = "enrollment_refused"


class WrongVoiceError(EnrollmentError):
    """Speech for a name that someone else's voice holds."""


class DoubleError(EnrollmentError):
    """A voice that is enrolled under another name."""


class OptedOutError(EnrollmentError):
    """A name whose person has opted out."""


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
