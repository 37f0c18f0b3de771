"""Follows the voices of a meeting, without their names."""

from collections import deque
from collections.abc import Callable

import numpy as np

from streamid.frontend.framing import BLOCK_SECONDS
from streamid.meeting.changes import MOST_VOICES, likeliest_change
from streamid.meeting.embeddings import Embeddings
from streamid.meeting.similarity import Similarity, sameness
from streamid.meeting.voices import Change, Segment, Voice
from streamid.scoring.statistics import Statistics

_WINDOW_BLOCKS = 14
"""A voice learns a block only this much later, so a change that is noticed late does not taint it."""
PAIRS_APART = range(2, 11)  # neighbours share sounds as well as a speaker
_REMEMBERED_SECONDS = 120.0  # people move, and voices tire
_SAME_VOICE = 0.7  # of the way from two people to one


class Tracker:
    def __init__(self, similarity: Similarity) -> None:
        self._similarity = similarity
        self._embeddings = Embeddings(similarity.part_edges, _WINDOW_BLOCKS + 1 + MOST_VOICES)
        self.current = self._new_voice()
        self._others: list[Voice] = []
        self._window: deque[Segment] = deque()
        self._covered: deque[float] = deque(maxlen=similarity.context)
        self._count = 0
        self._turn_start = 0
        self.change: Change | None = None
        """The likeliest one as things stand. It takes effect with `accept`."""

    def hear(self, statistics: Statistics, onset: int, pause: float) -> None:
        """Take a block with speech."""
        self._covered.append(statistics.seconds)
        span = sum(self._covered)
        weight = statistics.seconds * span / (self._similarity.context * BLOCK_SECONDS)
        slot = self._embeddings.put(self._similarity.embedding(statistics), weight)
        reach = self._count + 1 - len(self._covered)
        segment = Segment(
            self._count, onset, pause, Statistics.total([statistics]), reach, span, weight, slot
        )
        self._count += 1
        self._measure_agreement(segment)
        self._window.append(segment)
        self._absorb_before(self._count - _WINDOW_BLOCKS)
        self._reconsider()

    def hear_silence(self) -> None:
        """A model's statistics do not reach back over a silent block."""
        self._covered.clear()

    def statistics(self) -> Statistics:
        """All of the current voice's speech."""
        end = self.change.segment.number if self.change else self._count
        recent = [
            segment.statistics for segment in self._window if segment.number < end and not segment.mixed
        ]
        return Statistics.total([self.current.statistics, *recent])

    def accept(self, change: Change, may_join: Callable[[Voice, Voice], bool]) -> list[tuple[Voice, Voice]]:
        """Gives the voices that proved to be someone else, each with who that is."""
        self._absorb_before(change.segment.number)
        self._turn_start = change.segment.number
        for segment in self._window:
            segment.mixed = segment.number < change.first_unmixed
        before, self.current = self.current, change.voice or self._new_voice()
        self._others = [
            voice for voice in (*self._others, before) if voice.seconds and voice is not self.current
        ]
        joined = []
        if not before.seconds:
            joined.append((before, self.current))
            self._embeddings.free(before.slot)
        while pair := self._same_voices(may_join):
            joined.append(pair)
            self._join(*pair)
        self._reconsider()
        return joined

    def _new_voice(self) -> Voice:
        return Voice(self._embeddings.put([], 0.0))

    def _reconsider(self) -> None:
        self.change = likeliest_change(
            self._window, self._turn_start, [self.current, *self._others],
            self._embeddings.products, self._similarity.scales,
        )  # fmt: skip

    def _absorb_before(self, number: int) -> None:
        while self._window[0].number < number:
            if not (segment := self._window.popleft()).mixed:
                self._add(self.current, segment)
            self._embeddings.free(segment.slot)

    def _add(self, voice: Voice, more: Segment | Voice) -> None:
        keep = _REMEMBERED_SECONDS / max(_REMEMBERED_SECONDS, voice.seconds)
        self._embeddings.add(voice.slot, keep, more.slot)
        voice.statistics.add(more.statistics, keep)

    def _measure_agreement(self, segment: Segment) -> None:
        partners = [m for m in self._window if segment.reach - m.number in PAIRS_APART and not m.mixed]
        if partners:
            weight = sum(partner.weight for partner in partners)
            span = sum(m.weight * (m.span * segment.span) ** 0.5 for m in partners) / weight
            slots = [partner.slot for partner in partners]
            self._similarity.learn(
                self._embeddings.products, segment.slot, slots, span, weight * segment.weight
            )

    def _same_voices(self, may_join: Callable[[Voice, Voice], bool]) -> tuple[Voice, Voice] | None:
        """The less heard first."""
        voices = sorted((v for v in (self.current, *self._others) if v.seconds), key=lambda v: v.seconds)
        if len(voices) < 2:
            return None
        slots, seconds = np.array([v.slot for v in voices]), np.array([v.seconds for v in voices])
        same = sameness(self._similarity.scales, self._embeddings.products, slots, seconds) > _SAME_VOICE
        pairs = ((voices[less], voices[more]) for less, more in np.argwhere(same))
        return next((pair for pair in pairs if may_join(*pair)), None)

    def _join(self, gone: Voice, kept: Voice) -> None:
        self._add(kept, gone)
        self._embeddings.free(gone.slot)
        if gone is self.current:
            self.current = kept
        self._others = [voice for voice in self._others if voice not in (gone, self.current)]
