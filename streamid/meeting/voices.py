"""The voices of one meeting, as they sound in its room. Nothing here reaches the store."""

from dataclasses import dataclass, field

from streamid.scoring.statistics import Statistics


@dataclass(slots=True, repr=False)
class Segment:
    """One block with speech."""

    number: int
    onset: int
    """The frame at which a turn that began in this block would start."""
    pause: float
    """Seconds of silence before that frame."""
    statistics: Statistics
    reach: int
    """The number of the earliest segment that the statistics cover."""
    span: float
    """The seconds of speech that it covers."""
    weight: float
    slot: int
    """Of its embedding, whose length is the weight."""
    mixed: bool = False
    """Whether it covers the end of the turn before."""


@dataclass(slots=True, eq=False, repr=False)
class Voice:
    slot: int
    """Of the sum of its segments' embeddings."""
    statistics: Statistics = field(default_factory=Statistics)

    @property
    def seconds(self) -> float:
        return self.statistics.seconds


@dataclass(frozen=True, slots=True)
class Change:
    """From this segment on, someone else is speaking: a known voice, or with None a new one."""

    segment: Segment
    voice: Voice | None
    first_unmixed: int
