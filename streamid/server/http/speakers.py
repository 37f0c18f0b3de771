"""The routes that manage people. They block on the store, so FastAPI runs them on its threads."""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request
from pydantic import AwareDatetime, BaseModel, Field

from streamid.consent import LONGEST_NOTE, Consent, now
from streamid.server.http.context import (
    ManagedStore,
    Name,
    Segment,
    ServerServices,
    refuse_unknown_parameters,
)
from streamid.store.records import Change, Entry, Speaker, State

_Limit = Annotated[int, Query(ge=1, le=1000)]
_Text = Annotated[str, Query(max_length=1000, pattern=r"^[^\x00]*$")]
_LARGEST_ID = (1 << 63) - 1


async def _take_effect(request: Request, services: ServerServices) -> AsyncIterator[None]:
    """By the time of the answer, a change holds on this server's live calls too."""
    yield
    if request.method != "GET":
        await services.engine.catch_up()


routes = APIRouter(
    prefix="/v1",
    strict_content_type=False,
    tags=["People"],
    dependencies=[Depends(refuse_unknown_parameters), Depends(_take_effect, scope="function")],
)


@dataclass
class SpeakerPage:
    speakers: list[Speaker]
    next: str | None
    """The path and query of the next page."""


@dataclass
class ChangePage:
    changes: list[Change]
    next: str | None


@dataclass
class Recordings:
    recordings: list[Entry]


class NewName(BaseModel, extra="forbid"):
    name: Name


class NewConsent(BaseModel, extra="forbid"):
    method: str = Field(min_length=1, max_length=LONGEST_NOTE)
    by: str | None = None
    at: AwareDatetime | None = None


def _page_after(request: Request, **position: object) -> str:
    url = request.url.include_query_params(**position)
    return f"{url.path}?{url.query}"


@routes.get("/speakers")
def list_speakers(
    store: ManagedStore, request: Request, search: _Text = "", state: State | None = None, after: _Text = "",
    limit: _Limit = 200,
) -> SpeakerPage:  # fmt: skip
    """Everyone enrolled, or those in one state, by name. `search` is a part of the name."""
    found = store.speakers(state, containing=search, after=after, limit=limit + 1)
    return SpeakerPage(found[:limit], _page_after(request, after=found[-2].name) if found[limit:] else None)


@routes.get("/speakers/{name}")
def get_speaker(store: ManagedStore, name: Segment) -> Speaker:
    return store.speaker(name)


@routes.patch("/speakers/{name}")
def rename_speaker(store: ManagedStore, name: Segment, new: NewName) -> Speaker:
    store.rename(name, new.name)
    return store.speaker(new.name)


@routes.delete("/speakers/{name}", status_code=204)
def erase_speaker(store: ManagedStore, name: Segment) -> None:
    store.remove(name)


@routes.get("/speakers/{name}/recordings")
def list_recordings(store: ManagedStore, name: Segment) -> Recordings:
    return Recordings(store.recordings(name))


@routes.delete("/speakers/{name}/recordings/{recording}", status_code=204)
def erase_recording(store: ManagedStore, name: Segment, recording: int) -> None:
    store.remove_recording(name, recording)


@routes.put("/speakers/{name}/consent")
def record_consent(store: ManagedStore, name: Segment, consent: NewConsent) -> Speaker:
    store.record_consent(name, Consent(consent.method, consent.by, consent.at or now()))
    return store.speaker(name)


@routes.post("/speakers/{name}/opt-out")
def opt_out(store: ManagedStore, name: Segment) -> Speaker:
    """Erases the voice, and refuses to enrol that name again."""
    store.opt_out(name)
    return store.speaker(name)


@routes.delete("/speakers/{name}/opt-out", status_code=204)
def lift_opt_out(store: ManagedStore, name: Segment) -> None:
    store.lift_opt_out(name)


@routes.put("/speakers/{name}/watchlist")
def put_on_the_watchlist(store: ManagedStore, name: Segment) -> Speaker:
    store.set_watchlisted(name, True)
    return store.speaker(name)


@routes.delete("/speakers/{name}/watchlist")
def take_off_the_watchlist(store: ManagedStore, name: Segment) -> Speaker:
    store.set_watchlisted(name, False)
    return store.speaker(name)


@routes.post("/speakers/{name}/unlock")
def unlock(store: ManagedStore, name: Segment) -> Speaker:
    """Forgets the failed claims to this name."""
    store.unlock(name)
    return store.speaker(name)


@routes.post("/speakers/{name}/reset")
def reset(store: ManagedStore, name: Segment) -> Speaker:
    """Erases what adaptation added."""
    store.reset(name)
    return store.speaker(name)


@routes.get("/changes")
def list_changes(
    store: ManagedStore, request: Request, speaker: Name | None = None,
    speaker_id: Annotated[str | None, Query(pattern="^[0-9a-f]{32}$")] = None,
    before: Annotated[int | None, Query(ge=1, le=_LARGEST_ID)] = None, limit: _Limit = 200,
) -> ChangePage:  # fmt: skip
    """The record of changes to people, newest first. `speaker_id` also finds someone who has been erased."""
    found = store.changes(speaker, person=speaker_id, before=before, limit=limit + 1)
    return ChangePage(found[:limit], _page_after(request, before=found[-2].id) if found[limit:] else None)
