"""The two bands in which voices are compared, and how far up a stream's speech reaches.

The wide-band models take a missing top for a trait of the voice: they miss its owner, and confuse
two people who share it. So an empty top is filled in from the bins under it, and speech that is cut
off below 7 kHz is tested in the telephone band.
"""

from enum import IntEnum, StrEnum

import numpy as np

from streamid.compute.arrays import Bools, Floats, Ints
from streamid.compute.jit import kernel
from streamid.frontend.spectra import MEL_BINS

TELEPHONE_BINS = slice(3, 47)  # centres from 165 to 3,550 Hz
_INSIDE = (TELEPHONE_BINS.start, TELEPHONE_BINS.stop)
_MIDDLE = (48, 54)  # from 3.9 to 4.8 kHz
_UPPER = (53, 62)  # from 4.7 to 6.7 kHz, clear of a resampler's transition
_SEVEN_KILOHERTZ = 62
_UPPER_RATIO = 10 ** (-36 / 10)  # to the telephone bins; a call has less
# Of one bin to the mean of the middle ones:
_EDGE_RATIO = 10 ** (-10 / 10)  # a cut-off begins
_FAINT_RATIO = 10 ** (-21 / 10)  # the last bin of one training voice in twenty
_EMPTY_RATIO = 10 ** (-27 / 10)
_STAYS_FULL = 0.5  # of the ratios; speech that wavered between the bands would be split between them
_MEMORY = np.float32(0.995)  # a frame of speech; a transferred call may change band

REACH_STATE_SIZE = MEL_BINS + 1
"""The power of recent speech in each bin, and whether that was `FULL`."""


class Band(StrEnum):
    WIDE = "wide"
    NARROW = "narrow"

    @property
    def bins(self) -> slice:
        return slice(0, MEL_BINS) if self is Band.WIDE else TELEPHONE_BINS


class Reach(IntEnum):
    TELEPHONE = 0
    CUT_OFF = 1
    """Between 4.5 and 7 kHz. With its top filled in, it still makes a wide-band profile."""
    FULL = 2


@kernel
def track_reach(power: Floats, speech: Bools, owners: Ints, states: Floats) -> tuple[Ints, Bools]:
    """The `Reach` of each stream up to each block, and which blocks of `power` had an empty top filled in."""
    reach, filled = np.empty(len(power), np.int64), np.zeros(len(power), np.bool_)
    for block in range(len(power)):
        state = states[owners[block]]
        for t in range(power.shape[1]):
            if speech[block, t]:
                frame = power[block, t]
                for i in range(MEL_BINS):
                    state[i] = state[i] * _MEMORY + frame[i]
        ease = _STAYS_FULL if state[-1] else 1.0
        middle = state[_MIDDLE[0] : _MIDDLE[1]].mean()
        if state[_UPPER[0] : _UPPER[1]].sum() <= ease * _UPPER_RATIO * state[_INSIDE[0] : _INSIDE[1]].sum():
            reach[block] = Reach.TELEPHONE.value
        else:
            full = state[_SEVEN_KILOHERTZ] > ease * _EMPTY_RATIO * middle
            reach[block] = Reach.FULL.value if full else Reach.CUT_OFF.value
            filled[block] = state[MEL_BINS - 1] < _FAINT_RATIO * middle
        if filled[block]:
            edge = MEL_BINS - 1
            while edge > _MIDDLE[0] and state[edge] < _EDGE_RATIO * middle:
                edge -= 1
            for frame in power[block]:
                frame[edge:] = (frame[edge - 3] * np.float64(frame[edge - 2]) * frame[edge - 1]) ** (1 / 3)
        state[-1] = reach[block] == Reach.FULL.value
    return reach, filled
