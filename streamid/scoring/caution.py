"""Lowers ratios where there are signs that impostors score higher than they did in calibration.

People who share a room, a device or a kind of voice are mistaken for one another. The signs of that are
weighed into a shift of the impostors' scores and a stretch of their tail, and both are undone.
"""

import math
from collections.abc import Sequence
from functools import cache
from itertools import accumulate
from typing import Any, Literal, NamedTuple

import numpy as np

from streamid.compute.arrays import Floats, Ints
from streamid.compute.jit import kernel
from streamid.config.places import SHIPPED_MODELS
from streamid.config.section import Saved, Section
from streamid.scoring.calibration import BandCalibration
from streamid.scoring.peers import Peers

VOICE_SIGNS = ("constant", "brevity", "unfamiliar_voice")
PERSON_SIGNS = ("unfamiliar_enrollment", "nearest_likeness", "overall_likeness")
PAIR_SIGNS = ("peer_scores", "peer_likeness", "imbalance")
SIGNS = VOICE_SIGNS + PERSON_SIGNS + PAIR_SIGNS
_FIRST_OF_PERSON, _FIRST_OF_PAIR, _SIGN_COUNT = accumulate(map(len, (VOICE_SIGNS, PERSON_SIGNS, PAIR_SIGNS)))

PIVOT_RATE = 0.01
"""The shift holds this rate, and the stretch the rarer ones."""
_MOST_STRETCH = np.float32(3)
_STRETCHED_SPAN = np.float32(2)  # as far above the pivot as simulated stores can measure
_PIVOT_DEVIATIONS = 2.33
_ROOM_FOR_LOOKS = 0.7  # one look's impostors stay this far under a whole stream's
_ORDINARY_CAUTION = 1.5
_KEPT_SHARE = np.float32(0.1)
# With these, ordinary genuine trials have no imbalance, however high they score.
_NETWORK_SHARE, _USUAL_IMBALANCE = np.float32(0.4), np.float32(-2.5)
_MOST_IMBALANCE = np.float32(3.5)  # hardly an impostor has more, but the enrolment itself has far more

View = Literal["scores", "likeness", "network+gmm"]
"""What there is to go by: scores alone, as in crowds; any models' `Likeness` too; or the default two models,
of which the GMM hears far more of what recordings share."""


class Weights(Section):
    """Of the `SIGNS`, for people with so many peers. A sign that is not named has no weight."""

    peers: int
    shift: dict[str, float]
    stretch: dict[str, float]


class Policy(Saved):
    rows: dict[View, tuple[Weights, ...]]
    """In order of their peers, to interpolate between."""

    def weights(self, view: View, peers: int) -> Floats:
        """[shift and stretch, signs]"""
        rows = self.rows[view]
        place, knots = math.log1p(peers), [math.log1p(row.peers) for row in rows]
        tables = [row.shift for row in rows], [row.stretch for row in rows]
        weights = [
            [np.interp(place, knots, [row.get(s, 0) for row in table]) for s in SIGNS] for table in tables
        ]
        return np.array(weights, np.float32)


@cache
def shipped_policy() -> Policy:
    return Policy.load(SHIPPED_MODELS / "caution.json")


class Signs(NamedTuple):
    """Of some voices against some people."""

    voices: Floats
    """[voices, VOICE_SIGNS]"""
    people: Floats
    """[people, PERSON_SIGNS]"""
    spread: Floats
    """[voices]: the deviation of impostors' ratios."""
    pairs: Floats
    """[PAIR_SIGNS, voices, people]"""


class Comparison(NamedTuple):
    """Some voices against some people."""

    llrs: Floats
    """[voices, people], before any caution."""
    seconds: Floats
    unfamiliarity: Floats
    """These two are [voices]."""
    scores: Sequence[Floats] = ()
    likeness: Sequence[Floats] = ()
    """These two have [voices, people] for each model that has a `Likeness`."""


class Caution:
    """Immutable: for one panel's people."""

    def __init__(
        self, policy: Policy, view: View, calibration: BandCalibration, spreads: list[float | None],
        unfamiliarity: Floats, among: Sequence[Floats],
    ) -> None:  # fmt: skip
        """`spreads` has each model's `score_spread`. The last two are of the enrolments, as for `Peers`."""
        self._view, self._calibration = view, calibration
        self._spreads = [] if None in spreads else [spread for spread in spreads if spread]
        self.peers = peers = Peers(unfamiliarity, () if view == "scores" else among)
        self._weights = policy.weights(view, peers.count)
        self.pivot = calibration.threshold(PIVOT_RATE)
        overall = np.full(len(unfamiliarity), peers.overall, np.float32)
        self._people = np.column_stack([unfamiliarity, peers.nearest, overall])

    def signs(self, comparison: Comparison) -> Signs:
        llrs, seconds, unfamiliarity, raw_scores, likeness = comparison
        voices = np.ones((len(seconds), len(VOICE_SIGNS)), np.float32)
        voices[:, 1], voices[:, 2] = 2 / (np.maximum(seconds, 1) + 1), unfamiliarity
        spread = (
            self._calibration.spread(self._spreads, seconds)
            if self._spreads
            else self.peers.tail_spread(llrs)
        )
        deviations = (llrs - np.float32(self.pivot - _ROOM_FOR_LOOKS)) / spread[:, None]
        pairs = np.zeros((len(PAIR_SIGNS), *llrs.shape), np.float32)
        pairs[0] = self.peers.score_excess(deviations + np.float32(_PIVOT_DEVIATIONS))
        if self._view != "scores":
            pairs[1] = self.peers.likeness_excess(likeness)
        if self._view == "network+gmm":
            # The GMM's likeness of the pair itself, beyond what their voices account for.
            imbalance = likeness[1] - raw_scores[1] - _NETWORK_SHARE * likeness[0] - _USUAL_IMBALANCE
            pairs[2] = np.minimum(imbalance, _MOST_IMBALANCE)
        return Signs(voices, self._people, spread, pairs)

    def __call__(self, llrs: Floats, signs: Signs, people: Ints) -> Floats:
        """`llrs` [voices, some], lowered. `people` says whose each is; one row serves for all."""
        signs = Signs._make(map(np.ascontiguousarray, signs))
        return _lowered(
            np.ascontiguousarray(llrs),
            *signs,
            people,
            self._weights,
            np.float32(self.pivot),
            self.peers.sureness,
        )


def single_look_surcharge(lowered: Any, discount: Any) -> Any:
    """How much of one look's discount on the threshold is lost by a ratio that was lowered so far.

    Ordinary impostors peak early, and their last look is lower. Those who share a condition keep rising.
    """
    return np.clip(lowered - _ORDINARY_CAUTION, 0, np.maximum(discount, 0))


@kernel
def unstretched(margin: Any, stretch: Any) -> Any:
    """What is left of margins over the pivot. Both may be arrays."""
    stretch = np.minimum(stretch, _MOST_STRETCH)
    return margin - stretch * np.minimum(np.maximum(margin, 0) / (1 + stretch), _STRETCHED_SPAN)


@kernel
def _lowered(
    llrs: Floats, voices: Floats, persons: Floats, spread: Floats, pairs: Floats, people: Ints,
    weights: Floats, pivot: np.float32, sure: np.float32,
) -> Floats:  # fmt: skip
    out, zero = np.empty_like(llrs), np.float32(0)
    for row in range(len(llrs)):
        whose = people[row % len(people)]
        for i in range(llrs.shape[1]):
            shift = stretch = zero
            for sign in range(_SIGN_COUNT):
                if sign < _FIRST_OF_PERSON:
                    value = voices[row, sign]
                elif sign < _FIRST_OF_PAIR:
                    value = persons[whose[i], sign - _FIRST_OF_PERSON]
                else:
                    value = pairs[sign - _FIRST_OF_PAIR, row, i]
                shift += weights[0, sign] * value
                stretch += weights[1, sign] * value
            shift = max(shift, zero) * spread[row]
            llr = llrs[row, i] - shift
            if llr > pivot and stretch > zero:
                llr = pivot + unstretched(llr - pivot, stretch)
            # A suspicion takes evidence away, but only what many peers show is evidence against.
            shown = llrs[row, i] - sure * shift
            out[row, i] = max(llr, min(shown, _KEPT_SHARE * shown, _KEPT_SHARE * pivot))
    return out
