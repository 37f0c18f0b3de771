"""The routes whose body is an audio file."""

import io
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from pathlib import PurePath
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request
from pydantic import Field
from starlette.requests import ClientDisconnect

from streamid.audio.source import AudioSource, ReadOptions
from streamid.config.calls import Scope
from streamid.consent import Consent
from streamid.errors import UsageError
from streamid.server.http.context import ClientGrant, Name, Segment, ServerServices, refuse_unknown_parameters
from streamid.service.recognizer import Recognizer
from streamid.service.sessions.uploads import Uploads
from streamid.tasks.events import Enrollment, Event, Identity, Verification

routes = APIRouter(prefix="/v1", tags=["Recordings"], dependencies=[Depends(refuse_unknown_parameters)])

_AUDIO_BODY: dict[str, Any] = {
    "requestBody": {
        "required": True,
        "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
    }
}
_Number = Annotated[int | None, Query(ge=1, le=1000, description="Counted from 1.")]
_Notes = Annotated[tuple[str, ...], Field(description="What was left out of the recording, if anything.")]
_Headerless = Query(description="Of audio without a header.")


@dataclass
class _Upload:
    request: Request
    services: ServerServices
    grant: ClientGrant
    file: Annotated[
        str, Query(max_length=255, description="A name, whose ending can tell a headerless format.")
    ] = "upload"
    channel: _Number = None
    audio_track: _Number = None
    sample_rate: Annotated[int | None, _Headerless] = None
    encoding: Annotated[str | None, _Headerless] = None
    channels: Annotated[int | None, _Headerless] = None

    def __post_init__(self) -> None:
        self._notes: list[str] = []

    def with_notes(self, answer: dict[str, Any]) -> dict[str, Any]:
        return answer | ({"notes": self._notes} if self._notes else {})

    async def run[Result: Event](
        self, mode: Scope, work: Callable[[Recognizer, AudioSource, int], Result], claim: str | None = None
    ) -> Result:
        def on_source(recognizer: Recognizer, body: io.BytesIO, since: int) -> Result:
            options = ReadOptions(
                channel=self.channel, audio_track=self.audio_track, sample_rate=self.sample_rate,
                encoding=self.encoding, channels=self.channels,
                max_seconds=self.services.settings.uploads.max_seconds,
            )  # fmt: skip
            # Messages reach the log, and a file is often named after its speaker.
            source = AudioSource.of(body, f"upload{PurePath(self.file).suffix[:10]}", **options)
            self._notes = source.notes
            return work(recognizer, source, since)

        if self.request.headers.get("Content-Type", "").startswith("multipart/"):
            raise UsageError("send the file itself as the body, not a form: curl --data-binary @FILE")
        uploads: Uploads = self.request.app.state.uploads
        stated = int(self.request.headers.get("Content-Length", 0))
        return await uploads.run(self.grant, mode, self._body(), stated, on_source, claim=claim)

    async def _body(self) -> AsyncIterator[bytes]:
        try:
            async for chunk in self.request.stream():
                yield chunk
        except ClientDisconnect:
            raise UsageError("the upload was cut off") from None


Upload = Annotated[_Upload, Depends()]


@dataclass(frozen=True, slots=True, kw_only=True)
class FileEnrollment(Enrollment):
    notes: _Notes = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class FileIdentity(Identity):
    """Where the channels hold different people, `channels` has a result for each."""

    file: str
    notes: _Notes = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class FileVerification(Verification):
    file: str
    notes: _Notes = ()


@routes.post(
    "/speakers/{name}/recordings",
    response_model=None,
    responses={200: {"model": FileEnrollment}},
    openapi_extra=_AUDIO_BODY,
)
async def enroll(
    upload: Upload, name: Segment, replace: bool = False, insist: bool = False,
    consent: Annotated[str | None, Query(description="How the person agreed.")] = None,
    without: Annotated[list[Name] | None, Query(description="Enrolled people to leave out.")] = None,
) -> dict[str, Any]:  # fmt: skip
    """Enrols a voice, or adds speech to it. `replace` and `insist` need the scope `manage` too."""
    agreed = None if consent is None else Consent(consent)
    enrollment = await upload.run(
        "enroll",
        lambda recognizer, audio, since: recognizer.enroll(
            name, audio, replace=replace, insist=insist, consent=agreed, without=without or (), since=since
        ),
    )
    return upload.with_notes(enrollment.to_dict())


@routes.post(
    "/identify", response_model=None, responses={200: {"model": FileIdentity}}, openapi_extra=_AUDIO_BODY
)
async def identify(
    upload: Upload,
    candidate: Annotated[list[Name] | None, Query()] = None,
    top: Annotated[int, Query(ge=0)] = 5,
) -> dict[str, Any]:
    """Who speaks in a recording, from all of its speech."""
    identity = await upload.run(
        "identify", lambda recognizer, audio, _: recognizer.identify(audio, candidates=candidate, top=top)
    )
    return upload.with_notes({"file": upload.file, **identity.to_dict()})


@routes.post(
    "/verify", response_model=None, responses={200: {"model": FileVerification}}, openapi_extra=_AUDIO_BODY
)
async def verify(upload: Upload, claim: Name) -> dict[str, Any]:
    """Hears a recording until the claim is decided. A failure counts towards the name's lockout."""
    verification = await upload.run(
        "verify", lambda recognizer, audio, _: recognizer.verify(claim, audio), claim
    )
    return upload.with_notes({"file": upload.file, **verification.to_dict()})
