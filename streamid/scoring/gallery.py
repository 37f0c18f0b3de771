"""The people who can be recognised, ready for scoring."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from streamid.compute.arrays import Floats, Ints
from streamid.errors import NotEnrolledError
from streamid.frontend.bands import Band
from streamid.scoring.calibration import Calibration
from streamid.scoring.fusion import Ensemble
from streamid.scoring.panels import Panel
from streamid.scoring.shortlist import LARGEST_EXHAUSTIVE, SHORTLIST, UNSCORED, Shortlists
from streamid.scoring.statistics import Statistics
from streamid.scoring.voiceprint import Voiceprint, voiceprints


@dataclass(slots=True)
class Scores:
    """One test's ratios against everyone in a gallery."""

    gallery: "Gallery"
    llrs: Floats
    """In a large gallery, minus infinity for those who are not on the shortlist."""
    slack: float
    single_look_slack: float
    extend_shortlist: Callable[[Ints, int], None] | None = None

    def llr(self, name: str) -> float:
        position = self.gallery.position(name)
        if self.extend_shortlist and self.llrs[position] == UNSCORED:
            self.extend_shortlist(np.array([position]), 1)
        return self.llrs.item(position)

    def among(self, positions: Ints | None, depth: int = SHORTLIST) -> Floats:
        """`llrs` of these people, or of everyone, with at least the `depth` likeliest on the shortlist."""
        if self.extend_shortlist and (positions is not None or depth > SHORTLIST):
            people = np.arange(len(self.llrs)) if positions is None else positions
            self.extend_shortlist(people, max(depth, SHORTLIST))
        return self.llrs if positions is None else self.llrs[positions]

    def threshold(self, rate: float, *, single_look: bool = False) -> float:
        """What an impostor's ratio reaches at this rate: ever in a stream, or in its only look."""
        return -math.log(rate) - (self.single_look_slack if single_look else self.slack)


class Gallery:
    """Immutable: an enrolment makes a new one."""

    def __init__(
        self, ensemble: Ensemble, calibration: Calibration, people: Mapping[str, Voiceprint]
    ) -> None:
        self.ensemble, self._calibration = ensemble, calibration
        self.names = tuple(people)
        self.positions = {name: position for position, name in enumerate(people)}
        prints = list(people.values())
        self._shortlisted = len(ensemble.models) > 1 and len(prints) > LARGEST_EXHAUSTIVE
        narrow, wide = ([band in one.bands for one in prints] for band in (Band.NARROW, Band.WIDE))
        only_narrow = [a and not b for a, b in zip(narrow, wide, strict=True)]

        def panels(band: Band, members: list[bool]) -> list[Panel]:
            if not any(members):
                return []
            return [
                Panel(ensemble, calibration.of(band), band, prints, members, shortlisted=self._shortlisted)
            ]

        for_calls = panels(Band.NARROW, narrow)
        callers = for_calls if only_narrow == narrow else panels(Band.NARROW, only_narrow)
        self._panels = {Band.NARROW: for_calls, Band.WIDE: panels(Band.WIDE, wide) + callers}
        """For a voice of each band."""
        self.needs_narrow = not all(wide)
        """Whether a wide-band stream must also be analysed in the telephone band."""
        self._slacks = {
            band: (calibration.of(band).slack, calibration.of(band).single_look_slack) for band in Band
        }
        if self.needs_narrow:
            streaming, single = map(min, *self._slacks.values())
            self._slacks[Band.WIDE] = streaming, single

    def position(self, name: str) -> int:
        if name not in self.positions:
            raise NotEnrolledError(f"{name!r} is not enrolled")
        return self.positions[name]

    def of_voices(self, voices: Mapping[str, Statistics]) -> "Gallery":
        """A gallery of just these voices, with the same models and calibration."""
        prints = voiceprints(self.ensemble, list(voices.values()))
        return Gallery(self.ensemble, self._calibration, dict(zip(voices, prints, strict=True)))

    def score(self, voices: Sequence[Statistics]) -> list[Scores]:
        """Each pair is compared in the narrower of its bands; with no band in common, it gets 0."""
        bands = [voice.band for voice in voices]
        comparisons = []
        for band, panels in self._panels.items():
            of_band = [i for i, own in enumerate(bands) if own is band]
            for panel in panels:
                if rows := [i for i in of_band if panel.band in voices[i].vectors]:
                    comparisons.append((panel, rows))
        if self._shortlisted and voices:
            lists = Shortlists(voices, len(self.names), comparisons)
            return [
                Scores(self, lists.llrs[i], *self._slacks[band], partial(lists.extend, i))
                for i, band in enumerate(bands)
            ]
        llrs = np.zeros((len(voices), len(self.names)), np.float32)
        for panel, rows in comparisons:
            llrs[panel.place(rows)] = panel.llrs([voices[i] for i in rows])
        return [Scores(self, row, *self._slacks[band]) for row, band in zip(llrs, bands, strict=True)]
