"""Collects a stream's speech for enrolment."""

import math
from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from streamid.audio.clips import Clip
from streamid.compute.arrays import Floats
from streamid.config import Config
from streamid.consent import Consent
from streamid.names import normal_name, normal_names
from streamid.tasks.events import Progress
from streamid.tasks.task import Block, Steps, Task

_MARGIN_BLOCKS = 2  # kept on each side of speech, so that it is detected again in the clip
_LONGEST_CLIP_BLOCKS = 12_000
_ADAPTED_SECONDS_A_STREAM = 8.0


class Record(Task):
    """Keeps the speech, up to the enrolment limit, and drops long pauses. Reports `Progress`."""

    bands = ()

    def __init__(self, most_seconds: float = math.inf) -> None:
        self._most_seconds = most_seconds
        self.speech_seconds = 0.0
        self._kept: list[Floats] = []
        self._before: deque[Floats] = deque(maxlen=_MARGIN_BLOCKS)
        self._after = 0
        self._rate = 0

    @property
    def is_settled(self) -> bool:
        return True

    def hear(self, block: Block) -> Steps:
        yield from ()
        block.require_one_person()
        self._rate = block.rate
        samples = block.samples.copy()
        if block.speech_seconds:
            self._kept += [*self._before, samples]
            self._before.clear()
            self._after = _MARGIN_BLOCKS
            self.speech_seconds += block.speech_seconds
            limits = self.config.enrollment
            most = min(self._most_seconds, limits.max_speech_seconds)
            self.done = self.speech_seconds >= most or len(self._kept) >= _LONGEST_CLIP_BLOCKS
            missing = max(0.0, limits.min_speech_seconds - self.speech_seconds)
            return [Progress(block.end, round(self.speech_seconds, 2), round(missing, 2))]
        if self._after:
            self._kept.append(samples)
            self._after -= 1
        else:
            self._before.append(samples)
        return []

    def clips(self) -> list[Clip]:
        """The speech so far: one clip, or none."""
        return [Clip.at_full_scale(np.concatenate(self._kept), self._rate)] if self._kept else []


def record_for_adaptation(config: Config) -> Record | None:
    if not config.adaptation.enabled:
        return None
    (record := Record(_ADAPTED_SECONDS_A_STREAM)).start(None, config)
    return record


@dataclass(frozen=True, slots=True)
class EnrollmentRequest:
    """All that an enrolment asks for, but its speech."""

    name: str
    replace: bool = False
    insist: bool = False
    """Enrol the voice though it seems two people's, is someone else's too, or is on the watchlist."""
    consent: Consent | None = None
    since: int | None = None
    """The store's revision when the speech began. An erasure after it holds."""
    attachments: Mapping[str, tuple[bytes | None, bytes]] = field(default_factory=dict, repr=False)
    """By kind, what the person has now and what takes its place."""
    replace_attachments: bool = False
    without: tuple[str, ...] = ()
    """Enrolled people whose speech is left out."""


class Enroll(Record):
    """On an `Engine`: stores the speech under this name when the stream is finished."""

    def __init__(
        self, name: str, *, replace: bool = False, insist: bool = False, consent: Consent | None = None,
        without: Iterable[str] = (),
    ) -> None:  # fmt: skip
        super().__init__()
        self.request = EnrollmentRequest(
            normal_name(name), replace, insist, consent, without=normal_names(without)
        )
