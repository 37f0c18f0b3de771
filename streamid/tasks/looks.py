"""A stream's statistics as each look at it would find them, to be scored later."""

import math

from streamid.frontend.bands import Band
from streamid.models.protocol import Pace
from streamid.scoring.statistics import Statistics
from streamid.tasks.task import Block, Listen, Steps

_SECONDS_BETWEEN_LOOKS = 0.35


class Looks(Listen):
    pace = Pace.ROLLING

    def __init__(self, bands: tuple[Band, ...] | None, most_seconds: float = math.inf) -> None:
        """Without `bands`, in those that a live stream would have."""
        super().__init__()
        self.bands = bands  # type: ignore[assignment]
        self._most_seconds = most_seconds
        self.sums: list[Statistics] = []

    def hear(self, block: Block) -> Steps:
        yield from super().hear(block)
        last = self.sums[-1].seconds if self.sums else 0.0
        if self.statistics.vectors and self.statistics.seconds >= last + _SECONDS_BETWEEN_LOOKS:
            self.sums.append(Statistics.total([self.statistics]))
        self.done = self.statistics.seconds >= self._most_seconds
        return []
