"""What the store holds, as values. An import is checked against these annotations."""

import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Annotated, Literal

from pydantic import AwareDatetime, Field

from streamid.consent import LONGEST_NOTE, Consent, now

State = Literal["active", "watchlisted", "opted_out"]
Interface = Literal["library", "cli", "websocket", "call", "http", "wyoming", "retention", "migration"]
Action = Literal[
    "enrolled", "added", "replaced", "adapted", "reset", "imported", "migrated", "renamed", "consented",
    "watchlisted", "unwatchlisted", "attached", "detached", "recording_removed", "unlocked",
    "removed", "expired", "opted_out", "opt_out_lifted",
]  # fmt: skip

UNDATED = datetime.fromtimestamp(0, UTC)

_Note = Annotated[str, Field(min_length=1, max_length=LONGEST_NOTE, pattern=r"^[^\x00]*$")]
_Key = Annotated[str, Field(pattern=r"^[ -~]{1,200}$")]
_Seconds = Annotated[float, Field(gt=0, le=3600)]
_Band = Literal["wide", "narrow"]


def new_id() -> str:
    return uuid.uuid4().hex


@dataclass(frozen=True, slots=True)
class Actor:
    """Who makes a change, and through what."""

    interface: Interface
    name: str
    """A credential's name, or the system's user."""


@dataclass(frozen=True, slots=True)
class Derived:
    """One model's sufficient statistics of a recording in one band, as little-endian float32."""

    model: _Key
    band: _Band
    seconds: _Seconds
    vector: bytes = field(repr=False)


@dataclass(frozen=True, slots=True)
class Recording:
    digest: _Key
    speech_seconds: _Seconds
    band: _Band
    flac: bytes | None = field(repr=False)
    derived: tuple[Derived, ...]
    adapted: bool = False
    """Taken from an accepted stream, not enrolled."""
    source: _Note = "unknown"
    added_at: AwareDatetime = field(default_factory=now)


@dataclass(frozen=True, slots=True)
class Attachment:
    """A person's digits or private question. A removed one keeps its date, so no import brings it back."""

    data: bytes | None = field(repr=False)
    changed_at: AwareDatetime = field(default_factory=now)


@dataclass(frozen=True, slots=True)
class Person:
    """Everything held about one person."""

    name: str
    recordings: Sequence[Recording]
    attachments: Mapping[_Key, Attachment] = field(default_factory=dict)
    id: Annotated[str, Field(pattern="^[0-9a-f]{32}$")] = field(default_factory=new_id)
    state: State = "active"
    enrolled_at: AwareDatetime = field(default_factory=now)
    last_used_at: AwareDatetime | None = None
    consent: Consent | None = None


@dataclass(frozen=True, slots=True)
class Entry:
    """A recording, without its bulk."""

    id: int
    digest: str
    speech_seconds: float
    adapted: bool
    band: str
    source: str
    added_at: datetime


@dataclass(frozen=True, slots=True)
class Speaker:
    """A person's record, without their voice."""

    name: str
    speech_seconds: float
    recordings: int
    band: str | None
    """`wide` if any recording is, else `narrow`. None after opting out."""
    audio_kept: bool
    adapted_seconds: float
    """The part of `speech_seconds` that adaptation added."""
    id: str
    state: State
    enrolled_at: datetime
    last_used_at: datetime | None
    """When they were last recognised, or added speech."""
    consent: Consent | None
    locked: bool = False
    """By too many failed claims."""


@dataclass(frozen=True, slots=True)
class Change:
    """One entry in the record of changes."""

    id: int
    at: datetime
    speaker: str
    """The person's id."""
    name: str | None
    """Their name now. None once they are erased."""
    action: Action
    interface: Interface
    actor: str
    detail: str | None
    """Such as a former name. It is erased with the person."""
