"""How far a meeting's impostors fall short of those that the thresholds were set for.

Calibration and caution expect impostors who share the enrolled person's recording conditions. A meeting
shows whether its own do: each voice is an impostor for every name but one. The constants were chosen on
held-out training speakers in simulated rooms, enrolled there or elsewhere.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from streamid.compute.arrays import Floats

_DOUBTING_PAIRS = 2  # with a ratio of 0, so that a few low ones prove little
_ALIKE_LEVEL = -6.0  # a mean ratio from which there is no relief
_SLOPE, _MOST = 0.35, 4.0
_HALF_SECONDS, _FULL_SECONDS = 4.0, 16.0  # short tests fall short by less
# The rarest impostors do not fall short at all, so a name's part of the relief goes by its share of the rate.
_SHARES, _PARTS = (0.05, 0.2, 1.0), (0.0, 0.67, 1.0)
_CAUTION_WEIGHT = 4.0


class Mismatches(NamedTuple):
    """The sum of some ratios of voices against people who they are not."""

    total: float = 0.0
    pairs: int = 0

    @classmethod
    def of(cls, llrs: Floats, own: int | None) -> Mismatches:
        """One voice's, less its `own`. Only the highest of a crowd are scored, which errs to less relief."""
        others = llrs if own is None else np.delete(llrs, own)
        scored = others[np.isfinite(others)]
        return cls(float(scored.sum()), len(scored))


def relief(mismatches: Iterable[Mismatches], seconds: float) -> float:
    """By how much a threshold can come down for a voice that has said so much, and still hold its rate."""
    total, pairs = map(sum, zip(Mismatches(0.0, _DOUBTING_PAIRS), *mismatches, strict=True))
    grown = seconds / (seconds + _HALF_SECONDS) * (1 + _HALF_SECONDS / _FULL_SECONDS)
    return min(max(_SLOPE * (_ALIKE_LEVEL - float(total / pairs)), 0.0), _MOST) * min(grown, 1.0)


def relief_for_name(whole: float, share: float, lowered: float) -> float:
    """For a name with this share of the rate, whose ratio caution has `lowered`: a sign to the contrary."""
    return max(whole * float(np.interp(share, _SHARES, _PARTS)) - _CAUTION_WEIGHT * lowered, 0.0)
