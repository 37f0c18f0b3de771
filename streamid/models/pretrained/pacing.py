"""Which stretches of a stream's speech to embed, and when. Lengths are in frames.

Nothing here depends on the clock or on other streams, so chunking changes nothing.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from streamid.compute.arrays import Floats
from streamid.frontend.framing import BLOCK_FRAMES

# The mean of several such embeddings tells voices apart better than one of a long stretch.
STRETCH_BLOCKS, EARLY_LOOK_BLOCKS = 8, 4
_STRETCH = STRETCH_BLOCKS * BLOCK_FRAMES
_EARLY_LOOK = EARLY_LOOK_BLOCKS * BLOCK_FRAMES
_WORTH_A_LOOK = 2 * BLOCK_FRAMES
_ESTABLISHED = 3 * _STRETCH
_SKIPPED = 4 * BLOCK_FRAMES
_MOMENT = 6 * BLOCK_FRAMES


@dataclass(frozen=True, slots=True, repr=False)
class Heard:
    """One block with speech."""

    power: Floats
    """[frames, bins]"""
    speech_frames: int
    after_pause: bool = False
    changed: bool = False
    """Whether the voice seems to have become another."""


@dataclass(frozen=True, slots=True, repr=False)
class Stretch:
    """Speech to embed."""

    power: Floats
    weight: float
    """The frames that it stands for."""
    supersedes: bool = False
    """Whether it takes the place of the stretch before, which is its beginning."""


class Pacer(ABC):
    """One stream's speech that may yet be embedded."""

    def __init__(self, bins: int) -> None:
        self._held: Floats = np.empty((0, bins), np.float32)

    @abstractmethod
    def hear(self, block: Heard) -> Stretch | None: ...

    def flush(self) -> Stretch | None:
        return None

    @property
    def current(self) -> bool:
        """Whether the last stretch is still the best word on who is speaking."""
        return False

    def _hold(self, power: Floats) -> None:
        self._held = np.concatenate([self._held, power])

    def _keep_last(self, frames: int) -> None:
        self._held = self._held[max(0, len(self._held) - frames) :]

    def _take(self, frames: int) -> Floats:
        taken, self._held = self._held[:frames], self._held[frames:]
        return taken


class WholePacer(Pacer):
    """Stretches end to end, and never a short one at the end."""

    def hear(self, block: Heard) -> Stretch | None:
        self._hold(block.power)
        return Stretch(self._take(_STRETCH), _STRETCH) if len(self._held) >= 2 * _STRETCH else None

    def flush(self) -> Stretch | None:
        frames = len(self._held)
        return Stretch(self._take(frames), frames) if frames else None


class TurnPacer(Pacer):
    """For every second block, the speech that ends with it."""

    _skipped = 0
    """Frames of speech in the block before, if that was not embedded."""

    def hear(self, block: Heard) -> Stretch | None:
        if block.after_pause:
            self._keep_last(0)
            self._skipped = 0
        self._hold(block.power)
        self._keep_last(_MOMENT)
        if not self._skipped:
            self._skipped = block.speech_frames
            return None
        frames, self._skipped = self._skipped + block.speech_frames, 0
        # The first moments after a pause say little, and count for as little.
        return Stretch(self._held, frames * len(self._held) / _MOMENT)


class RollingPacer(Pacer):
    """Stretches end to end, each embedded once. Equal lengths let streams share a run.

    Until a voice is established, and after each pause, an early look at half a stretch serves until
    the whole one takes its place. Otherwise some speech is skipped, unless the voice seems to change.
    """

    def __init__(self, bins: int) -> None:
        super().__init__(bins)
        self._early = 0
        """How much of what is held has had an early look."""
        self._in_run = False
        """Whether a whole stretch has been embedded since the last pause or change."""
        self._steady = 0
        """Frames in whole stretches since the last change."""

    @property
    def current(self) -> bool:
        return self._early > 0 or self._in_run

    def hear(self, block: Heard) -> Stretch | None:
        # What was said before a pause must not vouch for whoever speaks after it. Lone words
        # are joined all the same, or they would never be looked at.
        if block.after_pause and self.current:
            self._restart(keep=0)
        self._hold(block.power)
        established = self._in_run and self._steady >= _ESTABLISHED
        if established and block.changed:
            self._restart(keep=_EARLY_LOOK)
            self._steady = 0
            return self._early_look()
        skipped = _SKIPPED if established else 0
        if len(self._held) >= skipped + _STRETCH:
            self._take(skipped)
            stretch = Stretch(self._take(_STRETCH), skipped + _STRETCH, supersedes=self._early > 0)
            self._early, self._in_run = 0, True
            self._steady += _STRETCH
            return stretch
        return None if established or self._early else self._early_look()

    def flush(self) -> Stretch | None:
        if (frames := len(self._held)) < self._early + _WORTH_A_LOOK:
            return None
        stretch = Stretch(self._take(frames), frames, supersedes=self._early > 0)
        self._early, self._in_run = 0, True
        return stretch

    def _early_look(self) -> Stretch | None:
        if len(self._held) < _EARLY_LOOK:
            return None
        self._early = _EARLY_LOOK
        return Stretch(self._held[:_EARLY_LOOK], _EARLY_LOOK)

    def _restart(self, keep: int) -> None:
        self._keep_last(keep)
        self._early, self._in_run = 0, False
