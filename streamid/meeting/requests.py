"""Hands work from any thread to the one that runs a task."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from threading import RLock
from typing import Any

from streamid.errors import StreamIdError
from streamid.tasks.events import Event

_background = ThreadPoolExecutor(1, "streamid-revision")


class Requests:
    def __init__(self) -> None:
        self._waiting: list[tuple[Callable[[], Any], Future[Any]]] = []
        self._lock = RLock()  # a future's callback may make another request
        self._over = False

    def put[Answer](self, action: Callable[[], Answer]) -> Future[Answer]:
        """Once the task's thread has left for good, the caller's does the work."""
        future: Future[Answer] = Future()
        with self._lock:
            self._waiting.append((action, future))
            if self._over:
                self.answer()
        return future

    def answer(self, *, last: bool = False) -> list[Event]:
        """Carry out what waits, and give the answers that are events. A refusal goes to its future."""
        events = []
        with self._lock:
            self._over |= last
            while self._waiting:
                action, future = self._waiting.pop(0)
                if not future.set_running_or_notify_cancel():
                    continue
                try:
                    answer = action()
                except StreamIdError as refusal:
                    future.set_exception(refusal)
                    continue
                except Exception as fault:
                    future.set_exception(fault)
                    raise
                future.set_result(answer)
                if isinstance(answer, Event):
                    events.append(answer)
        return events


def in_background[Answer, Result](
    request: Future[Answer], work: Callable[[Answer], Result]
) -> Future[Result]:
    """Work on a request's answer without holding up the thread that runs the streams."""
    future: Future[Result] = Future()

    def run() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(work(request.result()))
            except Exception as error:
                future.set_exception(error)

    request.add_done_callback(lambda _: _background.submit(run))
    return future
