"""Labels a meeting, and gives speakers to the words that the user's own recogniser hears in it."""

from collections import deque
from collections.abc import Iterable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, TypedDict

from streamid.errors import CapacityError, UsageError
from streamid.meeting.events import Relabel, Turn
from streamid.meeting.label import Label
from streamid.tasks.events import Audience, Event
from streamid.tasks.task import Block, Steps
from streamid.transcripts.attribution import Speech
from streamid.transcripts.words import LATEST_SECONDS, Cue, Word

_MOST_WORDS = 1000  # at once
_MOST_WAITING = 5000
_LONGEST_TEXT, _LONGEST_SECONDS = 1000, 60  # of a word, which may be a whole phrase
_FINAL_SECONDS = 1.0  # after which labels are final
_REMEMBERED_SECONDS = 3600


class SpokenWord(TypedDict):
    word: str
    start: float
    end: float
    speaker: str | None
    enrolled: bool


@dataclass(frozen=True, slots=True)
class Words(Event):
    """The words of one `add_words`, as they were given, with their speakers."""

    type: ClassVar[str] = "words"
    audience: ClassVar[Audience] = "client"
    words: list[SpokenWord]


class LabelWords(Label):
    """A `Label` that also takes words. One `Words` event answers each lot, in their order."""

    def __init__(self, candidates: Iterable[str] | None = None, **options: Any) -> None:
        super().__init__(candidates, **options)
        self._speech = Speech()
        self._enrolled_labels: set[str] = set()
        self._cues: deque[Cue] = deque()
        self._waiting_words = 0
        self._forgotten = 0.0
        self._finished = False

    def add_words(self, words: Sequence[Word]) -> Future[None]:
        """From any thread, before the stream's end. Times are seconds of the stream's audio.

        The future tells whether they were taken.
        """

        def add(words: tuple[Word, ...]) -> None:
            if self._finished:
                raise UsageError("words must come before the stream's end")
            if self._waiting_words + len(words) > _MOST_WAITING:
                raise CapacityError(f"only {_MOST_WAITING} words may wait for their audio")
            if words:
                self._cues.append(Cue(min(w.start for w in words), max(w.end for w in words), words))
                self._waiting_words += len(words)

        _check(words)
        return self._requests.put(partial(add, tuple(words)))

    def hear(self, block: Block) -> Steps:
        return self._with_words((yield from super().hear(block)), block.end)

    def attend(self, time: float) -> Steps:
        return self._with_words((yield from super().attend(time)), time)

    def finish(self, time: float) -> Steps:
        events = yield from super().finish(time)
        self.close()
        return self._with_words(events, time)

    def close(self) -> None:
        super().close()
        # As a request, so that words which come at this moment are either answered or refused.
        self._requests.put(lambda: setattr(self, "_finished", True))

    def _with_words(self, events: list[Event], time: float) -> list[Event]:
        for event in events:
            self._note(event)
        if time > self._forgotten + 2 * _REMEMBERED_SECONDS:
            self._forgotten = time - _REMEMBERED_SECONDS
            self._speech.forget(self._forgotten)
        while self._cues and (self._finished or self._cues[0].end + _FINAL_SECONDS <= time):
            events = [*events, self._answer(self._cues.popleft(), time)]
        return events

    def _note(self, event: Event) -> None:
        enrolled = self._enrolled_labels
        if isinstance(event, Turn) and event.final:
            self._speech.name_onset(event)
            self._speech.add(event)
            if event.speaker is not None:
                (enrolled.add if event.enrolled else enrolled.discard)(event.speaker)
        elif isinstance(event, Relabel):
            self._speech.rename(event.speaker, event.name)
            enrolled.discard(event.speaker)
            if event.cause == "recognized":
                enrolled.add(event.name)

    def _answer(self, cue: Cue, time: float) -> Words:
        self._waiting_words -= len(cue.words)
        speakers = [owner.speaker if owner else None for owner in self._speech.owners([cue])]
        enrolled = self._enrolled_labels
        spoken = [
            SpokenWord(word=word.text, start=word.start, end=word.end, speaker=who, enrolled=who in enrolled)
            for word, who in zip(cue.words, speakers, strict=True)
        ]
        return Words(time, spoken)


def _check(words: Sequence[Word]) -> None:
    """No message quotes a word, since refusals reach subscribers and the log."""
    if len(words) > _MOST_WORDS:
        raise UsageError(f"send at most {_MOST_WORDS} words at once")
    for number, word in enumerate(words, 1):
        if not 0 <= word.start <= word.end <= min(word.start + _LONGEST_SECONDS, LATEST_SECONDS):
            raise UsageError(
                f"word {number}: times are seconds of the stream, and a word lasts 0 to {_LONGEST_SECONDS} s"
            )
        if len(word.text) > _LONGEST_TEXT:
            raise UsageError(f"word {number}: a word may have {_LONGEST_TEXT} characters")
