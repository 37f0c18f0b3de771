"""The latest speech of a call, in pieces that can be scored apart."""

from collections import deque

from streamid.scoring.statistics import Statistics

_PIECE_SECONDS = 0.9  # four full blocks
_LONGEST_PIECE_SECONDS = 1.2  # unless the speech comes all at once, after a rest
_PIECES = 12


class History:
    def __init__(self) -> None:
        self.seconds = 0.0
        """Of all that was added, kept or not."""
        self._pieces: deque[Statistics] = deque(maxlen=_PIECES)

    def add(self, heard: Statistics) -> bool:
        """Whether this completed a piece, about a second of speech."""
        held = self._pieces[-1].seconds if self._pieces else 0.0
        full = held >= _PIECE_SECONDS or (held and held + heard.seconds > _LONGEST_PIECE_SECONDS)
        if not self._pieces or (heard.seconds and full):
            self._pieces.append(Statistics())
        self._pieces[-1].add(heard)
        self.seconds += heard.seconds
        return bool(heard.seconds) and self._pieces[-1].seconds >= _PIECE_SECONDS

    def latest(self, pieces: int = _PIECES) -> Statistics:
        return Statistics.total(list(self._pieces)[-pieces:])

    def backwards(self) -> list[Statistics]:
        """The last piece, the last two, and so on."""
        stretches: list[Statistics] = []
        for piece in reversed(self._pieces):
            stretches.append(Statistics.total([*stretches[-1:], piece]))
        return [stretch for stretch in stretches if stretch.seconds]
