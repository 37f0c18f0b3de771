"""Serves the browser page. Its files hold no data about anyone, so they need no token."""

from functools import cache
from http import HTTPStatus

from fastapi import APIRouter, HTTPException, Request, Response

from streamid.config.places import shipped_folder

_CONTENT_TYPES = {
    ".css": "text/css; charset=utf-8",
    ".html": "text/html; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".svg": "image/svg+xml",
}
_HEADERS = {
    # Nothing loads from elsewhere, and no other site can frame the page to borrow its microphone.
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "no-referrer",
}


routes = APIRouter(include_in_schema=False)


@routes.get("/")
@routes.get("/meeting/{_:path}")
async def page(request: Request) -> Response:
    if (found := _files().get(request.scope["path"])) is None:
        raise HTTPException(HTTPStatus.NOT_FOUND)
    return Response(found[1], headers=_HEADERS, media_type=found[0])


@cache
def _files() -> dict[str, tuple[str, bytes]]:
    """By path. A request is only ever looked up here, so it cannot name another file."""
    folder = shipped_folder("clients") / "meeting"
    files = {
        f"/meeting/{file.relative_to(folder).as_posix()}": (content_type, file.read_bytes())
        for suffix, content_type in _CONTENT_TYPES.items()
        for file in folder.rglob(f"*{suffix}")
    }
    files["/"] = files.pop("/meeting/index.html")
    return files
