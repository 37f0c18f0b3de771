"""Leaving enrolled people out of a recording: by its channels, or by their voices."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from streamid.audio.clips import Clip
from streamid.engine.voices import Voices
from streamid.meeting.two_voices import Division, divisions
from streamid.scoring.gallery import Gallery

_COULD_BE_THEM = -3.5  # a ratio
_COULD_BE_TWO = -4.0  # odds, which suffice where one of the voices is recognised
_MISTAKEN_RATE = 0.01


class Unwanted:
    """Enrolled people, such as a call's agent, whose speech an enrolment leaves out."""

    def __init__(self, names: Sequence[str], gallery: Gallery, voices: Voices) -> None:
        for name in names:
            gallery.position(name)
        self._names, self._gallery, self._voices = names, gallery, voices

    def other_parties(self, clips: list[Clip]) -> list[Clip]:
        """Of the clips of a recording's channels."""
        ranked = sorted(((self._likeness(clip)[0], clip) for clip in clips), key=lambda pair: pair[0])
        fewest = max(1, len(clips) - len(self._names))
        return [clip for place, (llr, clip) in enumerate(ranked) if place < fewest or llr < _COULD_BE_THEM]

    def removed_from(self, clip: Clip) -> list[Clip]:
        """The rest of the speech, which is this clip itself if they do not speak in it."""
        found = list(divisions(clip, self._voices.listen(clip).band))
        kept = [self._kept_of(clip, division) for division in found]
        if all(len(spans) == len(division.spans) for spans, division in zip(kept, found, strict=True)):
            return [] if not found and self._likeness(clip)[1] else [clip]
        return [_cut(clip, spans)] if (spans := [span for own in kept for span in own]) else []

    def _kept_of(self, clip: Clip, division: Division) -> list[slice]:
        def spans_of(chosen: Sequence[bool]) -> list[slice]:
            return [span for span, kept in zip(division.spans, chosen, strict=True) if kept]

        groups = [division.first, ~division.first]
        llrs = [self._likeness(_cut(clip, spans_of(group.tolist())))[0] for group in groups]
        spans, two = division.spans, division.odds > 0
        if division.odds > _COULD_BE_TWO and max(llrs) > (_COULD_BE_THEM if two else 0):
            # A block beside a change may hold both voices.
            theirs = np.convolve(groups[int(np.argmax(llrs))], np.ones(3), "same") > 0
            spans = spans_of((~theirs).tolist())
        return [] if spans and not two and self._likeness(_cut(clip, spans))[1] else spans

    def _likeness(self, clip: Clip) -> tuple[float, bool]:
        """The best ratio, and whether it would be accepted."""
        if not (voice := self._voices.listen(clip)).seconds:
            return -np.inf, False
        scores = self._gallery.score([voice])[0].plain  # in doubt, speech is better left out
        llr = max(map(scores.llr, self._names))
        return llr, llr >= scores.threshold(_MISTAKEN_RATE)


def _cut(clip: Clip, spans: list[slice]) -> Clip:
    return dataclasses.replace(clip, samples=np.concatenate([clip.samples[span] for span in spans]))
