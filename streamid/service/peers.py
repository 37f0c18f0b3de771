"""The other processes: which are alive, keeping in step with them, and asking them things.

Each process announces its changes in numbered frames. One that misses a frame, or has just started, is
sent the whole state instead. So nothing waits on a link, and whatever it loses is made good.
"""

import asyncio
import logging
import secrets
import zlib
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass, field
from itertools import count
from typing import Any, Protocol

from streamid import fast_json
from streamid.errors import StreamIdError
from streamid.service import lifetime
from streamid.service.events import logs

_log = logging.getLogger(__name__)

ID_BYTES = 16
EVERYONE = b"*" * ID_BYTES
_BEAT_SECONDS = 1.0
_MOST_SILENT_BEATS = 5  # counted in our own, so that a process that was held up blames nobody
_GATHER_SECONDS = 0.025
_MEETING_SECONDS = 0.25


Deliver = Callable[[bytes], None]


class Link(Protocol):
    def send(self, frame: bytes) -> None: ...

    def opened(self, deliver: Deliver) -> AbstractAsyncContextManager[None]: ...


def parts(frame: bytes) -> tuple[bytes, bytes, bytes]:
    """The sender, the receiver and the body."""
    return frame[:ID_BYTES], frame[ID_BYTES : 2 * ID_BYTES], frame[2 * ID_BYTES :]


class UnreachableError(StreamIdError):
    code = "unreachable"


class Shared(Protocol):
    """Something of which each process has a part, and knows the others'. All that travels is JSON."""

    def state(self) -> Any: ...

    def restore(self, peer: bytes, state: Any) -> None: ...

    def apply(self, peer: bytes, change: Any) -> None: ...

    def forget(self, peer: bytes) -> None: ...


@dataclass
class _Peer:
    number: int = -1
    in_step: bool = False
    asked_for_state: bool = False
    silent_beats: int = 0
    answers: dict[int, asyncio.Future[Any]] = field(default_factory=dict)


def new_server_id() -> bytes:
    """The first half of its processes' ids."""
    return secrets.token_hex(ID_BYTES // 4).encode()


class Peers:
    """Without a link there are none, and nothing is sent."""

    def __init__(self, link: Link | None = None, server: bytes | None = None) -> None:
        self._link, self._server = link, server or new_server_id()
        self._id = self._server + new_server_id()
        self._known: dict[bytes, _Peer] = {}
        self._unsent: defaultdict[bytes, list[bytes]] = defaultdict(list)
        self._frame_numbers, self._question_numbers = count(), count()
        self._owes_state = False
        self._answering: set[asyncio.Task[None]] = set()
        self.shared: dict[str, Shared] = {}
        self.answerers: dict[str, Callable[[Any], Awaitable[Any]]] = {}

    @property
    def count(self) -> int:
        return len(self._known)

    @property
    def siblings(self) -> list[bytes]:
        """The other workers of this server."""
        return [peer for peer in self._known if peer.startswith(self._server)]

    @asynccontextmanager
    async def joined(self) -> AsyncIterator[None]:
        """Fill `shared` and `answerers` first."""
        if self._link is None:
            yield
            return
        async with self._link.opened(self._receive):
            beating = asyncio.create_task(self._beat())
            try:
                self._send_state()
                await asyncio.sleep(
                    _MEETING_SECONDS
                )  # or the others' calls would be unknown here for a moment
                yield
            finally:
                for task in (beating, *self._answering):
                    task.cancel()
                self._post(EVERYONE, "bye")
                self._link = None

    def announce(self, topic: str, change: object) -> None:
        self._post(EVERYONE, "change", topic, change)

    def tell(self, peer: bytes, topic: str, change: object) -> None:
        """For what is frequent: it is gathered for a moment, and not made good if lost."""
        if self._link:
            if not self._unsent:
                asyncio.get_running_loop().call_later(_GATHER_SECONDS, self._flush)
            self._unsent[peer].append(fast_json.dumps(("change", topic, change)))

    async def ask(self, peer: bytes, topic: str, question: object, seconds: float) -> Any:
        """What the peer's answerer gives. What it raises is raised here."""
        number, answers = next(self._question_numbers), self._known.get(peer, _Peer()).answers
        answers[number] = asyncio.get_running_loop().create_future()
        self._post(peer, "question", topic, number, question)
        try:
            return await asyncio.wait_for(answers[number], seconds)
        except TimeoutError:
            raise UnreachableError("another server did not answer in time") from None
        finally:
            del answers[number]

    def _post(self, receiver: bytes, *message: object) -> None:
        if self._link:
            self._flush()
            self._send(receiver, [fast_json.dumps(message)])

    def _flush(self) -> None:
        while self._unsent:
            self._send(*self._unsent.popitem())

    def _send(self, receiver: bytes, messages: list[bytes]) -> None:
        if self._link is not None:
            number = next(self._frame_numbers) if receiver == EVERYONE else 0
            body = b"[%d,%b]" % (number, b",".join(messages))
            self._link.send(self._id + receiver + zlib.compress(body, 1))

    def _send_state(self) -> None:
        self._owes_state = False
        self._post(EVERYONE, "state", {topic: shared.state() for topic, shared in self.shared.items()})

    def _send_state_soon(self) -> None:
        """Once for all who need it, as after an outage."""
        if not self._owes_state:
            self._owes_state = True
            asyncio.get_running_loop().call_later(_GATHER_SECONDS, self._send_state)

    async def _beat(self) -> None:
        while True:
            await asyncio.sleep(_BEAT_SECONDS)
            self._post(EVERYONE, "beat")
            for sender, peer in list(self._known.items()):
                peer.asked_for_state = False
                peer.silent_beats += 1
                if peer.silent_beats > _MOST_SILENT_BEATS:
                    logs.record("a peer has gone silent", logging.WARNING)
                    self._forget(sender)

    def _forget(self, sender: bytes) -> None:
        for answer in self._known.pop(sender).answers.values():
            if not answer.done():
                answer.set_exception(UnreachableError("another server went away before it answered"))
        for shared in self.shared.values():
            shared.forget(sender)

    def _receive(self, frame: bytes) -> None:
        sender, receiver, body = parts(frame)
        if receiver not in (EVERYONE, self._id):
            return
        try:
            number, *messages = fast_json.loads(zlib.decompress(body))
            if (peer := self._known.get(sender)) is None:
                peer = self._known[sender] = _Peer()
                self._send_state_soon()
            peer.silent_beats = 0
            if receiver == EVERYONE:
                peer.in_step &= number == peer.number + 1
                peer.number = number
            for message in messages:
                self._handle(sender, peer, message)
            if not peer.in_step and not peer.asked_for_state:
                peer.asked_for_state = True
                self._post(sender, "missed")
        except Exception as error:  # its text may quote a name
            _log.error("a frame from a peer could not be read: %s", type(error).__name__)

    def _handle(self, sender: bytes, peer: _Peer, message: list[Any]) -> None:
        match message:
            case ["change", topic, change] if peer.in_step:
                self.shared[topic].apply(sender, change)
            case ["state", states] if not peer.in_step:
                peer.in_step = True
                for topic, state in states.items():
                    self.shared[topic].restore(sender, state)
            case ["missed"]:
                self._send_state_soon()
            case ["question", topic, number, question]:
                self._answering.add(
                    task := asyncio.create_task(self._answer(sender, topic, number, question))
                )
                task.add_done_callback(self._answering.discard)
            case ["answer", number, value] if (answer := peer.answers.get(number)) and not answer.done():
                answer.set_result(value)
            case ["error", number, code, text] if (answer := peer.answers.get(number)) and not answer.done():
                answer.set_exception(error := StreamIdError(text))
                error.code = code
            case ["bye"]:
                self._forget(sender)

    async def _answer(self, sender: bytes, topic: str, number: int, question: Any) -> None:
        try:
            self._post(sender, "answer", number, await self.answerers[topic](question))
        except Exception as failure:
            error = lifetime.explained(failure)
            self._post(sender, "error", number, error.code, str(error))
