"""pyannote's segmentation model, whose windows are averaged with each other and with the embedded one."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import soxr
from scipy import special

from streamid.compute.arrays import Floats
from streamid.errors import ConfigError
from streamid.frontend.analysis import Blocks
from streamid.frontend.framing import BLOCK_FRAMES
from streamid.frontend.spectra import WIDE_RATE, hop_length
from streamid.models.pretrained.embedder import open_session, run_session
from streamid.models.segmenter import CHANGE, CUES, DELAYS, STEPS_A_BLOCK, Segmenter, cues_of

_WINDOW_BLOCKS = 24  # the model was made for 10 s, which costs nearly twice as much
_HOP_BLOCKS = 3  # fewer than DELAYS, so that a block is heard with some of what follows before it is due
_STEPS = _WINDOW_BLOCKS * STEPS_A_BLOCK
_SPEAKERS = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [1, 0, 1], [0, 1, 1]], np.bool_)
"""Who speaks in each of the model's classes."""
_EMBEDDED_SHARE = np.array([0.15, 0.25, 0.5], np.float32)  # by cue; it has never heard real conversation
_EXPECTED = "not an export of pyannote's segmentation-3.0"


@dataclass(slots=True, repr=False)
class _State:
    embedded_state: Any
    samples: deque[Floats] = field(default_factory=lambda: deque(maxlen=_WINDOW_BLOCKS))
    blocks: int = 0
    last_speech: int = -DELAYS
    embedded: Floats = field(default_factory=lambda: np.zeros((_STEPS, CUES), np.float32))
    sums: Floats = field(default_factory=lambda: np.zeros((_STEPS, CUES + 1), np.float32))
    """Of the windows' weighted cues, and then of their weights."""


class PyannoteSegmenter(Segmenter):
    def __init__(self, path: Path, threads: int, embedded: Segmenter) -> None:
        self._path, self._session, self._embedded = path, open_session(path, threads), embedded
        inputs = self._session.get_inputs()
        if len(inputs) != 1 or len(inputs[0].shape) != 3 or isinstance(inputs[0].shape[2], int):
            raise ConfigError(f"{path}: {_EXPECTED}: it must take one input of [batch, 1, samples]")
        self._input = inputs[0].name
        if self._classify(np.zeros(WIDE_RATE, np.float32)).shape[1:] != (len(_SPEAKERS),):
            raise ConfigError(f"{path}: {_EXPECTED}: it must give [batch, frames, {len(_SPEAKERS)}]")

    def new_state(self) -> _State:
        return _State(self._embedded.new_state())

    def __call__(self, blocks: Blocks, state: _State) -> Sequence[Floats]:
        revisions = []
        for row, own in enumerate(self._embedded(blocks, state.embedded_state)):
            for array in (state.embedded, state.sums):
                array[:-STEPS_A_BLOCK], array[-STEPS_A_BLOCK:] = array[STEPS_A_BLOCK:], 0
            state.embedded[-len(own) :] = own
            rate, state.blocks = blocks.rates[row], state.blocks + 1
            size = BLOCK_FRAMES * hop_length(rate)
            state.samples.append(np.pad(blocks.samples[row], (0, size - len(blocks.samples[row]))))
            if blocks.speech[row].any():
                state.last_speech = state.blocks
            if state.blocks % _HOP_BLOCKS == 0 and state.blocks - state.last_speech < DELAYS:
                weighted = self._weighted_cues(np.concatenate(state.samples), rate, len(state.samples))
                state.sums[-len(weighted) :] += weighted
            seen = state.sums[:, CUES:]
            cues = state.sums[:, :CUES] / np.maximum(seen, np.float32(1e-6))
            revisions.append(
                np.where(seen > 0, cues + _EMBEDDED_SHARE * (state.embedded - cues), state.embedded)
            )
        return revisions

    def _weighted_cues(self, samples: Floats, rate: int, blocks: int) -> Floats:
        """A window knows least about its ends."""
        classes = self._classify(samples if rate == WIDE_RATE else soxr.resample(samples, rate, WIDE_RATE))
        steps = np.arange(blocks * STEPS_A_BLOCK)
        classes = special.softmax(classes[((steps + 0.5) * len(classes) / len(steps)).astype(int)], axis=1)
        cues = np.ones((len(steps), CUES + 1), np.float32)
        cues[:, :CHANGE] = classes @ (_SPEAKERS.sum(1)[:, None] > [0, 1])
        cues[:, CHANGE] = cues_of(_SPEAKERS[classes.argmax(1)])[:, CHANGE]
        return cues * np.minimum(steps + 1, len(steps) - steps)[:, None].astype(np.float32)

    def _classify(self, samples: Floats) -> Floats:
        scores = run_session(self._session, self._path, 0, {self._input: samples[None, None]})
        return np.asarray(np.nan_to_num(scores[0]))
