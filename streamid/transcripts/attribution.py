"""Gives each word to one of the people who speak at its time."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from heapq import merge
from itertools import groupby
from operator import attrgetter

from streamid.transcripts.words import Cue, Passage, SpeakerTurn, Word

REACH_SECONDS = 2.0
"""A word further than this from all speech has no speaker."""

# Costs, on a scale where a word that someone barely touches costs 1.
_CHANGE_IN_SENTENCE = 0.6
_CHANGE_AFTER_SENTENCE = 0.1
_MISFIT = 0.3  # of a turn much longer or shorter than the cue: tells an interjection from what it overlaps
_SHORTEST_WORD_SECONDS = 0.02

_START, _END = attrgetter("start"), attrgetter("end")


@dataclass(eq=False, slots=True)
class Stretch:
    start: float
    end: float
    speaker: str | None
    enrolled: bool


class Speech:
    """When each person speaks. One person's stretches never overlap."""

    def __init__(self, turns: Iterable[SpeakerTurn] = ()) -> None:
        self._stretches: dict[str | None, list[Stretch]] = {}
        for turn in sorted(turns, key=_START):
            self.add(turn)

    def __iter__(self) -> Iterator[Stretch]:
        return merge(*self._stretches.values(), key=_START)

    def add(self, turn: SpeakerTurn) -> None:
        own = self._stretches.setdefault(turn.speaker, [])
        first, last = bisect_left(own, turn.start, key=_END), bisect_right(own, turn.end, key=_START)
        touched: list[SpeakerTurn] = [turn, *own[first:last]]
        start, end = min(map(_START, touched)), max(map(_END, touched))
        own[first:last] = [Stretch(start, end, turn.speaker, turn.enrolled)]

    def rename(self, speaker: str, name: str) -> None:
        for stretch in self._stretches.pop(speaker, []):
            self.add(replace(stretch, speaker=name))

    def name_onset(self, turn: SpeakerTurn) -> None:
        """Give a voice's first moments, which had no label, to the turn that goes on from them."""
        unnamed, own = self._stretches.get(None), self._stretches.get(turn.speaker)
        if own and turn.enrolled:
            return  # the name was withheld from words that may be someone else's
        if unnamed and unnamed[-1].end == turn.start and not (own and own[-1].end >= turn.start):
            self.add(replace(unnamed.pop(), speaker=turn.speaker))

    def forget(self, before: float) -> None:
        kept = {name: own[bisect_left(own, before, key=_END) :] for name, own in self._stretches.items()}
        self._stretches = {name: own for name, own in kept.items() if own}

    def _near(self, start: float, end: float) -> Iterator[list[Stretch]]:
        """Each person's stretches within reach of this time."""
        for own in self._stretches.values():
            first = bisect_left(own, start - REACH_SECONDS, key=_END)
            if first < len(own) and own[first].start <= end + REACH_SECONDS:
                yield own[first : bisect_right(own, end + REACH_SECONDS, first, key=_START)]

    def owners(self, cues: Sequence[Cue]) -> list[Stretch | None]:
        """For each word, its stretch: the cheapest path through the speakers, by Viterbi's algorithm."""
        steps: list[dict[str | None, tuple[Stretch | None, str | None]]] = []
        totals: dict[str | None, float] = {None: 0.0}
        for cue in cues:
            change = _CHANGE_AFTER_SENTENCE
            for word in cue.words:
                best = min(totals, key=totals.__getitem__)
                before, changed, totals = totals, totals[best] + change, {}
                steps.append({})
                for stretch, cost in self._choices(word, cue):
                    speaker = stretch.speaker if stretch else None
                    stays = speaker in before and before[speaker] <= changed
                    totals[speaker] = cost + (before[speaker] if stays else changed)
                    steps[-1][speaker] = stretch, speaker if stays else best
                change = _CHANGE_AFTER_SENTENCE if word.ends_sentence else _CHANGE_IN_SENTENCE
        speaker, owners = min(totals, key=totals.__getitem__), []
        for step in reversed(steps):
            owner, speaker = step[speaker]
            owners.append(owner)
        return owners[::-1]

    def _choices(self, word: Word, cue: Cue) -> Sequence[tuple[Stretch | None, float]]:
        """Those who speak during the word or, if nobody does, near it; each with a cost."""
        start, end = word.start, max(word.end, word.start + _SHORTEST_WORD_SECONDS)
        during, around = [], []
        for stretches in self._near(start, end):
            shared = [min(end, one.end) - max(start, one.start) for one in stretches]
            stretch = stretches[shared.index(most := max(shared))]
            if most > 0:
                during.append((stretch, sum(seconds for seconds in shared if seconds > 0)))
            else:
                around.append((stretch, -most))
        if not during:
            return around or [(None, 0.0)]
        most = max(seconds for _, seconds in during)
        return [(one, 1 - seconds / most + _MISFIT * (1 - _fit(one, cue))) for one, seconds in during]


def _fit(stretch: Stretch, cue: Cue) -> float:
    """Intersection over union."""
    shared = min(stretch.end, cue.end) - max(stretch.start, cue.start)
    return max(shared, 0.0) / (max(stretch.end, cue.end) - min(stretch.start, cue.start))


def attribute(transcript: Sequence[Cue], turns: Iterable[SpeakerTurn]) -> list[Passage]:
    """The transcript's cues in their order, each split where its speaker changes. Turns may overlap."""
    owners, passages = iter(Speech(turns).owners(transcript)), []
    for cue in transcript:
        runs = groupby(zip(cue.words, owners, strict=False), lambda pair: pair[1] and pair[1].speaker)
        parts = [list(run) for _, run in runs]
        for part in parts:
            words, owner = tuple(word for word, _ in part), part[0][1]
            start = cue.start if part is parts[0] else words[0].start
            end = cue.end if part is parts[-1] else words[-1].end
            passages.append(_passage(start, end, words, owner))
    return passages


def turns_with_words(transcript: Sequence[Cue], turns: Iterable[SpeakerTurn]) -> list[Passage]:
    """Every turn, with its words if it has any.

    A turn is cut where another's words come between its own, so that the words keep their order.
    """
    speech = Speech(turns)
    words = [word for cue in transcript for word in cue.words]
    spoken: list[Passage] = []
    latest: dict[Stretch, int] = {}
    silent = {stretch: _passage(stretch.start, stretch.end, (), stretch) for stretch in speech}
    for owner, run in groupby(zip(words, speech.owners(transcript), strict=True), lambda pair: pair[1]):
        own = tuple(word for word, _ in run)
        if owner is None:
            spoken.append(_passage(own[0].start, max(own[0].start, own[-1].end), own, None))
            continue
        rest = spoken[latest[owner]] if owner in latest else silent[owner]
        start = min(max(own[0].start, rest.start), owner.end)
        if owner in latest:
            spoken[latest[owner]] = replace(rest, end=start)
        elif spoken and owner.start < min(start, spoken[-1].start):
            silent[owner] = replace(rest, end=start)
        else:
            start = silent.pop(owner).start
        latest[owner] = len(spoken)
        spoken.append(_passage(start, owner.end, own, owner))
    return list(merge(silent.values(), spoken, key=_START))


def _passage(start: float, end: float, words: tuple[Word, ...], owner: Stretch | None) -> Passage:
    return Passage(start, end, words, owner.speaker if owner else None, bool(owner and owner.enrolled))
