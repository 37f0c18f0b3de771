"""Enrolment by voice alone: people whom the operator has listed say their name, and go on talking."""

import asyncio
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field

from streamid.audio.clips import Clip
from streamid.compute.arrays import Floats
from streamid.errors import UsageError
from streamid.names import normal_names
from streamid.service.recognizer import Recognizer
from streamid.tasks.enroll import EnrollmentRequest, Record
from streamid.tasks.events import Enrollment

_WANTED_SECONDS = 15.0  # later speech joins a name only if it is accepted, so the first must be enough
_PATIENCE_SECONDS = 300


@dataclass
class _Gathered:
    since: int | None
    expiry: asyncio.TimerHandle
    clips: dict[str, Clip] = field(default_factory=dict)
    seconds: float = 0.0


class Introductions:
    """Every utterance must carry the phrase, since nothing says which satellite it came from."""

    def __init__(self, names: Iterable[str], phrase: str = "my name is {name}") -> None:
        if "{name}" not in phrase:
            raise UsageError("the phrase must hold {name}")
        longest_first = sorted(normal_names(names), key=len, reverse=True)
        self._phrases = {name: _words(phrase.replace("{name}", name)) for name in longest_first}
        self._gathered: dict[str, _Gathered] = {}

    def name_in(self, transcript: str) -> str | None:
        """Of whoever begins it with the phrase."""
        words = _words(transcript)
        return next((name for name, phrase in self._phrases.items() if words[: len(phrase)] == phrase), None)

    async def hear(
        self, recognizer: Recognizer, name: str, samples: Floats, rate: int
    ) -> tuple[str, Enrollment | None]:
        """What to tell the person, and the enrolment once there is enough speech. It waits in memory."""
        await asyncio.to_thread(recognizer.refresh)
        person = recognizer.roster.by_name.get(name)
        recognizer.store.require_may_enroll(EnrollmentRequest(name), person)
        record = Record()
        await asyncio.to_thread(lambda: list(recognizer.play(samples, record, sample_rate=rate)))
        if (gathered := self._gathered.get(name)) is None:
            expiry = asyncio.get_running_loop().call_later(_PATIENCE_SECONDS, self._gathered.pop, name)
            gathered = self._gathered[name] = _Gathered(record.since, expiry)
        for clip in record.clips():
            gathered.seconds += record.speech_seconds * (clip.digest not in gathered.clips)
            gathered.clips[clip.digest] = clip
        wanted = max(_WANTED_SECONDS, recognizer.config.enrollment.min_speech_seconds)
        if person is None and gathered.seconds < wanted:
            missing = round(wanted - gathered.seconds) + 1
            return (
                f"Thank you, {name}. Please begin that way again, and talk for {missing} more seconds.",
                None,
            )
        self._gathered.pop(name).expiry.cancel()
        enrollment = await recognizer.enroll_async(name, gathered.clips.values(), since=gathered.since)
        return f"Thank you, {name}. I know your voice now.", enrollment


def _words(text: str) -> list[str]:
    """Without case, accents or punctuation, which transcripts vary in."""
    plain = "".join(c for c in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(c))
    return re.findall(r"\w+", plain)
