"""When a stream may give a name, and when it must take one back."""

import math

from streamid.frontend.framing import BLOCK_SECONDS
from streamid.scoring.calibration import LONGEST_TEST_SECONDS
from streamid.scoring.gallery import Gallery
from streamid.scoring.statistics import Statistics

_REMEMBERED_SECONDS = 120.0
_PHRASE_KEEP = 0.88  # for each block of speech
_SUNK_SHARE = 0.4
_SUNK_AT_LEAST = 2.0
_SAFE_SECONDS = 0.5  # a ratio that is far from the alarm need not be looked at sooner


def add_fading(total: Statistics, more: Statistics, most_seconds: float) -> None:
    """Older speech fades as far as it must to make room."""
    total.add(more, min(1.0, (most_seconds - more.seconds) / (total.seconds + 1e-9)))


class ErrorBudget:
    """Spends `false_name_rate` over all of a stranger's speech, however long.

    A threshold holds its rate for one test. A voice that stays unnamed takes test after test, so the
    k-th gets 1 / k(k + 1) of the rate, and these add up to one. A new voice has a budget of its own.
    """

    def __init__(self) -> None:
        self._turn_seconds = 0.0
        self._earlier_seconds = 0.0
        self._earlier = Statistics()
        self._gallery: Gallery | None = None

    def spend(self, seconds: float) -> None:
        """So much of the current turn went unnamed."""
        self._turn_seconds += seconds

    def end_turn(self, unnamed: Statistics | None) -> None:
        """Remember the turn's speech, unless it had a name."""
        if unnamed is not None:
            self._earlier_seconds += self._turn_seconds
            add_fading(self._earlier, unnamed, _REMEMBERED_SECONDS)
            self._gallery = None
        self._turn_seconds = 0.0

    def allows(self, margin: float, turn: Statistics, gallery: Gallery) -> bool:
        """Whether a ratio that passes the threshold by `margin` earns a name."""
        if margin >= _surcharge(self._earlier_seconds + self._turn_seconds):
            return True
        if (spare := margin - _surcharge(self._turn_seconds)) < 0:
            return False
        # As a new voice, it must be as much likelier this person than whoever went unnamed before.
        self._gallery = self._gallery or gallery.of_voices({"earlier": self._earlier})
        return spare >= self._gallery.score([turn])[0].plain.llr("earlier")


def _surcharge(unnamed_seconds: float) -> float:
    tests = max(1.0, unnamed_seconds / LONGEST_TEST_SECONDS)
    return math.log(tests * (tests + 1))


class Phrase:
    """The last two seconds or so of a turn, as a control chart of the named speaker's ratio.

    A lookalike who takes over scores too well in any one moment to be noticed, and the turn's earlier
    speech would carry the name for them. But they score far under what the name's owner did.
    """

    def __init__(self, speech: Statistics) -> None:
        self.speech = Statistics.total([speech])
        self._seconds = self._weighted_sum = self._unscored = self._wait = 0.0

    @property
    def is_sinking(self) -> bool:
        return self._seconds > 0 and not self._wait

    @property
    def usual(self) -> float:
        """0 until the chart has a point."""
        return self._weighted_sum / self._seconds if self._seconds else 0.0

    def begin(self, llr: float) -> None:
        """The first point, which stands for all of `speech`."""
        self._unscored = self.speech.seconds
        self.has_sunk(llr)

    def hear(self, heard: Statistics, *, watching: bool) -> bool:
        """Whether `has_sunk` wants the ratio of `speech` now."""
        self.speech.add(heard, _PHRASE_KEEP ** (heard.seconds / BLOCK_SECONDS))
        if not watching:
            self._seconds = self._weighted_sum = self._unscored = self._wait = 0.0
            return False
        self._unscored += heard.seconds
        return self._unscored > self._wait

    def has_sunk(self, llr: float) -> bool:
        self._seconds += self._unscored
        self._weighted_sum += self._unscored * llr
        warning, alarm = self._limits()
        self._unscored, self._wait = 0.0, _SAFE_SECONDS if llr > warning else 0.0
        return llr < alarm

    def holds_up(self, llr: float) -> bool:
        """Whether the ratio is nowhere near sinking. Only then does the chart take it."""
        return self._seconds > 0 and llr > self._limits()[0] and not self.has_sunk(llr)

    def _limits(self) -> tuple[float, float]:
        usual = self.usual
        alarm = usual - max(_SUNK_SHARE * usual, _SUNK_AT_LEAST)
        return (usual + alarm) / 2, alarm
