"""The embedded network as a cheap ear for a change of voice. It only says when to look, never who."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from streamid.compute.arrays import Floats
from streamid.frontend.analysis import Blocks
from streamid.frontend.bands import Band
from streamid.models.pretrained.pacing import CHANGE_FRAMES
from streamid.models.protocol import Pace, SpeakerModel

_ANOTHER_VOICE_BELOW = -1.0  # a normalised score: less alike than most of the nearest cohort voices
_BEFORE_KEEP = np.float32(0.95)  # for each block: the last five seconds or so


@dataclass(slots=True, repr=False)
class ChangeState:
    model_state: object
    before: Floats
    latest: deque[tuple[int, Floats]] = field(default_factory=deque)
    """Each block's frames of speech and statistics."""

    def split(self, frames: int, statistics: Floats) -> tuple[Floats, Floats]:
        """Take one block; gives the statistics of the latest speech, and of what came before it."""
        self.latest.append((frames, statistics))
        while sum(own for own, _ in self.latest) - self.latest[0][0] >= CHANGE_FRAMES:
            self.before = _BEFORE_KEEP * self.before + self.latest.popleft()[1]
        return np.sum([own for _, own in self.latest], axis=0), self.before


class ChangeDetector:
    def __init__(self, model: SpeakerModel) -> None:
        self._model = model

    def new_state(self, band: Band) -> ChangeState:
        before = np.zeros(self._model.statistics_size(band), np.float32)
        return ChangeState(self._model.new_state(band, Pace.ROLLING), before)

    def __call__(self, blocks: Blocks, band: Band, states: Sequence[ChangeState | None]) -> list[bool]:
        """For each block, whether the speech that ends with it is unlike the speech before."""
        changes = [False] * len(blocks.owners)
        rows = [row for row, owner in enumerate(blocks.owners) if states[owner]]
        if not rows:
            return changes
        some, owners = blocks.select(rows)
        watched = [state for owner in owners if (state := states[owner])]
        statistics = self._model.observe(some, band, [state.model_state for state in watched])
        sides = [
            watched[owner].split(frames, own.copy())
            for owner, frames, own in zip(some.owners, some.speech.sum(1).tolist(), statistics, strict=True)
        ]
        latest, before = map(np.stack, zip(*sides, strict=True))
        scores = self._model.scorer(self._model.profiles(before, band), band)(latest).diagonal()
        for row, score in zip(rows, scores.tolist(), strict=True):
            changes[row] = score < _ANOTHER_VOICE_BELOW
        return changes
