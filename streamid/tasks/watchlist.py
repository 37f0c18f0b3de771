"""Listening for known fraudulent voices."""

import math
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import lru_cache

import numpy as np

from streamid.compute.arrays import Ints
from streamid.config import Config
from streamid.tasks.call_events import Alert
from streamid.tasks.events import Event
from streamid.tasks.history import History
from streamid.tasks.task import Steps

_SHORT_PIECES = 3  # finds someone who has only just taken the telephone
_STRETCH_SECONDS = 20.0


def is_listed(name: str, patterns: Sequence[str]) -> bool:
    return any(name == pattern or fnmatchcase(name, pattern) for pattern in patterns)


class Watchlist:
    """One call's watch. Each listed voice raises at most one alert."""

    def __init__(self, history: History, config: Config) -> None:
        self._history, self._calls = history, config.server.calls
        self._least_seconds = min(config.decisions.min_speech_seconds, 10)
        self._everyone: tuple[str, ...] | None = None
        self._listed: Ints = np.empty(0, np.int64)
        self.alerted: set[str] = set()

    def check(self, time: float) -> Steps:
        if not self._calls.watchlist or self._history.seconds < self._least_seconds:
            return []
        voices = [self._history.latest(_SHORT_PIECES)]
        if len(self._listed):
            voices.append(self._history.latest())
        scored_each = yield voices
        if (everyone := scored_each[0].gallery.names) is not self._everyone:
            self._everyone, self._listed = everyone, _listed(everyone, self._calls.watchlist)
        if not len(self._listed):
            return []
        # The rate is shared by the listed voices, and by the call's stretches as 1/2, 1/6, 1/12...
        stretch = math.ceil(self._history.seconds / _STRETCH_SECONDS)
        rate = self._calls.false_alert_rate / (len(self._listed) * stretch * (stretch + 1))
        alerts: list[Event] = []
        for voice, scores in zip(voices, scored_each, strict=True):
            name = everyone[self._listed[scores.among(self._listed).argmax()]]
            if name not in self.alerted and scores.llr(name) >= scores.threshold(rate):
                self.alerted.add(name)
                alerts.append(Alert(time, name, round(scores.llr(name), 3), round(voice.seconds, 2)))
        return alerts


@lru_cache(maxsize=2)
def _listed(everyone: tuple[str, ...], patterns: tuple[str, ...]) -> Ints:
    return np.flatnonzero([is_listed(name, patterns) for name in everyone])
