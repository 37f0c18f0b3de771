"""Many live streams on one event loop, with their arithmetic batched on a worker thread."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Protocol, Self

from streamid.audio.formats import AudioFormat
from streamid.config import Config
from streamid.engine.follower import StoreFollower
from streamid.engine.jobs import Job
from streamid.engine.pipeline import Pipeline
from streamid.engine.roster import Roster
from streamid.engine.stream import BATCH_BLOCKS, Chunk, Intake
from streamid.errors import CapacityError, UsageError
from streamid.scoring.gallery import Gallery
from streamid.tasks.events import Event
from streamid.tasks.task import Task

_log = logging.getLogger(__name__)


_WAITING_BLOCKS = 32  # of audio a stream, past which `send` waits
_WAITING_EVENTS = 256  # unread, past which a stream is not analysed
_STUCK_SECONDS = 10.0  # in one batch, which takes the slowest model a second or two
_PRETRAINED_BATCH = 4  # streams; more would hardly be faster, and the first would wait for the last
_PRETRAINED_BLOCKS = 16  # of one stream in a turn
# Live streams fall due one by one, and waiting fills a batch. A busy engine needs that the most.
_GATHER_SECONDS, _BUSY_GATHER_SECONDS = 0.02, 0.06


class Host(Protocol):
    """What an engine needs of a `Recognizer`, which has the people and the rules about them."""

    config: Config
    pipeline: Pipeline
    roster: Roster

    def warm_up(self) -> None: ...

    def upkeep(self) -> None: ...

    def start(self, task: Task) -> None: ...

    def note(self, events: list[Event]) -> None: ...

    def stores(self, task: Task) -> bool: ...

    def conclude(self, task: Task, time: float) -> list[Event]: ...

    def adapt(self, task: Task) -> None: ...


class LiveStream:
    """`send` audio, iterate over events, and `finish`. Get one from `Engine.open`.

    Nothing is dropped: `send` waits while the engine is behind or events go unread, so read
    events in a task of their own.
    """

    def __init__(self, engine: Engine, intake: Intake, host: Host) -> None:
        self.engine, self._intake, self._host = engine, intake, host
        self.task = intake.track.task
        self._most_waiting = _WAITING_BLOCKS * intake.block_bytes
        self._events: deque[Event] = deque()
        self._changed = asyncio.Event()
        self._queued = False
        self._due_since = 0.0
        self._over = False
        self._error: Exception | None = None
        self._writes: list[asyncio.Task[list[Event]]] = []
        self._thread = engine._worker
        """The one that may be running it."""

    @property
    def seconds(self) -> float:
        """Of audio analysed."""
        return self._intake.track.seconds

    @property
    def result(self) -> Event | None:
        """The outcome so far. Once the stream is finished it is final, whenever it came as an event."""
        return self.task.result

    @property
    def speaking(self) -> bool:
        """Whether the latest block had speech."""
        return self._intake.track.speaking

    async def send(self, chunk: Chunk) -> None:
        if self._error is not None:
            raise self._error
        intake = self._intake
        intake.append(chunk)
        if len(intake.waiting) >= intake.bytes_wanted:
            self._offer()
            while len(intake.waiting) > self._most_waiting:
                await self._change()

    def wake(self) -> None:
        """Have the task attend to any request made of it, without waiting for audio."""
        self._intake.woken = True
        self._offer()

    def finish(self) -> None:
        """No more audio. Iteration ends after the last events."""
        self._intake.ended = True
        self._offer()

    def close(self) -> None:
        """Abandon the stream: waiting audio is dropped, and nothing is stored or learned from it."""
        self._end(None)

    async def write(self, change: Callable[[], list[Event]]) -> list[Event]:
        """Change the store, off the loop. Once begun it completes, even while the engine stops."""
        self._writes.append(write := self.engine._spawn(asyncio.to_thread(change)))
        events = await asyncio.shield(write)
        await self.engine.catch_up()
        return events

    async def written(self) -> list[Event]:
        """What its writes have given, once those that have begun are over."""
        outcomes = await asyncio.gather(*map(asyncio.shield, self._writes), return_exceptions=True)
        return [event for events in outcomes if isinstance(events, list) for event in events]

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Event:
        while not self._events:
            if self._over:
                raise self._error or StopAsyncIteration
            await self._change()
        event = self._events.popleft()
        if len(self._events) == _WAITING_EVENTS - 1:
            self._offer()
        return event

    async def _change(self) -> None:
        self._changed.clear()
        await self._changed.wait()

    def _offer(self) -> None:
        """Join the engine's queue if there is work, and room for its results."""
        intake = self._intake
        due = intake.ended or intake.woken or len(intake.waiting) >= intake.bytes_wanted
        if due and not self._queued and not self._over and len(self._events) < _WAITING_EVENTS:
            self._queued, self._due_since = True, time.monotonic()
            self.engine._enqueue(self, hurry=intake.ended or len(intake.waiting) > 2 * intake.block_bytes)

    def _deliver(self, job: Job) -> None:
        if self._over:
            return
        self._events += job.events
        self._host.note(job.events)
        if job.error is not None:
            self._end(job.error)
        elif not job.last:
            self._intake.settle()
            self._queued = False
            self._offer()
            self._changed.set()
        elif self._host.stores(self.task):
            self.engine._spawn(self._store())
        else:
            if self.task.config.adaptation.enabled:
                self.engine._spawn(asyncio.to_thread(self._host.adapt, self.task))
            self._end(None)

    async def _store(self) -> None:
        if self._over:
            return
        try:
            self._events += await self.write(lambda: self._host.conclude(self.task, self.seconds))
        except Exception as error:
            self._end(error)
        else:
            self._end(None)

    def _end(self, error: Exception | None) -> None:
        if not self._over:
            self._over, self._error = True, error
            self._intake.ended = True
            self._intake.waiting.clear()
            self.engine._streams.discard(self)
            self._thread.submit(self._intake.track.close)
            self._changed.set()


class Engine:
    """Use as `async with Engine(recognizer) as engine`, then `await engine.open(...)`."""

    def __init__(self, recognizer: Host) -> None:
        self.recognizer = recognizer
        self._lag = self._slow_lag = 0.0
        self._running_since: dict[ThreadPoolExecutor, float] = {}
        self._streams: set[LiveStream] = set()
        self._due: deque[LiveStream] = deque()
        self._any_due, self._hurry = asyncio.Event(), asyncio.Event()
        self._worker = ThreadPoolExecutor(1, "streamid")
        # A stream that needs the pretrained model finishes its turn here, and the others go on.
        self._slow_worker = ThreadPoolExecutor(1, "streamid-pretrained")
        self._slow: asyncio.Queue[tuple[LiveStream, Job]] = asyncio.Queue()
        self._loops: list[asyncio.Task[None]] = []
        self._writes: set[asyncio.Task[Any]] = set()
        self._follower = StoreFollower(recognizer.roster, recognizer.upkeep)

    @property
    def stream_count(self) -> int:
        return len(self._streams)

    @property
    def lag(self) -> float:
        """Seconds from the latest batch falling due to its events, without the wait that fills it."""
        return max(self._lag, self._slow_lag)

    @property
    def is_stuck(self) -> bool:
        return any(time.monotonic() - since > _STUCK_SECONDS for since in self._running_since.values())

    @property
    def store_is_away(self) -> bool:
        return self._follower.store_is_away

    async def __aenter__(self) -> Self:
        await asyncio.get_running_loop().run_in_executor(self._worker, self.recognizer.warm_up)
        self._loops = [asyncio.create_task(run()) for run in (self._run, self._run_slow, self._follower.run)]
        return self

    async def __aexit__(self, *_: object) -> None:
        loops, self._loops = self._loops, []
        while self._writes:
            await asyncio.wait(self._writes)
        for loop in loops:
            loop.cancel()
        await asyncio.gather(*loops, return_exceptions=True)
        for stream in list(self._streams):
            stream._end(UsageError("the engine has stopped"))
        for thread in (self._worker, self._slow_worker):
            await asyncio.to_thread(thread.shutdown)

    async def open(
        self, task: Task, audio_format: AudioFormat | None = None, *, host: Host | None = None
    ) -> LiveStream:
        """Start a stream, which knows everyone enrolled before this call. `host` gives it narrower rights."""
        if self._loops:
            await self._follower.catch_up()
        if not self._loops:
            raise UsageError("the engine is not running; use `async with Engine(...)`")
        if len(self._streams) >= (limit := self.recognizer.config.server.max_streams):
            raise CapacityError(f"already serving {limit} streams, the most allowed")
        (host := host or self.recognizer).start(task)
        stream = LiveStream(self, Intake(host.pipeline, task, audio_format or AudioFormat()), host)
        self._streams.add(stream)
        return stream

    async def catch_up(self) -> None:
        """Take in the store's changes now, and not within the second."""
        await self._follower.catch_up()

    def _enqueue(self, stream: LiveStream, *, hurry: bool) -> None:
        self._due.append(stream)
        self._any_due.set()
        if hurry or len(self._due) >= min(BATCH_BLOCKS, len(self._streams)):
            self._hurry.set()

    def _spawn[Result](self, write: Coroutine[None, None, Result]) -> asyncio.Task[Result]:
        task = asyncio.create_task(write)
        self._writes.add(task)
        task.add_done_callback(self._writes.discard)
        return task

    async def _run(self) -> None:
        loop = asyncio.get_running_loop()
        while True:
            await self._any_due.wait()
            gathering = _BUSY_GATHER_SECONDS if len(self._streams) > BATCH_BLOCKS else _GATHER_SECONDS
            timer = loop.call_later(self._due[0]._due_since + gathering - time.monotonic(), self._hurry.set)
            await self._hurry.wait()
            timer.cancel()
            streams = [self._due.popleft() for _ in range(min(BATCH_BLOCKS, len(self._due)))]
            if not self._due:
                self._any_due.clear()
                self._hurry.clear()
            if not (streams := [stream for stream in streams if not stream._over]):
                continue
            # Equal shares: a client that sends a file at once cannot delay live calls.
            pipeline, share = self.recognizer.pipeline, BATCH_BLOCKS // len(streams)
            share = min(share, _PRETRAINED_BLOCKS) if pipeline.pretrained else share
            jobs = [stream._intake.take(share) for stream in streams]
            began = time.monotonic()
            await self._process(self._worker, pipeline.begin, jobs)
            self._lag = time.monotonic() - min(began, streams[0]._due_since + gathering)
            for stream, job in zip(streams, jobs, strict=True):
                if job.question is None or job.error is not None:
                    stream._deliver(job)
                elif not stream._over:
                    stream._thread, stream._due_since = self._slow_worker, time.monotonic()
                    self._slow.put_nowait((stream, job))

    async def _run_slow(self) -> None:
        while True:
            waiting = [await self._slow.get()]
            waiting += [
                self._slow.get_nowait() for _ in range(min(_PRETRAINED_BATCH - 1, self._slow.qsize()))
            ]
            if waiting := [(stream, job) for stream, job in waiting if not stream._over]:
                jobs = [job for _, job in waiting]
                await self._process(self._slow_worker, self.recognizer.pipeline.complete, jobs)
                self._slow_lag = time.monotonic() - waiting[0][0]._due_since
            for stream, job in waiting:
                stream._thread = self._worker
                stream._deliver(job)
            if self._slow.empty():
                self._slow_lag = 0.0

    async def _process(
        self, thread: ThreadPoolExecutor, work: Callable[[list[Job], Gallery | None], object], jobs: list[Job]
    ) -> None:
        self._running_since[thread] = time.monotonic()
        try:
            await asyncio.get_running_loop().run_in_executor(
                thread, work, jobs, self.recognizer.roster.gallery
            )
        except Exception as error:
            _log.exception("a batch failed")
            for job in jobs:
                job.error = error
        del self._running_since[thread]
