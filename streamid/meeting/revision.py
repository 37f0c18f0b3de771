"""The second pass over a meeting, with labels: the user's, recognised names, then numbers."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.optimize import linear_sum_assignment

from streamid.compute.arrays import Doubles, Ints
from streamid.errors import UsageError
from streamid.meeting.diarization.clustering import FREE, MOST_VOICES
from streamid.meeting.diarization.decoding import DETECTED, NOBODY
from streamid.meeting.diarization.history import NO_PIECE
from streamid.meeting.diarization.second_pass import Diarization, diarize
from streamid.meeting.diarization.similarity import true_cosine
from streamid.meeting.diarization.tracker import Tracker
from streamid.meeting.events import Timeline, Turn
from streamid.meeting.matching import Matcher
from streamid.meeting.pauses import Pauses, runs
from streamid.meeting.people import People
from streamid.meeting.talk import timeline_of
from streamid.models.segmenter import SPEECH, STEP_SECONDS, STEPS_A_BLOCK
from streamid.scoring.gallery import Gallery

_PURE_PIECE = 0.75  # of its blocks are one speaker's, for its statistics to count towards their name


def check_speakers(speakers: int | None) -> None:
    if speakers is not None and not 1 <= speakers <= MOST_VOICES:
        raise UsageError(f"the number of speakers must be from 1 to {MOST_VOICES}")


class Revision:
    """A copy of what a meeting knows, so that any thread can work on it."""

    def __init__(
        self, tracker: Tracker, people: People, matcher: Matcher, gallery: Gallery, time: float
    ) -> None:
        self._pool, self._history = tracker.whole_pool()
        self._scales, self._priors = tracker.scales.copy(), tracker.priors
        self._fixed = [people.fixed_label(voice) for voice in tracker.voices]
        self._numbers = [people.number(voice) for voice in tracker.voices]
        self._free_numbers = people.free_numbers(gallery.positions)
        self._matcher, self._gallery, self._time = matcher.copy(), gallery, time

    def timeline(self, speakers: int | None) -> Timeline:
        if not len(self._pool.owners):
            return Timeline(self._time, (), {})
        # The user's word on a voice stands: it stays whole, and apart from other voices.
        owners = self._pool.owners
        groups = np.where(np.array([bool(label) for label in self._fixed])[owners], owners, FREE)
        fixed = [self._fixed[voice] for voice in np.unique(groups[groups != FREE])]
        count = speakers and max(speakers + len(fixed) - len(set(fixed)), len(fixed))
        found = diarize(self._pool, self._history, self._scales, self._priors, count, groups)
        return timeline_of(self._time, self._turns(found.speakers, self._labels(found)))

    def _labels(self, found: Diarization) -> dict[int, str]:
        heard = [who for who in dict.fromkeys(found.speakers.ravel().tolist()) if who != NOBODY]
        labels = {who: self._fixed[found.groups[who]] or "" for who in heard if found.groups[who] != FREE}
        blocks = self._blocks_in_pieces(found)
        pure = blocks > _PURE_PIECE * blocks.sum(1, keepdims=True)
        voices = {who: self._pool.total(np.flatnonzero(pure[:, who])) for who in heard if who not in labels}
        cosine = partial(true_cosine, self._scales, found.sums, found.sizes)
        labels |= self._matcher.assign(self._gallery, voices, set(labels.values()), cosine)
        guests = [who for who in heard if who not in labels]
        shared = np.zeros((len(self._numbers), len(guests)))
        np.add.at(shared, self._pool.owners, blocks[:, guests])
        taken = {None, *labels.values(), *self._gallery.positions}
        shared[[number in taken for number in self._numbers]] = 0
        for voice, guest in zip(*linear_sum_assignment(shared, maximize=True), strict=True):
            if shared[voice, guest] and (number := self._numbers[voice]):
                labels[guests[guest]] = number
        return {who: labels.get(who) or next(self._free_numbers) for who in heard}

    def _blocks_in_pieces(self, found: Diarization) -> Doubles:
        """[pieces, speakers]"""
        pieces, blocks = self._history.pieces, np.zeros((len(self._pool.owners), len(found.groups)))
        known = (pieces != NO_PIECE) & (found.owners != NOBODY)
        np.add.at(blocks, (pieces[known], found.owners[known]), 1)
        return blocks

    def _turns(self, speakers: Ints, labels: dict[int, str]) -> Iterator[Turn]:
        cues = self._history.cues[: self._history.end].reshape(len(speakers), -1)
        pauses = Pauses((cues[:, SPEECH] <= self._priors.speech) | (cues[:, DETECTED] == 0))
        for label in dict.fromkeys(labels.values()):
            active = np.isin(speakers, [who for who, own in labels.items() if own == label]).any(1)
            steps = np.array([part for run in runs(active).tolist() for part in pauses.cut(*run)])
            seconds = ((steps + self._history.first * STEPS_A_BLOCK) * STEP_SECONDS).round(3)
            for start, end in seconds.clip(0, self._time).tolist():
                if start < end:
                    yield Turn(self._time, start, end, label, label in self._gallery.positions, final=True)
