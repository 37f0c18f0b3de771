"""Notices audio that has been heard before, such as a loop or an announcement.

It is no new evidence. Counted as if it were, any odd sentence would in time pass for another person.
"""

import numpy as np

from streamid.compute.arrays import Floats
from streamid.frontend.framing import BLOCK_SECONDS

_LAGS = round(3600 / BLOCK_SECONDS)
_NEAR_LAGS = slice(2, 10)  # mostly the same turn, which shows how alike a voice's different words are
_KEEP = np.float32(0.85)
# Correlations of signs. New speech stays under 0.31; a copy that is half a block out of step gets about 0.45.
_COPY, _OVER_NEAR = 0.34, 0.17


class Repeats:
    """Keeps the signs of the last hour's embeddings, and a running correlation for each lag."""

    def __init__(self, size: int) -> None:
        self._size, self._heard = size, 0
        self._signs = np.zeros((-(-size // 64), 2 * _LAGS), np.uint64)
        """A ring, latest first, written twice so that it can be read in one piece."""
        self._correlations = np.zeros(_LAGS, np.float32)

    def hear(self, embedding: Floats | None) -> bool:
        """Take every block. Gives whether the last few follow some earlier ones."""
        lags, place = min(self._heard, _LAGS), -self._heard % _LAGS
        signs, repeated = np.zeros(len(self._signs), np.uint64), False
        if embedding is not None:
            packed = np.packbits(embedding > 0)
            signs.view(np.uint8)[: len(packed)] = packed
            earlier = self._signs[:, place + 1 : place + 1 + lags]
            differing = np.bitwise_count(earlier ^ signs[:, None]).sum(0, dtype=np.uint16)
            latest, correlations = 1 - differing * np.float32(2 / self._size), self._correlations
            correlations[:lags] *= _KEEP
            correlations[:lags] += (1 - _KEEP) * latest
            least = max(_COPY, float(correlations[_NEAR_LAGS].mean()) + _OVER_NEAR)
            # This block must be a copy too, or whoever speaks after one would go unheard at first.
            repeated = bool((np.minimum(correlations[:lags], latest)[_NEAR_LAGS.stop :] > least).any())
        self._signs[:, place] = self._signs[:, place + _LAGS] = signs
        self._heard += 1
        return repeated
