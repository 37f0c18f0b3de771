"""What a stream reports. `time` is seconds of the stream's audio, never the clock."""

from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

from streamid.frontend.quality import Flaw, Quality

Status = Literal["identified", "unknown", "undecided", "no_speech"]
Decision = Literal["accept", "reject", "undecided", "no_speech"]
Unheard = Literal["not_enrolled", "locked"]
"""Why a claim on a call was answered without comparing the voice."""
Outcome = Decision | Unheard | Literal["revoked"]
Doubt = Literal["too_little_speech", "similar_voices", "weak_evidence", "several_voices"] | Flaw
"""Why a voice is undecided."""
Reason = Literal["watchlist", "voice", "digits", "expired", "answer"] | Doubt
Audience = Literal["client", "subscribers"]


@dataclass(frozen=True, slots=True)
class Event:
    type: ClassVar[str]
    audience: ClassVar[Audience] = "client"
    """Who may see it. What is for the client alone reaches no subscriber, webhook or log."""
    time: float

    @property
    def kept_as(self) -> tuple[Any, ...] | None:
        """For an event that the webhook and the audit log must keep: its outcome, then what sets it apart.

        One that repeats the last of its type is not kept again.
        """
        return None

    @property
    def recognized(self) -> str | None:
        """The enrolled person whom this shows to have been heard."""
        return None

    def to_dict(self) -> dict[str, Any]:
        """The event as the websocket sends it."""
        return {"type": self.type} | {name: getattr(self, name) for name in self.__match_args__}


def _with_quality(event: Event, quality: Quality | None) -> dict[str, Any]:
    return Event.to_dict(event) | {"quality": quality and quality.to_dict()}


@dataclass(frozen=True, slots=True)
class Identity(Event):
    type: ClassVar[str] = "identity"
    audience: ClassVar[Audience] = "subscribers"
    status: Status
    speaker: str | None
    speech_seconds: float
    """Of the speech that the scores rest on."""
    scores: dict[str, float]
    """Calibrated log-likelihood ratios, best first."""
    probability: float | None = field(default=None, kw_only=True)
    """That the first of `scores` is who spoke, whatever the status."""
    reason: Doubt | None = field(default=None, kw_only=True)
    quality: Quality | None = field(default=None, kw_only=True)

    def repeated(self, time: float) -> Identity:
        """Most of a stream's events are made here, where `dataclasses.replace` would take twice as long."""
        return Identity(
            time, self.status, self.speaker, self.speech_seconds, self.scores,
            probability=self.probability, reason=self.reason, quality=self.quality,
        )  # fmt: skip

    def to_dict(self) -> dict[str, Any]:
        return _with_quality(self, self.quality) | {"probability": self.probability, "reason": self.reason}

    @property
    def kept_as(self) -> tuple[Any, ...] | None:
        return (self.status, self.speaker) if self.status in ("identified", "unknown") else None

    @property
    def recognized(self) -> str | None:
        return self.speaker


@dataclass(frozen=True, slots=True)
class IdentityByChannel(Identity):
    """Of a recording whose channels hold different people. As a whole it is `undecided`."""

    channels: dict[int, Identity]
    """Counted from 1."""

    @classmethod
    def of(cls, channels: dict[int, Identity], top: int) -> IdentityByChannel:
        each = channels.values()
        best = dict(sorted((pair for one in each for pair in one.scores.items()), key=lambda pair: pair[1]))
        scores = {name: best[name] for name in sorted(best, key=lambda name: -best[name])[: top or None]}
        seconds = round(sum(one.speech_seconds for one in each), 2)
        time = max(one.time for one in each)
        return cls(time, "undecided", None, seconds, scores, channels, reason="several_voices")

    def to_dict(self) -> dict[str, Any]:
        each = [{"channel": number} | one.to_dict() for number, one in self.channels.items()]
        return Identity.to_dict(self) | {"channels": each}


@dataclass(frozen=True, slots=True)
class Verification(Event):
    """Only an `accept` can change once it is `final`, and only on a call."""

    type: ClassVar[str] = "verification"
    audience: ClassVar[Audience] = "subscribers"
    claim: str
    decision: Outcome
    llr: float | None
    speech_seconds: float
    reason: Reason | None = None
    """What settled or holds up the decision, where that is not simply the ratio."""
    final: bool = True
    attempt: int = 1
    """Counts a call's claims."""
    quality: Quality | None = field(default=None, kw_only=True)

    def to_dict(self) -> dict[str, Any]:
        return _with_quality(self, self.quality)

    @property
    def kept_as(self) -> tuple[Any, ...] | None:
        return (self.decision, self.attempt) if self.final else None

    @property
    def recognized(self) -> str | None:
        return self.claim if self.decision == "accept" else None


@dataclass(frozen=True, slots=True)
class Alert(Event):
    """A voice on the watchlist is heard on a call."""

    type: ClassVar[str] = "alert"
    audience: ClassVar[Audience] = "subscribers"
    speaker: str
    llr: float
    speech_seconds: float

    @property
    def kept_as(self) -> tuple[Any, ...] | None:
        return self.type, self.speaker

    @property
    def recognized(self) -> str | None:
        return self.speaker


@dataclass(frozen=True, slots=True)
class Progress(Event):
    """How an enrolment is getting on."""

    type: ClassVar[str] = "progress"
    audience: ClassVar[Audience] = "subscribers"
    speech_seconds: float
    missing_seconds: float


@dataclass(frozen=True, slots=True)
class Stored(Event):
    """Sent once something of a person's is safely in the store."""

    type: ClassVar[str] = "enrollment"
    audience: ClassVar[Audience] = "subscribers"
    name: str

    @property
    def kept_as(self) -> tuple[Any, ...] | None:
        return self.type, self


@dataclass(frozen=True, slots=True)
class Enrollment(Stored):
    speech_seconds: float
    """All that the store now holds of this person."""
    added_seconds: float
    quality: Quality | None = field(default=None, kw_only=True, compare=False)
    """Of the speech that was given."""
    resembles: str | None = field(default=None, kw_only=True)
    """Someone enrolled whose voice this probably is too, for those who may see names."""

    def to_dict(self) -> dict[str, Any]:
        return _with_quality(self, self.quality) | {"resembles": self.resembles}
