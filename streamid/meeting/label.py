"""The task that labels a meeting."""

from collections import deque
from collections.abc import Iterable
from concurrent.futures import Future

from streamid.audio.clips import Clip
from streamid.compute.arrays import Floats
from streamid.config import Config
from streamid.frontend.framing import BLOCK_FRAMES
from streamid.frontend.spectra import FRAME_RATE
from streamid.meeting.activity import LOOK_AHEAD, Activity
from streamid.meeting.events import Relabel, TalkTime, Turn
from streamid.meeting.kept import KeptSpeech
from streamid.meeting.matching import Matcher
from streamid.meeting.people import People
from streamid.meeting.requests import Requests
from streamid.meeting.similarity import Similarity
from streamid.meeting.tracker import Tracker
from streamid.models.protocol import Pace
from streamid.names import normal_name
from streamid.scoring.gallery import Gallery
from streamid.tasks.events import Event
from streamid.tasks.ranking import Candidates
from streamid.tasks.task import Block, Steps, Task

_EAGER_SECONDS = 4.0  # until a voice has said this much, every block may settle its name
_MOST_BLOCKS_A_LOOK = 12  # after that, a block for each second that it has said


class Label(Task):
    """`Turn` events: a provisional one for each 240 ms with speech, and final ones within a second.

    Any thread may call `name`, `merge`, `speech_of`, `talk_time` and `tell`. They are carried out
    at the stream's `wake()` or its end, or at once if it is over. An answer that is
    an event also comes with the stream's other events.
    """

    pace = Pace.TURNS

    def __init__(self, candidates: Iterable[str] | None = None, *, keep_speech: bool = True) -> None:
        """`candidates` are the only enrolled people to consider. `speech_of` needs `keep_speech`."""
        self._candidates = Candidates(candidates)
        self._keep_speech = keep_speech
        self._activity = Activity()
        self._kept = KeptSpeech()
        self._unsettled: deque[tuple[int, Floats, int]] = deque()
        self._time = 0.0
        self._blocks_to_look = 1
        self._requests = Requests()

    def start(self, gallery: Gallery | None, config: Config) -> None:
        super().start(gallery, config)
        assert gallery is not None
        self._candidates.require_enrolled(gallery)
        self._tracker = Tracker(Similarity(gallery.ensemble))
        self._people = People(Matcher(self._candidates, config.decisions.false_name_rate), gallery.positions)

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

    def speech_of(self, speaker: str) -> Future[list[Clip]]:
        """The latest speech under a label, for `Recognizer.enroll`."""
        return self._requests.put(lambda: self._kept.clips(self._people.voices(normal_name(speaker))))

    def talk_time(self) -> Future[TalkTime]:
        return self._requests.put(self._talk_time)

    def tell(self, event: Event) -> Future[Event]:
        """Put an event of your own among the stream's."""
        return self._requests.put(lambda: event)

    def hear(self, block: Block) -> Steps:
        if not len(block.samples):
            return []
        self._time = block.end
        first_frame = self._activity.heard
        onset, pause = self._activity.hear(block.speech)
        if block.statistics.seconds:
            self._tracker.hear(block.statistics, onset, pause / FRAME_RATE)
            self._blocks_to_look = 0 if pause > LOOK_AHEAD else self._blocks_to_look - 1
            if self._keep_speech:
                self._unsettled.append((first_frame, block.samples.copy(), block.rate))
        else:
            self._tracker.hear_silence()
        events = yield from self._settle(self._activity.heard - LOOK_AHEAD)
        return [*events, self._provisional()] if block.statistics.seconds else events

    def attend(self, time: float) -> Steps:
        yield from ()
        return self._requests.answer()

    def finish(self, time: float) -> Steps:
        self._time = time
        events: list[Event] = []
        while self._activity.settled < self._activity.heard:
            events += yield from self._settle(self._activity.settled + BLOCK_FRAMES)
        events += self._requests.answer(last=True)
        self.result = self._talk_time()
        return events

    def close(self) -> None:
        """The stream is over, however it ended: answer what waits, and later requests at once."""
        self._requests.answer(last=True)

    def _settle(self, until: int) -> Steps:
        """Make the labels final up to this frame."""
        tracker = self._tracker
        events: list[Event] = []
        if change := tracker.change:
            self._activity.part_before(change.segment.onset)
        if change and change.segment.onset < until:
            events += self._final(change.segment.onset)
            for gone, kept in tracker.accept(change, self._people.may_join):
                events += self._people.join(gone, kept, self._time)
                self._kept.forget(gone)
            self._blocks_to_look = 0
        if self._blocks_to_look <= 0:
            (scores,) = yield [statistics := tracker.statistics()]
            events += self._people.recognize(tracker.current, scores, statistics.seconds, self._time)
            eager = statistics.seconds <= _EAGER_SECONDS
            self._blocks_to_look = 1 if eager else min(round(statistics.seconds), _MOST_BLOCKS_A_LOOK)
        events += self._final(until)
        while self._unsettled and self._unsettled[0][0] < until:
            self._kept.add(tracker.current, *self._unsettled.popleft()[1:])
        return events

    def _final(self, until: int) -> list[Turn]:
        voice, turns = self._tracker.current, []
        for first, last in self._activity.settle(until):
            start, end = first / FRAME_RATE, min(last / FRAME_RATE, self._time)
            if start < end:
                label = self._people.label(voice)
                turns.append(Turn(self._time, start, end, label, self._people.is_enrolled(voice), final=True))
                self._people.talk.add(turns[-1])
        return turns

    def _provisional(self) -> Turn:
        change, (first, last) = self._tracker.change, self._activity.latest()
        voice = change.voice if change else self._tracker.current
        start = max(first, change.segment.onset if change else 0) / FRAME_RATE
        label, enrolled = self._people.guess(voice), self._people.is_enrolled(voice)
        return Turn(self._time, start, min(last / FRAME_RATE, self._time), label, enrolled, final=False)

    def _talk_time(self) -> TalkTime:
        return TalkTime(self._time, self._people.talk.ranked())
