"""Who said the words that a speech-to-text service has just heard."""

import asyncio
import dataclasses
import logging
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from streamid.audio.formats import AudioFormat
from streamid.compute.arrays import Floats
from streamid.errors import StreamIdError, UsageError
from streamid.integrations.parts import if_theirs_throughout
from streamid.names import normal_names
from streamid.service.recognizer import Recognizer
from streamid.tasks.events import Identity
from streamid.tasks.task import Block, Steps, Task

_log = logging.getLogger(__name__)

NO_SPEECH = Identity(0.0, "no_speech", None, 0.0, {})
UNDECIDED = dataclasses.replace(NO_SPEECH, status="undecided")

_KEPT_SECONDS = 60
_FRAME_SECONDS = 0.01
_PAUSE_SECONDS = 0.5  # ends an utterance
_MARGIN_SECONDS = 0.25  # on each side of an utterance, so that its speech is detected again
_LATEST_SECONDS = 5.0  # how long after some speech a second transcript of it can come
_SHORTEST_SECONDS = 1.5  # the end of an utterance that is shorter is judged with what led up to it


class Template:
    """A transcript's new text, from `{text}` and `{speaker}`. Someone without a name is `unknown`."""

    def __init__(self, template: str) -> None:
        try:
            template.format(text="text", speaker="name")
        except LookupError, ValueError, AttributeError, TypeError:
            raise UsageError("a template may hold {text} and {speaker}, and no other braces") from None
        self._template = template

    def __call__(self, text: str, identity: Identity) -> str:
        if not text.strip():
            return text
        return self._template.format(text=text, speaker=identity.speaker or "unknown")


def require_strict(recognizer: Recognizer, purpose: str) -> None:
    if recognizer.config.decisions.min_probability:
        raise UsageError(f"{purpose} cannot go with `personal` or min_probability, which name many strangers")


def mixed_down(pcm: bytes | bytearray, audio_format: AudioFormat) -> Floats:
    """The channels are one microphone's, so they are not searched for several people."""
    whole = pcm[: len(pcm) - len(pcm) % audio_format.frame_bytes]
    return np.asarray(audio_format.decode(whole).reshape(-1, audio_format.channels).mean(axis=1))


class _Span(NamedTuple):
    start: float
    end: float


class _Audio(NamedTuple):
    samples: Floats
    rate: int
    start: float

    @property
    def end(self) -> float:
        return self.start + len(self.samples) / self.rate

    def of(self, span: _Span) -> Floats:
        first, last = span.start - _MARGIN_SECONDS - self.start, span.end + _MARGIN_SECONDS - self.start
        return self.samples[max(0, int(first * self.rate)) : int(last * self.rate)]


class _FindUtterances(Task):
    bands = ()

    def __init__(self, start: float) -> None:
        self._start = start
        self.spans: list[_Span] = []

    def hear(self, block: Block) -> Steps:
        yield from ()
        if len(frames := np.flatnonzero(block.speech)):
            start, end = (self._start + block.start + _FRAME_SECONDS * (frames[[0, -1]] + [0, 1])).tolist()
            if self.spans and start - self.spans[-1].end < _PAUSE_SECONDS:
                start = self.spans.pop().start
            self.spans.append(_Span(start, end))
        return []


class Attributor:
    """For one conversation: `hear` all of its audio, and `attribute` each final transcript as it comes.

    Few services say which audio a transcript is of. It is taken to be of the utterances that no earlier
    transcript covered. It gets no name if part of those is someone else's, or one that a slow service may
    still have owed a transcript for.
    """

    def __init__(self, recognizer: Recognizer, only: str | Iterable[str] | None) -> None:
        self._recognizer = recognizer
        self.only = None if only is None else normal_names(only)
        if self.only is not None:
            require_strict(recognizer, "`only`")
        for name in self.only or ():
            recognizer.store.speaker(name)  # a misspelt name would silence everyone
        self._format, self._audio = AudioFormat(), bytearray()
        self._dropped = self._covered = 0.0  # seconds of the conversation
        self._lateness = 0.0  # of the next transcript at most, going by the last one

    def hear(self, pcm: bytes | memoryview, sample_rate: int, channels: int) -> None:
        if (sample_rate, channels) != (self._format.sample_rate, self._format.channels):
            self._drop(len(self._audio))
            self._format = AudioFormat(sample_rate, channels=channels)
        self._audio += pcm
        if len(self._audio) > _KEPT_SECONDS * self._format.bytes_per_second:
            self._drop(self._format.bytes_per_second)

    def lets_through(self, identity: Identity) -> bool:
        return self.only is None or identity.speaker in self.only

    async def attribute(self) -> Identity:
        """Its `time` is seconds of the conversation. A failure gives no name, and so lets nobody in."""
        heard = _Audio(mixed_down(self._audio, self._format), self._format.sample_rate, self._dropped)
        try:
            identity = await asyncio.to_thread(self._judge, heard)
        except StreamIdError as error:
            _log.warning("a transcript got no speaker: %s", error)
            identity = UNDECIDED
        spent = int(self._covered - _LATEST_SECONDS - _SHORTEST_SECONDS - self._dropped)
        self._drop(max(0, spent) * self._format.bytes_per_second)
        return dataclasses.replace(identity, time=round(heard.end, 2))

    def _drop(self, size: int) -> None:
        self._dropped += size / self._format.bytes_per_second
        del self._audio[:size]

    def _judge(self, heard: _Audio) -> Identity:
        task = _FindUtterances(heard.start)
        self._recognizer.stream(task, AudioFormat(heard.rate, "f32le")).play([heard.samples])
        likely, possible = self._transcribed(task.spans, heard.end)
        if not likely:
            return NO_SPEECH
        identity = self._recognizer.identify(np.concatenate([*map(heard.of, likely)]), sample_rate=heard.rate)
        everything = np.concatenate([*map(heard.of, possible)])
        return if_theirs_throughout(self._recognizer, identity, everything, heard.rate)

    def _transcribed(self, spans: list[_Span], now: float) -> tuple[list[_Span], list[_Span]]:
        """The speech that a transcript which comes now is likely of, and all that it may be of."""
        covered = self._covered
        old = [span for span in spans if span.end <= covered + _MARGIN_SECONDS]
        if len(new := spans[len(old) :]) > 1 and now - new[-1].end < _MARGIN_SECONDS:
            new.pop()  # the next utterance has begun meanwhile
        owed = [span for span in old if now - span.end < self._lateness]
        if not new:
            last = [span for span in old[-1:] if now - span.end < _LATEST_SECONDS]
            return last, owed or last
        self._covered = new[-1].end
        self._lateness = min(2 * (now - new[0].end) + _PAUSE_SECONDS, _LATEST_SECONDS)
        likely = [_Span(max(start, min(covered, end - _SHORTEST_SECONDS)), end) for start, end in new]
        return likely, owed + likely
