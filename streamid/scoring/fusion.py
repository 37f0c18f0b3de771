"""The configured models, seen as one whose statistics and profiles are theirs end to end."""

import hashlib
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from streamid.compute.arrays import Floats
from streamid.frontend.analysis import Blocks
from streamid.frontend.bands import Band
from streamid.models.network import SpeakerNetwork
from streamid.models.protocol import Pace, SpeakerModel
from streamid.scoring.statistics import Statistics, seconds_of, stack


class Ensemble:
    def __init__(self, models: Sequence[SpeakerModel], witness: SpeakerNetwork | None = None) -> None:
        """The `witness` says how unfamiliar speech is. It only listens, unless it is one of the models."""
        self.models = tuple(models)
        self.witness = witness or next((m for m in models if isinstance(m, SpeakerNetwork)), None)
        self.listeners = self.models + ((witness,) if witness and witness not in models else ())
        self.spans: dict[Band, list[slice]] = {}
        """Where each listener's statistics lie in the whole."""
        for band in Band:
            ends = list(accumulate(model.statistics_size(band) for model in self.listeners))
            self.spans[band] = [slice(*span) for span in zip([0, *ends], ends, strict=False)]

    @property
    def kinds(self) -> str:
        return "+".join(model.score_key.rpartition("-")[0] for model in self.models)

    @property
    def calibration_name(self) -> str:
        """The file that holds the calibration of exactly these models."""
        keys = " ".join(model.score_key for model in self.models)
        return f"calibration-{self.kinds}-{hashlib.sha256(keys.encode()).hexdigest()[:8]}.json"

    def witness_span(self, band: Band) -> slice:
        return self.spans[band][self.listeners.index(self.witness)]

    def new_state(self, band: Band, pace: Pace) -> list[Any]:
        return [model.new_state(band, pace) for model in self.listeners]

    def observe(
        self,
        blocks: Blocks,
        band: Band,
        states: Sequence[list[Any]],
        faults: dict[int, Exception] | None = None,
    ) -> Floats:
        """With `faults`, a model's exception is put there under its stream's number, and not raised."""
        parts = [
            _observe(model, blocks, band, [state[number] for state in states], faults)
            for number, model in enumerate(self.listeners)
        ]
        return parts[0] if len(parts) == 1 else np.hstack(parts)

    def flush(self, state: list[Any], band: Band) -> Floats | None:
        whole = None
        for model, own, span in zip(self.listeners, state, self.spans[band], strict=True):
            if (held := model.flush(own, band)) is not None:
                whole = np.zeros(self.spans[band][-1].stop, np.float32) if whole is None else whole
                whole[span] = held
        return whole

    def profiles(self, statistics: Floats, band: Band) -> list[Floats]:
        """Each model's profiles of these rows."""
        spans = zip(self.models, self.spans[band], strict=False)
        return [model.profiles(statistics[:, span], band) for model, span in spans]

    def unfamiliarity(self, voices: Sequence[Statistics], band: Band, probes: Sequence[Any] = ()) -> Floats:
        """0 where the witness has heard nothing. The first models' `probes` of these voices save work."""
        if self.witness is None:
            return np.zeros(len(voices), np.float32)
        number, seconds = self.listeners.index(self.witness), seconds_of(voices, band)
        if number < len(probes):
            return self.witness.unfamiliarity(probes[number], seconds, band)
        statistics = stack(voices, band, self.witness_span(band))
        profiles = self.witness.profiles(statistics, band)
        return np.where(
            statistics[:, 0] > 0, self.witness.unfamiliarity(profiles, seconds, band), np.float32(0)
        )

    def scorer(self, profiles: Sequence[Floats], band: Band) -> Callable[[Floats], list[Floats]]:
        """From statistics to each model's raw scores [tests, speakers]."""
        scorers = [model.scorer(own, band) for model, own in zip(self.models, profiles, strict=True)]
        spans = list(zip(scorers, self.spans[band], strict=False))
        return lambda statistics: [score(statistics[:, span]) for score, span in spans]


def _observe(
    model: SpeakerModel, blocks: Blocks, band: Band, states: list[Any], faults: dict[int, Exception] | None
) -> Floats:
    try:
        return model.observe(blocks, band, states)
    except Exception as error:
        if faults is None:
            raise
        statistics = np.zeros((len(blocks.owners), model.statistics_size(band)), np.float32)
        if len(states) == 1:
            faults[0] = error
            return statistics
    for owner, state in enumerate(states):  # one at a time, to find whose audio it was
        rows = np.flatnonzero(blocks.owners == owner).tolist()
        try:
            statistics[rows] = model.observe(blocks.select(rows)[0], band, [state])
        except Exception as error:
            faults[owner] = error
    return statistics
