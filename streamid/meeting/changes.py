"""Finds the likeliest change of speaker in the last few seconds.

Each segment is tried as the start of a turn by each other voice, and by a new one. The speech
since then is scored against them, and against the current voice with its speech up to then.
Penalties are log prior odds.
"""

import math
from collections.abc import Sequence

import numpy as np

from streamid.compute.arrays import Doubles, Ints
from streamid.compute.jit import kernel
from streamid.meeting.embeddings import product_of_sums
from streamid.meeting.similarity import llr
from streamid.meeting.voices import Change, Segment, Voice

MOST_VOICES = 100

_CHANGE = 4.0
_AFTER_PAUSE = 3.0  # less than that, after a full pause
_FULL_PAUSE_SECONDS = 0.4
_SECOND_THOUGHTS = 0.6  # giving the whole turn to someone else
_NEW_VOICE = 3.0
_INTERRUPTION = 2.0  # a newcomer who is brief and waits for no pause is more often an overlap
_BRIEF_SECONDS = 2.5
_OVERLAP = 1.5
_SELDOM_HEARD = 0.6  # for each e-fold under:
_ESTABLISHED_SECONDS = 10.0
_SHORTEST_NEW_SECONDS = 0.7
_SHORTEST_TURN_BLOCKS = 2
_MIXED_BLOCKS = 1  # of the turn before, which statistics may cover and still count

_NUMBER, _REACH, _SECONDS, _SPAN, _PAUSE, _MIXED = range(6)


def likeliest_change(
    window: Sequence[Segment], turn_start: int, voices: Sequence[Voice], products: Doubles, scales: Doubles
) -> Change | None:
    """The current voice comes first. None if it goes on."""
    facts = np.array([(m.number, m.reach, m.statistics.seconds, m.span, m.pause, m.mixed) for m in window])
    segment_slots = np.array([segment.slot for segment in window])
    voice_slots, seconds = np.array([v.slot for v in voices]), np.array([v.seconds for v in voices])
    gain, cut, first, who = _best_cut(
        facts, segment_slots, turn_start, voice_slots, seconds, products, scales
    )
    return Change(window[cut], voices[who] if who else None, window[first].number) if gain > 0 else None


@kernel
def _best_cut(
    facts: Doubles, segment_slots: Ints, turn_start: int, voice_slots: Ints, voice_seconds: Doubles,
    products: Doubles, scales: Doubles,
) -> tuple[float, int, int, int]:  # fmt: skip
    """Its log odds, the segment, the first that is clear of the turn before, and the voice: 0 if new."""
    best = (0.0, 0, 0, 0)
    before = np.empty(len(facts) + 1, np.int64)
    before[0], parts, before_seconds = voice_slots[0], 1, voice_seconds[0]
    since, first = facts[:, _SECONDS].sum(), 0
    for cut, segment in enumerate(facts):
        while first < len(facts) and (first < cut or facts[first, _REACH] < segment[_NUMBER] - _MIXED_BLOCKS):
            first += 1
        if first == len(facts):
            break
        whole_turn = segment[_NUMBER] == turn_start
        within_turn = segment[_NUMBER] >= max(turn_start + _SHORTEST_TURN_BLOCKS, facts[first, _REACH])
        if whole_turn or (within_turn and before_seconds > 0):
            covered = facts[first, _SPAN] + facts[first + 1 :, _SECONDS].sum()
            after_seconds = (since + covered) / 2
            alone, overlap = _compare(
                segment_slots[first:], after_seconds, before[:parts], before_seconds,
                voice_slots, voice_seconds, products, scales,
            )  # fmt: skip
            stays = alone[0] + whole_turn * _standing(voice_seconds[0]) if before_seconds else -_NEW_VOICE
            paused = min(segment[_PAUSE] / _FULL_PAUSE_SECONDS, 1.0)
            penalty = _SECOND_THOUGHTS if whole_turn else _CHANGE - _AFTER_PAUSE * paused
            for who in range(1, len(voice_slots)):
                gain = alone[who] + _standing(voice_seconds[who]) - stays - penalty
                if gain > best[0]:
                    best = (gain, cut, first, who)
            if before_seconds and since >= _SHORTEST_NEW_SECONDS and len(voice_slots) < MOST_VOICES:
                brief = max(0.0, 1 - after_seconds / _BRIEF_SECONDS)
                new = -_NEW_VOICE - _INTERRUPTION * (1 - paused) * brief
                gain = new - max(stays, overlap - _OVERLAP) - penalty
                if gain > best[0]:
                    best = (gain, cut, first, 0)
        since -= segment[_SECONDS]
        if not segment[_MIXED]:
            before[parts] = segment_slots[cut]
            parts, before_seconds = parts + 1, before_seconds + segment[_SECONDS]
    return best


@kernel
def _compare(
    after: Ints, after_seconds: float, before: Ints, before_seconds: float,
    voice_slots: Ints, voice_seconds: Doubles, products: Doubles, scales: Doubles,
) -> tuple[Doubles, float]:  # fmt: skip
    """The ratios of the speech after a cut: for each voice, and for the likeliest two at once."""
    alone, overlaps = np.zeros(len(voice_slots)), np.zeros(len(voice_slots))
    overlaps[0] = -np.inf
    for model in range(len(scales)):
        table, scale = products[model], scales[model]
        after_length, before_length = _length(table, after), _length(table, before)
        with_current = product_of_sums(table, after, before) / (after_length * before_length)
        alone[0] += llr(scale, with_current, after_seconds, before_seconds)
        for who in range(1, len(voice_slots)):
            known, seconds = voice_slots[who : who + 1], voice_seconds[who]
            known_length = _length(table, known)
            with_known = product_of_sums(table, after, known) / (after_length * known_length)
            alone[who] += llr(scale, with_known, after_seconds, seconds)
            # Two voices at once sound like neither, but point between them.
            between = product_of_sums(table, before, known) / (before_length * known_length)
            with_both = (with_current + with_known) / math.sqrt(max(2 + 2 * between, 1e-3))
            overlaps[who] += llr(scale, with_both, after_seconds, seconds + before_seconds)
    return alone, overlaps.max()


@kernel
def _length(products: Doubles, slots: Ints) -> float:
    return math.sqrt(max(product_of_sums(products, slots, slots), 1e-24))


@kernel
def _standing(seconds: float) -> float:
    return _SELDOM_HEARD * math.log(min(max(seconds, 0.1) / _ESTABLISHED_SECONDS, 1.0))
