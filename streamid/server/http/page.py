"""Serves the meeting page. Its files hold no data about anyone, so they need no token."""

from functools import cache
from http import HTTPStatus

from websockets.datastructures import Headers
from websockets.http11 import Response

from streamid.config.places import shipped_folder

_CONTENT_TYPES = {
    ".css": "text/css; charset=utf-8",
    ".html": "text/html; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".svg": "image/svg+xml",
}
_HEADERS = {
    "Cache-Control": "no-cache",
    "Connection": "close",
    # Nothing loads from elsewhere, and no other site can frame the page to borrow its microphone.
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def respond(path: str) -> Response | None:
    """The page for `/` and its files for `/meeting/<name>`; None for any other path."""
    if (found := _files().get(path)) is None:
        return None
    content_type, body = found
    headers = Headers({**_HEADERS, "Content-Type": content_type, "Content-Length": str(len(body))})
    return Response(HTTPStatus.OK, HTTPStatus.OK.phrase, headers, body)


@cache
def _files() -> dict[str, tuple[str, bytes]]:
    """By path. A request is only ever looked up here, so it cannot name another file."""
    return {
        "/" if file.name == "index.html" else f"/meeting/{file.name}": (content_type, file.read_bytes())
        for suffix, content_type in _CONTENT_TYPES.items()
        for file in (shipped_folder("clients") / "meeting").glob(f"*{suffix}")
    }
