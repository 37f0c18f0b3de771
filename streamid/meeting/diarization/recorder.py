"""Writes each block's cues and embeddings into a meeting's history."""

from collections.abc import Sequence

import numpy as np

from streamid.compute.arrays import Floats, unit_rows
from streamid.meeting.diarization.decoding import DETECTED, REPEATED
from streamid.meeting.diarization.history import History
from streamid.meeting.diarization.observer import Observation
from streamid.meeting.diarization.repeats import Repeats
from streamid.meeting.diarization.similarity import new_scales
from streamid.models.protocol import Traits
from streamid.models.segmenter import CHANGE, CHANGE_STEPS, OVERLAP, STEP_FRAMES, STEPS_A_BLOCK

_CHANGE_COST = 2.0
_BLOCKS_AN_EMBEDDING = 2
_BLOCKS_TO_NOTICE = 10  # a copy
_SILENCE_BEFORE = 32  # blocks: more than the tracker's window, or a segmenter's


class Recorder:
    def __init__(self, traits: Sequence[Traits], sizes: Sequence[int]) -> None:
        """Of each model, and of its embeddings."""
        self.scales = new_scales(traits, sizes)
        self.history = History(sum(sizes), len(sizes), _SILENCE_BEFORE)
        self._parts = [slice(end - size, end) for size, end in zip(sizes, np.cumsum(sizes), strict=True)]
        self._contexts = [own.context for own in traits]
        self._repeats = Repeats(sizes[0])
        self._run = 0
        """Blocks with speech since the last without."""

    def add(self, observation: Observation) -> None:
        history = self.history
        history.extend()
        history.revise_cues(observation.cues)
        row, detected = history.end - 1, observation.speech[::STEP_FRAMES]
        history.cues[row, :, DETECTED] = detected
        if self._repeats.hear(observation.embeddings[0]):
            history.cues[row + 1 - _BLOCKS_TO_NOTICE : row + 1, :, REPEATED] = 1
        share = np.count_nonzero(detected) / STEPS_A_BLOCK
        self._run = self._run + 1 if observation.speech.any() else 0
        for part, embedding in enumerate(observation.embeddings):
            if embedding is not None and self._contexts[part] == 1:
                history.vectors[row, self._parts[part]], history.weights[row, part] = embedding, share
            elif embedding is not None:
                self._spread(part, embedding)

    def _spread(self, part: int, embedding: Floats) -> None:
        """An embedding of several blocks counts for each of them, as far as they seem to be one person's."""
        history, context = self.history, self._contexts[part]
        rows, columns = slice(history.end - min(self._run, context), history.end), self._parts[part]
        cues = history.cues[rows]
        changes = np.cumsum(cues[..., CHANGE].sum(1) / CHANGE_STEPS)
        together = np.exp(-_CHANGE_COST * np.abs(changes[:, None] - changes)) * (
            1 - cues[..., OVERLAP].mean(1)
        )
        weights = (
            (together.sum(1) / context) ** 1.5 * cues[..., DETECTED].mean(1) * _BLOCKS_AN_EMBEDDING / context
        )
        before = history.weights[rows, part]
        total = history.vectors[rows, columns] * before[:, None] + weights[:, None] * embedding
        history.vectors[rows, columns], history.weights[rows, part] = unit_rows(total), before + weights
