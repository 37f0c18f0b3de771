"""What each voice is called: a recognised name, a name that the user gave, or a number."""

import math
from collections.abc import Container, Iterator
from dataclasses import dataclass, replace
from itertools import count

from streamid.errors import UsageError
from streamid.meeting.diarization.tracker import Voice
from streamid.meeting.events import Cause, Relabel
from streamid.meeting.matching import Matcher
from streamid.meeting.relief import Mismatches
from streamid.meeting.talk import Talk
from streamid.scoring.gallery import Scores
from streamid.transcripts.formats import rttm_field

_SLIP_SECONDS = 2.0  # a number that was used by mistake for less than this is given out again


def guest_numbers(*taken: Container[str]) -> Iterator[str]:
    """None could be mistaken for a label that is taken, even as RTTM spells it."""
    numbers = (f"Speaker {number}" for number in count(1))
    return (n for n in numbers if not any(n in some or rttm_field(n) in some for some in taken))


@dataclass(slots=True, repr=False)
class _Tag:
    name: str | None = None
    number: str | None = None
    """Kept behind a name until that is certain."""
    llr: float = -math.inf
    """For the name."""
    fixed: bool = False
    """By the user, whose word stands."""
    in_doubt: bool = False
    certain: bool = False
    """Of the name."""

    @property
    def label(self) -> str | None:
        return self.name or self.number


class People:
    """Several voices may share a label. Two people never do."""

    def __init__(self, matcher: Matcher, enrolled: Container[str]) -> None:
        self._matcher, self._enrolled = matcher, enrolled
        self._tags: dict[Voice, _Tag] = {}
        self._mismatches: dict[Voice, Mismatches] = {}
        self._spent: set[str] = set()
        self.talk = Talk()

    def recognize(self, voice: Voice, scores: Scores, seconds: float, time: float) -> list[Relabel]:
        """Take a look at all of a voice's speech."""
        self._enrolled = scores.gallery.positions
        tag = self._tags.setdefault(voice, _Tag())
        if tag.fixed:
            return []
        holders: dict[str, float] = {}
        for other in self._tags.values():
            if other.name and other is not tag:
                holders[other.name] = max(other.llr, holders.get(other.name, -math.inf))
        heard = [own for other, own in self._mismatches.items() if other is not voice]
        match = self._matcher.best(scores, seconds, tag.name, holders, heard)
        name = match.name if match and match.convincing else None
        self._mismatches[voice] = self._matcher.mismatches(scores, name)
        tag.name, tag.in_doubt = None, match is not None and match.in_doubt
        if match is None or name is None:
            return []
        llr = match.llr
        events = []
        if name in self._spent:  # someone was enrolled as "Speaker 1" during the meeting
            self._spent.remove(name)
            events.append(self._move(name, _Tag(number=self._take_number()), "renumbered", time))
            tag = self._tags[voice]
        tag.name, tag.llr, tag.certain = name, llr, match.certain
        if tag.number and match.certain:
            events.append(self._correct(tag.number, _Tag(name, llr=llr, certain=True), "recognized", time))
        return events

    def label(self, voice: Voice) -> str | None:
        """For a final turn. A voice that may yet be recognised does not use up a number."""
        tag = self._tags.setdefault(voice, _Tag())
        if tag.label is None and not tag.in_doubt:
            tag.number = self._take_number()
        return tag.label

    def guess(self, voice: Voice | None) -> str:
        """For a provisional turn."""
        return (voice in self._tags and self._tags[voice].label) or self._next_number()

    def is_recognized(self, voice: Voice) -> bool:
        """Whether it has a name that the user did not give."""
        return voice in self._tags and self._tags[voice].name is not None and not self._tags[voice].fixed

    def vouches(self, voice: Voice, words: Scores, seconds: float, newcomer_odds: float) -> bool:
        """Whether a recognised voice's latest words may carry its name."""
        tag = self._tags[voice]
        return self._matcher.vouches(str(tag.name), tag.llr, words, seconds, newcomer_odds)

    def fixed_label(self, voice: Voice) -> str | None:
        """The label that the user has given it, or its own if they have merged another into that."""
        given, own = {tag.label for tag in self._tags.values() if tag.fixed}, self._tags.get(voice, _Tag())
        return next((label for label in (own.name, own.number) if label in given), None)

    def number(self, voice: Voice) -> str | None:
        return tag.number if (tag := self._tags.get(voice)) else None

    def free_numbers(self, enrolled: Container[str]) -> Iterator[str]:
        """As of now."""
        taken = {*self._spent, *self.talk.ranked(), *(tag.label or "" for tag in self._tags.values())}
        return guest_numbers(taken, enrolled)

    def is_enrolled(self, voice: Voice | None) -> bool:
        return voice in self._tags and (self._tags[voice].name or "") in self._enrolled

    def may_join(self, one: Voice, other: Voice) -> bool:
        names = {self._tags[voice].name for voice in (one, other) if voice in self._tags}
        return len(names - {None}) < 2

    def join(self, gone: Voice, kept: Voice, time: float) -> list[Relabel]:
        """Two voices proved to be one."""
        self._mismatches.pop(gone, None)
        loser, winner = self._tags.pop(gone, _Tag()), self._tags.setdefault(kept, _Tag())
        if winner.label is None or (loser.fixed and not winner.fixed):
            loser, winner = winner, loser
            self._tags[kept] = winner
        if loser.number is None or any(tag.number == loser.number for tag in self._tags.values()):
            return []
        # A relabel cannot be undone, so it goes to a number, which is kept behind an uncertain name.
        if not (winner.number or winner.certain or winner.fixed):
            winner.number = loser.number
            return []
        to = replace(winner, name=None) if winner.number else winner
        return [self._correct(loser.number, to, "same_voice", time)]

    def name(self, speaker: str, name: str, time: float) -> Relabel:
        self.voices(speaker)
        if name != speaker and self._in_use(name):
            raise UsageError(f"{name!r} is already in this meeting; merge the two, or use another name")
        self._spent.discard(name)
        return self._move(speaker, _Tag(name, llr=math.inf, fixed=True), "named", time)

    def merge(self, speaker: str, into: str, time: float) -> Relabel:
        self.voices(speaker)
        self.voices(into)
        if speaker == into:
            raise UsageError("a label cannot be merged with itself")
        tag = _Tag(number=into, fixed=True) if into in self._spent else _Tag(into, fixed=True)
        return self._move(speaker, tag, "merged", time)

    def voices(self, label: str) -> list[Voice]:
        """None at all if the label belongs to earlier turns only."""
        if not self._in_use(label):
            raise UsageError(f"nobody in this meeting is labelled {label!r}")
        return [voice for voice, tag in self._tags.items() if label in (tag.name, tag.number)]

    def _in_use(self, label: str) -> bool:
        return bool(self.talk.of(label)) or any(tag.label == label for tag in self._tags.values())

    def _correct(self, number: str, to: _Tag, cause: Cause, time: float) -> Relabel:
        if self.talk.of(number) < _SLIP_SECONDS:
            self._spent.discard(number)
        return self._move(number, to, cause, time)

    def _move(self, label: str, to: _Tag, cause: Cause, time: float) -> Relabel:
        assert to.label is not None
        for voice, tag in self._tags.items():
            if label in (tag.name, tag.number):
                self._tags[voice] = replace(to, fixed=to.fixed or tag.fixed)
        self.talk.add(event := Relabel(time, label, to.label, cause))
        return event

    def _take_number(self) -> str:
        self._spent.add(number := self._next_number())
        return number

    def _next_number(self) -> str:
        return next(self.free_numbers(self._enrolled))
