"""Errors as HTTP gives them."""

from dataclasses import dataclass
from http import HTTPStatus

from streamid.errors import Objection, StreamIdError
from streamid.server.access import NotLocalError

# By code, which is all that another server's error brings. Any other is 400.
_STATUSES = {
    "unauthorized": HTTPStatus.UNAUTHORIZED,
    "forbidden": HTTPStatus.FORBIDDEN,
    "not_enrolled": HTTPStatus.NOT_FOUND,
    "no_such_call": HTTPStatus.NOT_FOUND,
    "idle": HTTPStatus.REQUEST_TIMEOUT,
    "conflict": HTTPStatus.CONFLICT,
    "enrollment_refused": HTTPStatus.CONFLICT,
    "too_large": HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
    "locked": HTTPStatus.TOO_MANY_REQUESTS,
    "internal": HTTPStatus.INTERNAL_SERVER_ERROR,
    "bad_config": HTTPStatus.INTERNAL_SERVER_ERROR,
    "over_capacity": HTTPStatus.SERVICE_UNAVAILABLE,
    "shutting_down": HTTPStatus.SERVICE_UNAVAILABLE,
    "store": HTTPStatus.SERVICE_UNAVAILABLE,
    "unreachable": HTTPStatus.SERVICE_UNAVAILABLE,
}


@dataclass(frozen=True, slots=True)
class Problem:
    code: str
    message: str
    reason: Objection | None = None
    """Of `enrollment_refused`, as is the next."""
    resembles: str | None = None


def status_of(error: StreamIdError) -> HTTPStatus:
    if isinstance(error, NotLocalError):
        return HTTPStatus.FORBIDDEN
    return _STATUSES.get(error.code, HTTPStatus.BAD_REQUEST)
