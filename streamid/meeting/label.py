"""The task that labels a meeting."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import Future
from itertools import groupby

from streamid.audio.clips import Clip
from streamid.compute.arrays import Floats
from streamid.config import Config
from streamid.frontend.framing import BLOCK_SECONDS
from streamid.meeting.diarization.decoding import NOBODY
from streamid.meeting.diarization.observer import Observation, Observer
from streamid.meeting.diarization.recorder import Recorder
from streamid.meeting.diarization.tracker import DUE, Tracker, Voice
from streamid.meeting.events import Relabel, TalkTime, Timeline, Turn
from streamid.meeting.kept import KeptSpeech
from streamid.meeting.matching import Matcher
from streamid.meeting.people import People
from streamid.meeting.requests import Requests, in_background
from streamid.meeting.revision import Revision, check_speakers
from streamid.models.protocol import Pace
from streamid.models.segmenter import DELAYS, STEP_SECONDS, STEPS_A_BLOCK
from streamid.names import normal_name
from streamid.scoring.gallery import Gallery, Scores
from streamid.scoring.statistics import Statistics
from streamid.tasks.events import Event
from streamid.tasks.task import Block, Steps, Task

_EAGER_SECONDS = 6.0  # until a voice has said this much, every block may settle its name
_MOST_BLOCKS_A_LOOK = 12  # after that, a block for each second that it has said


class Label(Task):
    """`Turn` events: a provisional one for each 240 ms with speech, and final ones within a second.

    Any thread may call `name`, `merge`, `revise`, `speech_of`, `talk_time` and `tell`. They are carried
    out at the stream's `wake()` or its end, or at once if it is over. An answer that is an event,
    other than that of `revise`, also comes with the stream's other events.
    """

    pace = Pace.TURNS

    def __init__(
        self, candidates: Iterable[str] | None = None, *, keep_speech: bool = True, live: bool = True
    ) -> None:
        """`candidates` are the only enrolled people to consider. `speech_of` needs `keep_speech`.

        Without `live` there are no events, and labels come from `revise` alone.
        """
        self._matcher = Matcher(candidates)
        self._keep_speech, self._live = keep_speech and live, live
        self._kept = KeptSpeech()
        self._observed: deque[Observation] = deque()
        self._unsettled: deque[tuple[Floats, int] | None] = deque([None] * DELAYS, DELAYS)
        self._time = 0.0
        self._due = -DELAYS
        """The number of the latest block with final labels."""
        self._blocks_to_look: dict[Voice, int] = {}
        """For those who are speaking. A turn starts with a look."""
        self._requests = Requests()

    def start(self, gallery: Gallery | None, config: Config) -> None:
        super().start(gallery, config)
        assert gallery is not None
        self._matcher.start(gallery, config.decisions)
        self.follow(lambda: gallery)
        self._people = People(self._matcher, gallery.positions)
        self._observer = Observer(gallery.ensemble, config.recognition)
        self._recorder = recorder = Recorder(self._observer.traits, self._observer.sizes)
        self._tracker = Tracker(
            recorder.history, recorder.scales, self._observer.priors, self._people.may_join
        )

    def follow(self, gallery: Callable[[], Gallery | None]) -> None:
        """Where to learn who is enrolled, so that `revise` names nobody who was removed since the end."""
        self._gallery = gallery

    def name(self, speaker: str, name: str) -> Future[Relabel]:
        """Give a label a name for the rest of this meeting. Nothing is stored."""
        return self._requests.put(
            lambda: self._people.name(normal_name(speaker), normal_name(name), self._time)
        )

    def merge(self, speaker: str, into: str) -> Future[Relabel]:
        """Declare that two labels are one person, who keeps the second."""
        return self._requests.put(
            lambda: self._people.merge(normal_name(speaker), normal_name(into), self._time)
        )

    def revise(self, speakers: int | None = None) -> Future[Timeline]:
        """The best labels for the meeting so far, with this many people if that is known.

        The work is done on another thread, and changes no live label.
        """

        def snapshot() -> Revision:
            check_speakers(speakers)
            gallery = self._gallery()
            assert gallery is not None
            return Revision(self._tracker, self._people, self._matcher, gallery, self._time)

        return in_background(self._requests.put(snapshot), lambda revision: revision.timeline(speakers))

    def speech_of(self, speaker: str) -> Future[list[Clip]]:
        """The latest speech under a label, for `Recognizer.enroll`."""
        return self._requests.put(
            lambda: self._kept.clips(self._people.voices(normal_name(speaker)), self._tracker.voice_of)
        )

    def talk_time(self) -> Future[TalkTime]:
        return self._requests.put(self._talk_time)

    def tell(self, event: Event) -> Future[Event]:
        """Put an event of your own among the stream's."""
        return self._requests.put(lambda: event)

    def prepare(self, blocks: Sequence[Block]) -> None:
        if heard := [block for block in blocks if len(block.samples)]:
            self._observed += self._observer(heard)

    def hear(self, block: Block) -> Steps:
        if not len(block.samples):
            return []
        if not self._observed:
            self.prepare([block])
        self._time = block.end
        self._unsettled.append((block.samples.copy(), block.rate) if self._keep_speech else None)
        events = yield from self._advance(self._observed.popleft(), block.statistics)
        return [*events, *self._provisional()] if self._live else events

    def attend(self, time: float) -> Steps:
        yield from ()
        return self._requests.answer()

    def finish(self, time: float) -> Steps:
        self._time = time
        events: list[Event] = []
        for _ in range(DELAYS - 1):
            self._unsettled.append(None)
            events += yield from self._advance(self._observer.silence(), Statistics())
        events += self._requests.answer(last=True)
        self.result = self._talk_time()
        return events

    def close(self) -> None:
        """The stream is over, however it ended: answer what waits, and later requests at once."""
        self._requests.answer(last=True)

    def _advance(self, observation: Observation, statistics: Statistics) -> Steps:
        """Take a block, and make final the labels of the one that is due."""
        tracker = self._tracker
        self._recorder.add(observation)
        self._due += 1
        events: list[Event] = []
        for gone, kept in tracker.hear(Statistics.total([statistics])):
            events += self._people.join(gone, kept, self._time)
            self._kept.forget(gone)
        if not self._live:
            return events
        main, second = tracker.speakers[DUE * STEPS_A_BLOCK :][:STEPS_A_BLOCK].T.tolist()
        speaking = [tracker.voices[who] for who in sorted({*main, *second} - {NOBODY})]
        self._blocks_to_look = {voice: self._blocks_to_look.get(voice, 0) - 1 for voice in speaking}
        for voice in speaking:
            if self._blocks_to_look[voice] <= 0 or voice.pooled is None:
                events += yield from self._look(voice)
        alone = main[0] != NOBODY and len(set(main)) == 1 and max(second) == NOBODY
        if alone and self._unsettled[0] and tracker.voice_of(self._due):
            self._kept.add(tracker.voices[main[0]], self._due, *self._unsettled[0])
        doubted = yield from self._doubted(speaking)
        return [*events, *self._final(main, second, doubted)]

    def _look(self, voice: Voice) -> Steps:
        (scores,) = yield [statistics := self._tracker.statistics(voice)]
        seconds = statistics.seconds
        self._blocks_to_look[voice] = (
            1 if seconds <= _EAGER_SECONDS else min(round(seconds), _MOST_BLOCKS_A_LOOK)
        )
        return [*self._people.recognize(voice, scores, seconds, self._time)]

    def _doubted(self, speaking: list[Voice]) -> Generator[list[Statistics], list[Scores], set[Voice]]:
        """The named voices whose latest words may be someone else's."""
        named, odds = list(filter(self._people.is_recognized, speaking)), self._tracker.newcomer_odds
        if not named:
            return set()
        words = [self._tracker.latest_words(voice) for voice in named]
        return {
            voice
            for voice, said, scores in zip(named, words, (yield words), strict=True)
            if not self._people.vouches(voice, scores, said.seconds, odds)
        }

    def _final(self, main: list[int], second: list[int], doubted: set[Voice]) -> list[Turn]:
        """A label's stretches are joined, though it be main, then second, or stand for two voices."""
        voices, people = self._tracker.voices, self._people
        labels = {
            who: None if voices[who] in doubted else people.label(voices[who])
            for who in dict.fromkeys(main + second)
            if who != NOBODY
        }
        turns = []
        for label, who in {label: who for who, label in labels.items()}.items():
            active = [
                any(labels.get(one, "") == label for one in pair) for pair in zip(main, second, strict=True)
            ]
            for speaks, run in groupby(range(STEPS_A_BLOCK), active.__getitem__):
                steps = list(run)
                start, end = self._seconds(steps[0]), self._seconds(steps[-1] + 1)
                if speaks and start < end:
                    turns.append(
                        Turn(
                            self._time,
                            start,
                            end,
                            label,
                            label is not None and people.is_enrolled(voices[who]),
                            final=True,
                        )
                    )
                    people.talk.add(turns[-1])
        return sorted(turns, key=lambda turn: turn.start)

    def _provisional(self) -> list[Turn]:
        tracker = self._tracker
        main = tracker.speakers[(DUE + 1) * STEPS_A_BLOCK :, 0].tolist()
        last = max((step for step in range(-STEPS_A_BLOCK, 0) if main[step] != NOBODY), default=None)
        if last is None:
            return []
        first = last = last + len(main)
        while first and main[first - 1] == main[last]:
            first -= 1
        voice: Voice | None = tracker.voices[main[last]]
        if tracker.newcomer is not None:
            voice, first = None, min(last, max(first, (tracker.newcomer - DUE - 1) * STEPS_A_BLOCK))
        start, end = self._seconds(STEPS_A_BLOCK + first), self._seconds(STEPS_A_BLOCK + last + 1)
        label, enrolled = self._people.guess(voice), self._people.is_enrolled(voice)
        return [Turn(self._time, start, end, label, enrolled, final=False)] if start < end else []

    def _seconds(self, step: int) -> float:
        """Of a step, counted from the start of the block that is due."""
        return min(round(self._due * BLOCK_SECONDS + step * STEP_SECONDS, 3), self._time)

    def _talk_time(self) -> TalkTime:
        return TalkTime(self._time, self._people.talk.ranked())
