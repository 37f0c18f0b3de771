"""Scoring some of a gallery's people in one band."""

from collections.abc import Callable, Container, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np

from streamid.compute.arrays import Floats, Ints
from streamid.frontend.bands import Band
from streamid.scoring.calibration import BandCalibration, enrollment_term
from streamid.scoring.caution import Caution, Comparison, View, shipped_policy
from streamid.scoring.fusion import Ensemble
from streamid.scoring.statistics import Statistics, seconds_of, stack
from streamid.scoring.voiceprint import Voiceprint

_MOST_COMPARED = 256  # more people than this are not compared pair by pair
_SHARD_BYTES = 1 << 21  # of packed profiles: a few milliseconds to lay out again


class Shard:
    """Immutable: some people, laid out for the first `sweeping` models. Galleries share their shards."""

    def __init__(self, ensemble: Ensemble, band: Band, people: dict[str, Voiceprint], sweeping: int) -> None:
        self.people = people
        seconds, packed, unfamiliarity = zip(*(one.bands[band] for one in people.values()), strict=True)
        self.enrollment = enrollment_term(np.array(seconds, np.float32))
        self.unfamiliarity = np.array(unfamiliarity, np.float32)
        self.packed: list[Sequence[bytes]] = list(zip(*packed, strict=True))
        """For each model."""
        self.scorers = [
            model.probe_scorer(model.unpack(own, band), band)
            for model, own in zip(ensemble.models[:sweeping], self.packed, strict=False)
        ]


def resharded(
    shards: Sequence[Shard], ensemble: Ensemble, band: Band, put: Mapping[str, Voiceprint],
    gone: Container[str], sweeping: int,
) -> list[Shard]:  # fmt: skip
    """Without the names in `gone`, and with those in `put`. Only the shards that change are made again."""
    kept: list[Shard] = []
    loose: dict[str, Voiceprint] = {}
    for shard in shards:
        filling = bool(put) and shard is shards[-1]
        if filling or len(shard.scorers) != sweeping or any(map(gone.__contains__, shard.people)):
            loose |= {name: one for name, one in shard.people.items() if name not in gone}
        else:
            kept.append(shard)
    if not (people := list((loose | dict(put)).items())):
        return kept
    size = max(1, _SHARD_BYTES // sum(map(len, people[0][1].bands[band].packed[:sweeping])))
    starts = range(0, len(people), size)
    return kept + [Shard(ensemble, band, dict(people[i : i + size]), sweeping) for i in starts]


class Panel:
    """The models that its shards are laid out for score everyone, and the others score chosen pairs."""

    def __init__(
        self, ensemble: Ensemble, calibration: BandCalibration, band: Band, shards: Sequence[Shard],
        positions: Mapping[str, int],
    ) -> None:  # fmt: skip
        self.band, self._ensemble, self._calibration, self._shards = band, ensemble, calibration, shards
        self.positions = np.array([positions[name] for shard in shards for name in shard.people])
        """Of each column's person in the gallery."""
        self.columns = np.full(len(positions), -1)
        self.columns[self.positions] = np.arange(len(self.positions))
        self._everyone_in_order = np.array_equal(self.columns, np.arange(len(positions)))
        self._enrollment = np.concatenate([shard.enrollment for shard in shards])
        models = [
            (model, ensemble.spans[band][number], list(chain.from_iterable(s.packed[number] for s in shards)))
            for number, model in enumerate(ensemble.models)
        ]
        self._sweeping, self._pairing = models[: len(shards[0].scorers)], models[len(shards[0].scorers) :]

        people = len(self.positions)
        self.likenesses = {
            number: likeness
            for number, (model, _, own) in enumerate(models)
            if people <= _MOST_COMPARED and model.score_spread and not self._pairing
            if (likeness := model.likeness(model.unpack(own, band), band))
        }
        self.among = [likeness.among for likeness in self.likenesses.values()]
        self.view: View = "likeness" if self.among else "scores"
        if self.among and ensemble.kinds == "network+gmm":
            self.view = "network+gmm"
        spreads = [model.score_spread for model in ensemble.models]
        unfamiliarity = np.concatenate([shard.unfamiliarity for shard in shards])
        self.caution = Caution(shipped_policy(), self.view, calibration, spreads, unfamiliarity, self.among)

    def place(self, rows: list[int]) -> Any:
        """The index of this panel's scores of these voices in an array of [voices, everyone]."""
        return rows if self._everyone_in_order else (np.array(rows)[:, None], self.positions)

    def compare(self, voices: Sequence[Statistics]) -> Comparison:
        """Not for a shortlisted panel."""
        (probes, scores), seconds = self._raw_scores(voices), seconds_of(voices, self.band)
        llrs = self._calibration.llrs(scores, seconds, self._enrollment)
        alike = [one.of_tests(probes[number], scores[number]) for number, one in self.likenesses.items()]
        unfamiliarity = self._ensemble.unfamiliarity(voices, self.band, probes)
        return Comparison(llrs, seconds, unfamiliarity, [scores[number] for number in self.likenesses], alike)

    def sweep(self, voices: Sequence[Statistics]) -> tuple[Floats, Floats, Callable[[Ints, Ints], Floats]]:
        """The first model's raw scores [voices, people], each voice's unfamiliarity, and the way to the
        ratios of pairs of a voice, by its number, and a person, by their column."""
        (probes, (rough,)), seconds = self._raw_scores(voices), seconds_of(voices, self.band)
        pairing = [
            (model.pair_scorer(stack(voices, self.band, span), self.band), own)
            for model, span, own in self._pairing
        ]

        def ratios(rows: Ints, columns: Ints) -> Floats:
            people = columns.tolist()
            scores = [
                rough[rows, columns],
                *(score(rows, [own[i] for i in people]) for score, own in pairing),
            ]
            enrollment = self._enrollment[columns, None]
            return self._calibration.llrs([own[:, None] for own in scores], seconds[rows], enrollment)[:, 0]

        return rough, self._ensemble.unfamiliarity(voices, self.band, probes), ratios

    def _raw_scores(self, voices: Sequence[Statistics]) -> tuple[list[Any], list[Floats]]:
        """Each sweeping model's probes and scores."""
        probes = [
            model.probes(stack(voices, self.band, span), self.band) for model, span, _ in self._sweeping
        ]
        parts = ([shard.scorers[number](own) for shard in self._shards] for number, own in enumerate(probes))
        return probes, [own[0] if len(own) == 1 else np.hstack(own) for own in parts]
