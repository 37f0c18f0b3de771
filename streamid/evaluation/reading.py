"""The audio of many utterances, a piece at a time. Some may be unreadable."""

import math
import time
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

from streamid.audio.pieces import PIECE_SAMPLES
from streamid.audio.source import AudioSource, ReadOptions
from streamid.compute.arrays import Floats
from streamid.engine.parties import only_party
from streamid.errors import AudioError
from streamid.evaluation.corpus import Utterance
from streamid.progress import Tracker, untracked

_LONGEST_HELD_SECONDS = 300  # a longer part of a recording gets a pass of its own


@dataclass(repr=False)
class Excerpt:
    """Mono audio that can be played more than once."""

    rate: int
    _open: Callable[[], Iterator[Floats]]
    seconds: float = 0.0
    """Played so far, in all passes."""
    decoding_seconds: float = 0.0
    """The processor time that this took."""

    @classmethod
    def of(cls, samples: Floats, rate: int) -> Excerpt:
        return cls(rate, lambda: iter(np.split(samples, range(PIECE_SAMPLES, len(samples), PIECE_SAMPLES))))

    @classmethod
    def whole(cls, source: AudioSource) -> Excerpt:
        return cls(source.peek().sample_rate, lambda: source.open_mono()[1])

    def first(self, seconds: float) -> Excerpt:
        return Excerpt(self.rate, lambda: _between(self._open(), 0, round(seconds * self.rate)))

    def __iter__(self) -> Iterator[Floats]:
        started = time.process_time()
        for piece in self._open():
            self.decoding_seconds += time.process_time() - started
            self.seconds += len(piece) / self.rate
            yield piece
            started = time.process_time()


def _between(pieces: Iterator[Floats], start: int, end: float) -> Iterator[Floats]:
    position = 0
    for piece in pieces:
        if len(part := piece[max(0, start - position) : int(min(len(piece), end - position))]):
            yield part
        if (position := position + len(piece)) >= end:
            return


def excerpts(
    source: AudioSource, utterances: Iterable[Utterance]
) -> Iterator[tuple[Utterance, Excerpt | None]]:
    """Of one recording, whose short parts share one pass. None where it has no audio."""
    source = only_party(source)
    rate, first_pass = source.open_mono()
    unused = [first_pass]

    def part(start: int = 0, end: float = math.inf) -> Iterator[Floats]:
        return _between(unused.pop() if unused else source.open_mono()[1], start, end)

    def resumed(begun: list[Iterator[Floats]], start: int, end: float) -> Iterator[Floats]:
        return begun.pop() if begun else part(start, end)

    shared: Iterator[Floats] | None = None
    held: deque[Floats] = deque()
    held_from = held_to = 0
    for utterance in sorted(utterances, key=lambda one: one.start):
        start = round(utterance.start * rate)
        end = math.inf if utterance.end is None else round(utterance.end * rate)
        if end - start > _LONGEST_HELD_SECONDS * rate:
            first = next(own := part(start, end), None)
            yield (
                utterance,
                None if first is None else Excerpt(rate, partial(resumed, [chain([first], own)], start, end)),
            )
            continue
        shared = shared or part()
        while True:
            while held and held_from + len(held[0]) <= start:
                held_from += len(held.popleft())
            if held_to >= end or (piece := next(shared, None)) is None:
                break
            held.append(piece)
            held_to += len(piece)
        inside = list(_between(iter(held), start - held_from, end - held_from))
        yield utterance, Excerpt(rate, inside.__iter__) if inside else None


def by_recording(utterances: Iterable[Utterance]) -> dict[Path, list[Utterance]]:
    recordings = defaultdict(list)
    for utterance in dict.fromkeys(utterances):
        recordings[utterance.path].append(utterance)
    return recordings


@dataclass(frozen=True)
class Reader:
    complain: Callable[[str], None]
    track: Tracker = untracked
    options: ReadOptions = field(default_factory=ReadOptions)

    def each(
        self, utterances: Iterable[Utterance], description: str, hear: Callable[[Utterance, Excerpt], None]
    ) -> None:
        """Of one person each, so a recording whose channels hold different people is refused."""
        recordings = by_recording(utterances)

        def hear_parts(path: Path, source: AudioSource) -> None:
            for utterance, audio in excerpts(source, recordings[path]):
                if audio:
                    hear(utterance, audio)
                else:
                    self.complain(f"{path}: has no audio at the segment from {utterance.start:g} s")

        self.each_recording(recordings, description, hear_parts)

    def each_recording(
        self, paths: Collection[Path], description: str, hear: Callable[[Path, AudioSource], None]
    ) -> None:
        """A bad one gets one line."""
        for path in self.track(paths, description, len(paths)):
            try:
                hear(path, AudioSource.of(path, **self.options))
            except AudioError as error:
                self.complain(str(error))
