"""The latest speech of a call, in pieces that can be scored apart."""

from collections import deque

from streamid.scoring.statistics import Statistics

_PIECE_SECONDS = 0.9  # four full blocks
_LUMP_SECONDS = 0.5  # so much at once comes after a rest, and is a piece by itself
_PIECES = 12
_RECENT_PIECES = 3


class History:
    def __init__(self) -> None:
        self.spoken_seconds = 0.0
        self.heard_seconds = 0.0
        """Less than was spoken, if a model has rested."""
        self._pieces: deque[Statistics] = deque(maxlen=_PIECES)
        self._unbroken = 0
        """How many pieces have come since some speech went unheard."""
        self._unheard_seconds = 0.0
        self._whole = True
        self.pieces_since_pause = 0
        """A long pause begins a piece."""

    def add(self, heard: Statistics, spoken_seconds: float, *, after_pause: bool = False) -> bool:
        """Take one block. Gives whether this completed a piece, about a second of speech."""
        self.spoken_seconds += spoken_seconds
        if after_pause:
            self._whole, self.pieces_since_pause = True, 0
        if not heard.vectors:
            return False
        self.heard_seconds += heard.seconds
        unheard = round(self.spoken_seconds - self.heard_seconds, 2)
        gap, lump = unheard > self._unheard_seconds, heard.seconds >= _LUMP_SECONDS
        if not self._pieces or (heard.seconds and (self._whole or gap or lump)):
            self._pieces.append(Statistics())
            self.pieces_since_pause += 1
            self._unbroken = 1 if gap else self._unbroken + 1
        self._pieces[-1].add(heard)
        self._unheard_seconds, self._whole = unheard, lump or self._pieces[-1].seconds >= _PIECE_SECONDS
        return bool(heard.seconds) and self._whole

    def recent(self) -> Statistics:
        """The last three seconds or so, but nothing from before a gap, which may have been someone else."""
        return Statistics.total(list(self._pieces)[-min(_RECENT_PIECES, self._unbroken) :])

    def total(self) -> Statistics:
        return Statistics.total(self._pieces)

    def backwards(self) -> list[Statistics]:
        """The last piece, the last two, and so on."""
        stretches: list[Statistics] = []
        for piece in reversed(self._pieces):
            stretches.append(Statistics.total([*stretches[-1:], piece]))
        return [stretch for stretch in stretches if stretch.seconds]
