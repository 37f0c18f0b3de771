"""What a speaker model must do."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from enum import Enum, auto
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from streamid.compute.arrays import Floats, Ints
from streamid.frontend.analysis import Blocks
from streamid.frontend.bands import Band

Scorer = Callable[[Floats], Floats]
"""Statistics [tests, statistics size] to raw scores [tests, speakers]; higher is more alike."""

PairScorer = Callable[[Ints, Sequence[bytes]], Floats]
"""The raw score of each pair of a look, by its number, and a packed profile."""


class Likeness(NamedTuple):
    """How alike recordings are once the main directions of voices are set aside, in a cohort's deviations.

    Between two people that is mostly what their recordings share, so even one pair is telling.
    """

    among: Floats
    """[speakers, speakers]"""
    of_tests: Callable[[Any, Floats], Floats]
    """From probes and their raw scores to [tests, speakers]."""


class Pace(Enum):
    """How soon a task needs statistics. Only a model that works on longer stretches has to care."""

    WHOLE = auto()
    """At the end of the stream."""
    ROLLING = auto()
    """As it comes, though it may lag."""
    TURNS = auto()
    """With every block of speech or the next, and about that moment alone."""


class Traits(NamedTuple):
    """How a model's embeddings behave within one meeting, measured on held-out speakers.

    After training a model anew, try them on the meetings of `benchmarks.meeting_sets`.
    """

    context: int
    """The blocks of speech that one block's statistics cover."""
    agreement: float
    """The cosine of two blocks of one turn, until the meeting has measured its own."""
    strangers: float
    """The cosine of two similar people in one room, given endless speech of each."""
    drift: float
    """How far under 1 that cosine stays for one person."""
    sharpness: float
    """The precision of a cosine, after Fisher's transform."""
    evidence: float
    """The log likelihood that a block gains for each unit of its cosine with a voice."""


class SpeakerModel(Protocol):
    """Turns each block of speech into statistics that can be summed, and compares the sums.

    A model is immutable, and shared by all streams and threads.
    """

    statistics_key: str
    """Changes when stored statistics would no longer mean the same."""

    score_key: str
    """Changes when a calibration would no longer hold."""

    has_embeddings: bool = True
    """Whether profiles are quick to make, and those of like voices point the same way."""

    traits: Traits | None = None
    """With these, its `embeddings` help to follow the voices of a meeting. They must be unit vectors."""

    scores_in_deviations: bool = False
    """Whether scores count impostors' deviations. Fusion can then lean towards equal weights."""

    score_spread: float | None = None
    """The deviation of impostors' raw scores, where the model's own normalisation fixes it."""

    def statistics_size(self, band: Band) -> int: ...

    def new_state(self, band: Band, pace: Pace) -> Any:
        """What one stream must remember between blocks."""

    def observe(self, blocks: Blocks, band: Band, states: Sequence[Any]) -> Floats:
        """[blocks, statistics size]. Every block has speech; `blocks.owners` index `states`."""

    def flush(self, state: Any, band: Band) -> Floats | None:
        """At the end of a stream, any statistics that `observe` has held back."""
        return None

    def profiles(self, statistics: Floats, band: Band) -> Floats:
        """Each row of statistics in the form that `scorer` takes."""

    def embeddings(self, statistics: Floats, band: Band) -> Floats:
        """Rows to compare by their cosine: profiles, less what only `scorer` needs."""
        return self.profiles(statistics, band)

    def scorer(self, profiles: Floats, band: Band) -> Scorer: ...

    def probes(self, statistics: Floats, band: Band) -> Any:
        """The work on tests that does not depend on whom they are compared with."""
        return statistics

    def probe_scorer(self, profiles: Floats, band: Band) -> Callable[[Any], Floats]:
        """As `scorer`, from `probes`. A gallery has one for each of its shards."""
        return self.scorer(profiles, band)

    def likeness(self, profiles: Floats, band: Band) -> Likeness | None:
        return None

    def pack(self, profiles: Floats, band: Band) -> list[bytes]:
        """Each profile as it is kept. A model with large ones makes them smaller here."""
        return [profile.astype("<f4").tobytes() for profile in profiles]

    def unpack(self, packed: Sequence[bytes], band: Band) -> Floats:
        return np.frombuffer(bytearray().join(packed), "<f4").reshape(len(packed), -1)

    def pair_scorer(self, statistics: Floats, band: Band) -> PairScorer:
        """For a shortlist. A model that is fused behind another in large galleries does this faster."""

        def score(tests: Ints, packed: Sequence[bytes]) -> Floats:
            distinct, rows = np.unique(tests, return_inverse=True)
            return self.scorer(self.unpack(packed, band), band)(statistics[distinct])[rows, range(len(rows))]

        return score


class ProbingModel(SpeakerModel):
    """A model with `probes` and a `probe_scorer` of its own."""

    def scorer(self, profiles: Floats, band: Band) -> Scorer:
        score = self.probe_scorer(profiles, band)
        return lambda statistics: score(self.probes(statistics, band))


def fingerprint(name: str, arrays: Iterable[NDArray[Any]]) -> str:
    digest = hashlib.sha256()
    for array in arrays:
        digest.update(array.tobytes())
    return f"{name}-{digest.hexdigest()[:12]}"
