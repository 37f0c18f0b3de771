"""The route that writes a meeting's turns and words as a file."""

import asyncio
import os
import subprocess
import sys
from collections.abc import AsyncIterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from fastapi import APIRouter, Request, Response
from starlette.requests import ClientDisconnect

from streamid.errors import CapacityError, UsageError
from streamid.server.http import transcript_job
from streamid.server.http.context import ClientGrant
from streamid.service.lifetime import InternalError, TooLargeError

PATH = "/v1/transcript"
LARGEST_BODY = 64 << 20

_MOST_HELD_BYTES = 4 * LARGEST_BODY
_MOST_WAITING = 32
_LONGEST_SECONDS = 60

routes = APIRouter(tags=["Transcripts"])


class Jobs:
    """Each runs in a process of its own: a thread would take the interpreter's lock from live calls."""

    def __init__(self) -> None:
        self._worker = ThreadPoolExecutor(1, "streamid-transcripts")
        self._held_bytes = self._waiting = 0

    def close(self) -> None:
        self._worker.shutdown(wait=False, cancel_futures=True)

    async def run(self, body: AsyncIterable[bytes]) -> Response:
        data = bytearray()
        self._waiting += 1
        try:
            async for chunk in body:
                data += chunk
                self._held_bytes += len(chunk)
                if self._held_bytes > _MOST_HELD_BYTES or self._waiting > _MOST_WAITING:
                    raise CapacityError("too many transcripts are waiting; try again")
            return await asyncio.wrap_future(self._worker.submit(_in_a_process, data))
        except ClientDisconnect:
            raise UsageError("the request was cut off") from None
        finally:
            self._waiting -= 1
            self._held_bytes -= len(data)


def _in_a_process(body: bytearray) -> Response:
    try:
        # Its errors are discarded, since they may quote words.
        done = subprocess.run(
            [sys.executable, "-P", "-m", transcript_job.__name__], input=body, stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL, env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            timeout=_LONGEST_SECONDS,
        )  # fmt: skip
    except subprocess.TimeoutExpired:
        raise TooLargeError(f"a transcript may take {_LONGEST_SECONDS} s to write") from None
    if done.returncode == transcript_job.REFUSED:
        raise UsageError(done.stdout.decode())
    if done.returncode:
        raise InternalError(f"the transcript could not be written (status {done.returncode})")
    media_type, _, content = done.stdout.partition(b"\n")
    return Response(content, media_type=media_type.decode())


def _description() -> dict[str, Any]:
    """The body is parsed by the job, so FastAPI does not see its type."""
    schema = transcript_job.TranscriptRequest.model_json_schema()
    schema["properties"]["turns"]["items"] = schema.pop("$defs")["GivenTurn"]
    return {
        "requestBody": {"required": True, "content": {"application/json": {"schema": schema}}},
        "responses": {"200": {"content": {kind: {} for kind in transcript_job.MEDIA_TYPES.values()}}},
    }


@routes.post(PATH, openapi_extra=_description())
async def write_transcript(request: Request, grant: ClientGrant) -> Response:
    """A meeting's turns as a file, with a transcript's words under their names. Nothing is kept."""
    grant.require("identify")
    if int(request.headers.get("Content-Length", 0)) > LARGEST_BODY:
        raise TooLargeError(f"this body may have {LARGEST_BODY} bytes")
    jobs: Jobs = request.app.state.transcripts
    return await jobs.run(request.stream())
