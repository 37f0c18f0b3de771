"""The people who can be recognised, ready for scoring."""

import copy
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from streamid.compute.arrays import Floats, Ints
from streamid.errors import NotEnrolledError
from streamid.frontend.bands import Band
from streamid.scoring.calibration import Calibration, threshold
from streamid.scoring.caution import single_look_surcharge
from streamid.scoring.fusion import Ensemble
from streamid.scoring.panels import Panel, Shard, resharded
from streamid.scoring.shortlist import LARGEST_EXHAUSTIVE, SHORTLIST, UNSCORED, Shortlists
from streamid.scoring.statistics import Statistics
from streamid.scoring.voiceprint import Voiceprint, voiceprints


@dataclass(slots=True)
class Scores:
    """One test's ratios against everyone in a gallery."""

    gallery: Gallery
    llrs: Floats
    """In a large gallery, minus infinity for those who are not on the shortlist."""
    threshold_offset: float
    single_look_offset: float
    extend_shortlist: Callable[[Ints, int], None] | None = None
    plain_llrs: Floats | None = None
    unfamiliarity: float = 0.0
    """How unlike the training speech the test is. Ordinary speech gets about 0."""
    band: Band = Band.WIDE

    @property
    def plain(self) -> Scores:
        """Without the caution that holds the error rates: to follow a voice, never to name or accept it."""
        llrs, offsets = self.plain_llrs, (self.threshold_offset, self.single_look_offset)
        return self if llrs is None else Scores(self.gallery, llrs, *offsets, self.extend_shortlist)

    def llr(self, name: str) -> float:
        position = self.gallery.position(name)
        if self.extend_shortlist and self.llrs[position] == UNSCORED:
            self.extend_shortlist(np.array([position]), 1)
        return self.llrs.item(position)

    def lowered(self, name: str) -> float:
        """How much caution took from this person's ratio."""
        return self.plain.llr(name) - self.llr(name)

    def among(self, positions: Ints | None, depth: int = SHORTLIST) -> Floats:
        """`llrs` of these people, or of everyone, with at least the `depth` likeliest on the shortlist."""
        if self.extend_shortlist and (positions is not None or depth > SHORTLIST):
            people = np.arange(len(self.llrs)) if positions is None else positions
            self.extend_shortlist(people, max(depth, SHORTLIST))
        return self.llrs if positions is None else self.llrs[positions]

    def threshold(self, rate: float, *, single_look: bool = False) -> float:
        """What an impostor's ratio reaches at this rate: ever in a stream, or in its only look."""
        return threshold(rate, self.single_look_offset if single_look else self.threshold_offset)

    def naming_threshold(self, name: str, rate: float) -> float:
        """What this person's ratio must reach, in a voice's only look, to give it their name."""
        surcharge = single_look_surcharge(self.lowered(name), self.single_look_offset - self.threshold_offset)
        return self.threshold(rate, single_look=True) + float(surcharge)


class _Group(NamedTuple):
    """The profiles in one band of the people who have a wide-band one, or of those who have not."""

    band: Band
    wide: bool

    def among(self, people: Mapping[str, Voiceprint]) -> dict[str, Voiceprint]:
        band, wide = self
        return {n: one for n, one in people.items() if band in one.bands and (Band.WIDE in one.bands) == wide}


_WIDE, _WIDE_ON_CALLS = _Group(Band.WIDE, wide=True), _Group(Band.NARROW, wide=True)
_CALLERS = _Group(Band.NARROW, wide=False)
_GROUPS = _WIDE, _WIDE_ON_CALLS, _CALLERS


class Gallery:
    """Immutable, so any thread may score while another makes the next with `changed`."""

    def __init__(
        self, ensemble: Ensemble, calibration: Calibration, people: Mapping[str, Voiceprint]
    ) -> None:
        self.ensemble, self._calibration = ensemble, calibration
        self.watchlist: Ints = np.empty(0, np.int64)
        """The positions of the people who are on it."""
        self._people: dict[str, Voiceprint] = {}
        self._shards: dict[_Group, list[Shard]] = {group: [] for group in _GROUPS}
        self._apply(people, ())

    def changed(
        self, put: Mapping[str, Voiceprint], removed: Iterable[str], watchlist: Iterable[str] = ()
    ) -> Gallery:
        """Without `removed`, then with `put` added or replaced. It shares the rest with this one."""
        gallery = copy.copy(self)
        gallery._apply(put, removed)
        listed = [gallery.positions[name] for name in watchlist if name in gallery.positions]
        gallery.watchlist = np.array(sorted(listed), np.int64)
        return gallery

    def _apply(self, put: Mapping[str, Voiceprint], removed: Iterable[str]) -> None:
        people = self._people = dict(self._people)
        gone = {name for name in removed if people.pop(name, None)} | (put.keys() & people.keys())
        people.update(put)
        self.names = tuple(people)
        self.positions = {name: position for position, name in enumerate(people)}
        self._shortlisted = len(self.ensemble.models) > 1 and len(people) > LARGEST_EXHAUSTIVE
        sweeping = 1 if self._shortlisted else len(self.ensemble.models)
        self._shards = {
            group: resharded(own, self.ensemble, group.band, group.among(put), gone, sweeping)
            for group, own in self._shards.items()
        }

        def panels(band: Band, *groups: _Group) -> list[Panel]:
            shards = [shard for group in groups for shard in self._shards[group]]
            calibration = self._calibration.of(band)
            return [Panel(self.ensemble, calibration, band, shards, self.positions)] if shards else []

        self._panels = {
            Band.NARROW: panels(Band.NARROW, _WIDE_ON_CALLS, _CALLERS),
            Band.WIDE: panels(Band.WIDE, _WIDE) + panels(Band.NARROW, _CALLERS),
        }
        """For a voice of each band."""
        self.needs_narrow = bool(self._shards[_CALLERS])
        """Whether a wide-band stream must also be analysed in the telephone band."""
        self._offsets = {band: self._calibration.of(band).threshold_offsets for band in Band}
        if self.needs_narrow:
            streaming, single = map(min, *self._offsets.values(), strict=True)
            self._offsets[Band.WIDE] = streaming, single

    def position(self, name: str) -> int:
        if name not in self.positions:
            raise NotEnrolledError(f"{name!r} is not enrolled")
        return self.positions[name]

    def with_voice(self, name: str, voice: Statistics) -> Gallery:
        """As if this were all that is enrolled under the name. The others remain its peers."""
        (voiceprint,) = voiceprints(self.ensemble, [voice])
        return self.changed({name: voiceprint}, (), [self.names[i] for i in self.watchlist])

    def of_voices(self, voices: Mapping[str, Statistics]) -> Gallery:
        """A gallery of just these voices, as one another's peers, with the same models and calibration."""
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
        lists = None
        if self._shortlisted and voices:
            lists = Shortlists(voices, len(self.names), comparisons)
            llrs, plain, unfamiliarity = lists.llrs, lists.plain_llrs, lists.unfamiliarity
        else:
            llrs, plain = np.zeros((2, len(voices), len(self.names)), np.float32)
            unfamiliarity = np.zeros(len(voices), np.float32)
            for panel, rows in reversed(comparisons):  # a voice's own band has the last word
                comparison, place = panel.compare([voices[i] for i in rows]), panel.place(rows)
                own, signs = comparison.llrs, panel.caution.signs(comparison)
                plain[place], llrs[place] = own, panel.caution(own, signs, np.arange(own.shape[1])[None])
                unfamiliarity[rows] = comparison.unfamiliarity
        return [
            Scores(
                self,
                llrs[i],
                *self._offsets[band],
                partial(lists.extend, i) if lists else None,
                plain[i],
                far,
                band,
            )
            for i, (band, far) in enumerate(zip(bands, unfamiliarity.tolist(), strict=True))
        ]
