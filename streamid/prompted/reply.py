"""Collects what is said after a prompt, up to the pause that ends it."""

from collections.abc import Generator

from streamid.audio.clips import Clip
from streamid.config import Config
from streamid.prompted.features import features_of
from streamid.prompted.words import Words
from streamid.scoring.gallery import Scores
from streamid.scoring.statistics import Statistics
from streamid.tasks.enroll import Record
from streamid.tasks.task import Block

_PAUSE_BLOCKS = 3
_LONG_PAUSE_BLOCKS = 12
_COUGH_SECONDS = 0.5


class Reply:
    """A short pause ends it once enough digits were heard; a long one, after any real speech."""

    def __init__(self, words: Words, digits: int, config: Config) -> None:
        self._words, self._digits, self._most_seconds = words, digits, config.prompts.seconds
        self._record = Record()
        self._record.start(None, config)
        self._quiet_blocks = 0
        self._checks_left = digits + 2  # each decodes the whole reply, on the thread that all streams share
        self._seconds = 0.0

    @property
    def overlong(self) -> bool:
        """In audio, which may arrive faster than the clock runs."""
        return self._seconds > self._most_seconds

    def hear(self, block: Block) -> Generator[list[Statistics], list[Scores], bool]:
        """True once it is over."""
        yield from self._record.hear(block)
        self._seconds += block.end - block.start
        self._quiet_blocks = 0 if block.statistics.seconds else self._quiet_blocks + 1
        if self.overlong:
            return True
        if self._quiet_blocks == _PAUSE_BLOCKS and self._checks_left and (clip := self.clip()):
            self._checks_left -= 1
            return len(self._words.recognise(features_of(clip))) >= self._digits
        return self._quiet_blocks >= _LONG_PAUSE_BLOCKS and self._record.speech_seconds > _COUGH_SECONDS

    def clip(self) -> Clip | None:
        """None without speech."""
        return next(iter(self._record.clips()), None)
