"""Scoring some of a gallery's people in one band."""

from collections.abc import Callable, Container, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np

from streamid.compute.arrays import Floats, Ints
from streamid.frontend.bands import Band
from streamid.scoring.calibration import BandCalibration, enrollment_term
from streamid.scoring.fusion import Ensemble
from streamid.scoring.statistics import Statistics
from streamid.scoring.voiceprint import Voiceprint

PairRatios = Callable[[Ints, Ints], Floats]
"""The ratio of each pair of a voice, by its number, and a person, by their column in the panel."""

_SHARD_BYTES = 1 << 21  # of packed profiles: a few milliseconds to lay out again


class Shard:
    """Immutable: some people, laid out for the first `sweeping` models. Galleries share their shards."""

    def __init__(self, ensemble: Ensemble, band: Band, people: dict[str, Voiceprint], sweeping: int) -> None:
        self.people = people
        seconds, packed = zip(*(one.bands[band] for one in people.values()), strict=True)
        self.enrollment = enrollment_term(np.array(seconds, np.float32))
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
    size = max(1, _SHARD_BYTES // sum(map(len, people[0][1].bands[band][1][:sweeping])))
    starts = range(0, len(people), size)
    return kept + [Shard(ensemble, band, dict(people[i : i + size]), sweeping) for i in starts]


class Panel:
    """The models that its shards are laid out for score everyone, and the others score chosen pairs."""

    def __init__(
        self, ensemble: Ensemble, calibration: BandCalibration, band: Band, shards: Sequence[Shard],
        positions: Mapping[str, int],
    ) -> None:  # fmt: skip
        self.band, self._calibration, self._shards = band, calibration, shards
        self.positions = np.array([positions[name] for shard in shards for name in shard.people])
        """Of each column's person in the gallery."""
        self.columns = np.full(len(positions), -1)
        self.columns[self.positions] = np.arange(len(self.positions))
        self._everyone_in_order = np.array_equal(self.columns, np.arange(len(positions)))
        self._enrollment = np.concatenate([shard.enrollment for shard in shards])
        models, sweeping = (
            list(zip(ensemble.models, ensemble.spans[band], strict=True)),
            len(shards[0].scorers),
        )
        self._sweeping = models[:sweeping]
        self._pairing = [
            (*models[number], list(chain.from_iterable(shard.packed[number] for shard in shards)))
            for number in range(sweeping, len(models))
        ]

    def place(self, rows: list[int]) -> Any:
        """The index of this panel's scores of these voices in an array of [voices, everyone]."""
        return rows if self._everyone_in_order else (np.array(rows)[:, None], self.positions)

    def llrs(self, voices: Sequence[Statistics]) -> Floats:
        """[voices, people]. Not for a shortlisted panel."""
        return self._calibration.llrs(self._raw_scores(voices), self._seconds(voices), self._enrollment)

    def sweep(self, voices: Sequence[Statistics]) -> tuple[Floats, PairRatios]:
        """The first model's raw scores [voices, people], and the way to any of their ratios."""
        (rough,), seconds = self._raw_scores(voices), self._seconds(voices)
        pairing = [
            (model.pair_scorer(self._stacked(voices, span), self.band), own)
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

        return rough, ratios

    def _raw_scores(self, voices: Sequence[Statistics]) -> list[Floats]:
        scores = []
        for number, (model, span) in enumerate(self._sweeping):
            probes = model.probes(self._stacked(voices, span), self.band)
            parts = [shard.scorers[number](probes) for shard in self._shards]
            scores.append(parts[0] if len(parts) == 1 else np.hstack(parts))
        return scores

    def _stacked(self, voices: Sequence[Statistics], span: slice) -> Floats:
        return np.concatenate([voice.vectors[self.band][span] for voice in voices]).reshape(len(voices), -1)

    def _seconds(self, voices: Sequence[Statistics]) -> Floats:
        return np.array([voice.band_seconds[self.band] for voice in voices], np.float32)
