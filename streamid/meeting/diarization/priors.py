"""The constants of diarization. `benchmarks.meeting_sets` makes meetings to judge them on."""

from typing import NamedTuple


class Priors(NamedTuple):
    """Costs are negative log odds."""

    speech: float = 0.5
    """The probability above which a step may be speech."""
    sure_speech: float = 0.7
    least_speech: float = 1.0
    """A run of such steps is a click or a cough, unless it rises above `sure_speech` by this much in all."""
    detector_steps: float = 9.0
    """It must also be this near to what the speech detector hears."""
    bridged_steps: float = 25.0
    """A pause up to this long, between one person's words, is part of their turn."""
    switch: float = 2.0
    """The cost of a change of speaker where the segmenter is in two minds."""
    switch_slope: float = 1.5
    """How far to trust the segmenter's log odds of a change."""
    switch_in_pause: float = 4.0
    """The most that a change costs in a pause or an overlap."""
    overlap_discount: float = 0.6
    """How much less an overlap says about its main speaker."""
    shrinkage: float = 20.0
    """The blocks of speech at which a voice is judged half by itself, and half by everyone."""
    overlap: float = 0.5
    """The probability of overlap above which a second speaker is sought."""
    overlap_gain: float = 2.0
    """They are labelled if that is expected to put right this many more steps than it puts wrong."""
    blend: float = 0.5
    """The weight of the sound of an overlap, in choosing its second speaker."""
    neighbour: float = 2.0
    """In favour of a second speaker who has the floor just before or after."""
    talkative: float = 0.5
    """In their favour, for each e-fold of their speech."""
    newcomer: float = 1.5
    """The cost of a voice that has not been heard before, as a meeting starts."""
    opening_blocks: float = 60.0
    """After this much speech, newcomers get rarer in proportion, as in a Chinese restaurant process."""
    newcomer_switch: float = 0.65
    """The share of the cost of a change that is added to it."""
    distinct: float = 2.0
    """The cost of taking two clusters for two people."""
    stray: float = 20.0
    """More of that, divided by the blocks of the smaller."""
    leniency: float = 1.0
    """How far the second pass allows for the many manners of someone who has said much."""
    one_manner_blocks: float = 200.0
    """Half of that is allowed to a voice that has said this much."""
    equals: float = 1.0
    """The share of that which two voices lose by having said as much as each other."""
    hysteresis: float = 2.0
    """Live, a voice splits at this much more, and two join at this much less."""


PRIORS = Priors()
IN_SECOND_PASS = {"switch": 4.0, "switch_slope": 2.0}
"""It can wait for the evidence of a change."""
IN_MONOLOGUES = {"equals": 0.3, "one_manner_blocks": 100.0}
"""Similar voices that converse are two people. If they do not, they are more likely one, on two days."""
WITH_PRETRAINED_MODEL = {
    "newcomer": 3.5,
    "blend": 1.0,
    "shrinkage": 5.0,
    "switch": 3.0,
    "switch_slope": 1.0,
    "leniency": 0.0,
}
SHARPNESS_BESIDE_PRETRAINED = 0.2
"""Of the network's own. It still places the turns, but has little to add on who is who."""
