"""A pretrained model in the engine. Statistics are the sum of unit embeddings, weighted by their speech."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from streamid.compute.arrays import Floats
from streamid.errors import ConfigError
from streamid.frontend.analysis import Blocks
from streamid.frontend.bands import Band
from streamid.frontend.spectra import FRAME_RATE, hop_length, window_length
from streamid.models.cosine import SCORE_SPREAD, CosineBackEnd, cosine_scorer
from streamid.models.pretrained.change import ChangeDetector, ChangeState
from streamid.models.pretrained.cohort import Cohort
from streamid.models.pretrained.embedder import Embedder
from streamid.models.pretrained.pacing import Heard, Pacer, RollingPacer, Stretch, TurnPacer, WholePacer
from streamid.models.protocol import Likeness, Pace, ProbingModel, Scorer, Traits, fingerprint

_PACERS: dict[Pace, type[Pacer]] = {Pace.WHOLE: WholePacer, Pace.ROLLING: RollingPacer, Pace.TURNS: TurnPacer}
_TRACE = np.float32(1e-4)
"""Of the last stretch's statistics, repeated until the next, so that a sum of recent blocks is not empty."""
_NOTHING = 1e-8
_SILENT = 1e-8


@dataclass(slots=True, repr=False)
class _State:
    pacer: Pacer
    change: ChangeState | None
    ending: Floats | None = None
    """The last samples heard."""
    given: Floats | float = 0.0
    """The statistics of the last stretch, which the next may take back."""

    def paused_before(self, samples: Floats, rate: int) -> bool:
        """Blocks without speech never come here, but a block starts with the end of the one before."""
        overlap = window_length(rate) - hop_length(rate)
        start, ending, self.ending = samples[:overlap], self.ending, samples[-overlap:].copy()
        return ending is not None and not (np.array_equal(start, ending) and np.ptp(start) > 0)

    def statistics(self, stretch: Stretch, embedding: Floats) -> Floats:
        before, self.given = self.given, embedding * np.float32(stretch.weight / FRAME_RATE)
        return self.given - before if stretch.supersedes else self.given


class PretrainedModel(ProbingModel):
    score_spread = SCORE_SPREAD
    traits = Traits(context=6, agreement=0.47, strangers=0.27, drift=0.04, sharpness=124, evidence=23)

    def __init__(self, embedder: Embedder, cohort: Cohort, detector: ChangeDetector | None = None) -> None:
        """Without a `detector`, a change of voice within a turn is noticed at the next stretch."""
        self.embedder, self.cohort, self._detector = embedder, cohort, detector
        self.statistics_key = cohort.key
        # As `load_arrays` widens them, so that a cohort has one key before and after it is saved.
        arrays = {name: array.astype(np.float32) for name, array in (cohort.back_ends or {}).items()}
        self._back_ends = {band: CosineBackEnd.of(arrays, band) for band in Band if arrays}
        self.score_key = fingerprint("pretrained", [arrays[name] for name in sorted(arrays)])

    def statistics_size(self, band: Band) -> int:
        return int(self.cohort.probe.shape[1])

    def new_state(self, band: Band, pace: Pace) -> _State:
        change = self._detector.new_state(band) if self._detector and pace is Pace.ROLLING else None
        return _State(_PACERS[pace](self.embedder.filterbank.bins), change)

    def observe(self, blocks: Blocks, band: Band, states: Sequence[_State]) -> Floats:
        changes = [False] * len(blocks.owners)
        if self._detector:
            changes = self._detector(blocks, band, [state.change for state in states])
        power = self._power(blocks, band)
        # Short pauses stay in, as when the model was trained; digital silence and padding do not.
        levels = power.sum(2)
        sounding = blocks.speech | (levels > _SILENT * levels.max(1, keepdims=True))
        steps: list[tuple[_State, Stretch | None, bool]] = []
        for row, (owner, frames) in enumerate(zip(blocks.owners, blocks.speech.sum(1).tolist(), strict=True)):
            state = states[owner]
            paused = state.paused_before(blocks.samples[row], blocks.rates[row])
            stretch = state.pacer.hear(Heard(power[row, sounding[row]], frames, paused, changes[row]))
            steps.append((state, stretch, state.pacer.current))
        due = [stretch.power for _, stretch, _ in steps if stretch]
        embeddings = iter(self.embedder(due, band) if due else ())
        statistics = np.zeros((len(steps), self.statistics_size(band)), np.float32)
        for row, (state, stretch, current) in enumerate(steps):
            if stretch:
                statistics[row] = state.statistics(stretch, next(embeddings))
            elif current:
                statistics[row] = _TRACE * state.given
        return statistics

    def flush(self, state: _State, band: Band) -> Floats | None:
        stretch = state.pacer.flush()
        return state.statistics(stretch, self.embedder([stretch.power], band)[0]) if stretch else None

    def profiles(self, statistics: Floats, band: Band) -> Floats:
        return self._back_end(band).profiles(statistics)

    def embeddings(self, statistics: Floats, band: Band) -> Floats:
        return self._back_end(band).whitened(statistics)

    def probes(self, statistics: Floats, band: Band) -> Floats:
        probes = self.profiles(statistics, band)
        probes[np.abs(statistics).max(1) < _NOTHING, :-2] = 0
        return probes

    def probe_scorer(self, profiles: Floats, band: Band) -> Scorer:
        normalised = cosine_scorer(profiles)

        def score(probes: Floats) -> Floats:
            scores = normalised(probes)
            # Before the first embedding, everyone is just as alike as the nearest strangers.
            scores[~probes[:, :-2].any(1)] = 0
            return scores

        return score

    def likeness(self, profiles: Floats, band: Band) -> Likeness | None:
        return self._back_end(band).likeness(profiles)

    def _back_end(self, band: Band) -> CosineBackEnd:
        if not self._back_ends:
            raise ConfigError("this model has no cohort to score against; run `streamid calibrate`")
        return self._back_ends[band]

    def _power(self, blocks: Blocks, band: Band) -> Floats:
        filterbank = self.embedder.filterbank
        power = np.empty((*blocks.speech.shape, filterbank.bins), np.float32)
        for rate in set(blocks.rates):
            rows = [row for row, own in enumerate(blocks.rates) if own == rate]
            power[rows] = filterbank.power(np.stack([blocks.samples[row] for row in rows]), rate, band)
        return power
