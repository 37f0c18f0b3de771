"""From the models' raw scores to one log-likelihood ratio, by band and seconds of speech."""

import math
from collections.abc import Sequence

import numpy as np
from pydantic import AliasChoices, Field

from streamid.compute.arrays import Floats
from streamid.config.section import Saved, Section
from streamid.frontend.bands import Band

LONGEST_TEST_SECONDS = 15.0
"""More speech than was seen in calibration earns no more confidence."""
ENROLLMENT_SECONDS = (4.0, 30.0)
_USUAL_ENROLLMENT_TERM = 0.25

Terms = tuple[float, float, float]


def duration_terms(seconds: Floats) -> tuple[Floats, Floats]:
    """A fast and a slow rise from 0: no speech is no evidence."""
    seconds = np.minimum(seconds, np.float32(LONGEST_TEST_SECONDS))
    return seconds / (seconds + np.float32(0.7)), seconds / (seconds + np.float32(4))


def enrollment_term(seconds: Floats) -> Floats:
    term: Floats = np.clip(seconds, *ENROLLMENT_SECONDS) ** np.float32(-0.5)
    return term


def threshold(rate: float, offset: float) -> float:
    return -math.log(rate) - offset


class BandCalibration(Section):
    """llr = offset + sum of slope * score; each is `fast * a + slow * (b + enrolment * c)`."""

    slopes: tuple[Terms, ...]
    offset: Terms
    threshold_offset: float = Field(validation_alias=AliasChoices("threshold_offset", "slack"))
    """How far under ln(1 / rate) the threshold can lie, as measured on whole impostor streams."""
    single_look_offset: float = Field(
        validation_alias=AliasChoices("single_look_offset", "single_look_slack")
    )
    """The same, for one look at the end of each."""

    @property
    def threshold_offsets(self) -> tuple[float, float]:
        return self.threshold_offset, self.single_look_offset

    @property
    def single_look_discount(self) -> float:
        return self.single_look_offset - self.threshold_offset

    def threshold(self, rate: float, *, single_look: bool = False) -> float:
        return threshold(rate, self.single_look_offset if single_look else self.threshold_offset)

    def llrs(self, scores: Sequence[Floats], test_seconds: Floats, enrollment: Floats) -> Floats:
        """`scores` is [tests, speakers] for each model; `enrollment` is their `enrollment_term`."""
        fast, slow = duration_terms(test_seconds[:, None])

        def weight(terms: Terms) -> Floats:
            return fast * terms[0] + slow * (terms[1] + enrollment * terms[2])

        llrs = weight(self.offset)
        for terms, model_scores in zip(self.slopes, scores, strict=True):
            llrs += weight(terms) * model_scores
        return llrs

    def spread(self, score_spreads: Sequence[float], test_seconds: Floats) -> Floats:
        """The deviation of impostors' ratios, from that of each model's scores."""
        fast, slow = duration_terms(np.maximum(test_seconds, np.float32(0.1)))
        variance = np.zeros_like(fast)
        for (a, b, c), spread in zip(self.slopes, score_spreads, strict=True):
            variance += np.square((fast * a + slow * (b + c * _USUAL_ENROLLMENT_TERM)) * spread)
        return np.sqrt(variance)


class Calibration(Saved):
    wide: BandCalibration
    narrow: BandCalibration
    detector: str | None = None
    """The key of the speech detector that it was fitted with. Files of release 0.1 do not say."""

    def of(self, band: Band) -> BandCalibration:
        return self.wide if band is Band.WIDE else self.narrow
