"""A websocket that can cost the server little until it has shown a credential."""

from collections.abc import Awaitable, Callable

from websockets import CloseCode
from websockets.asyncio.server import ServerConnection
from websockets.frames import DATA_OPCODES, Frame
from websockets.protocol import Event

Route = Callable[[], Awaitable[None]]

_LARGEST_PONG = 131


class Connection(ServerConnection):
    session: Route
    """Chosen during the handshake."""
    on_data: Callable[[], None] | None = None
    """Called as a message arrives, which for a large one takes a while."""
    intercept: Callable[[bytes], None] | None = None
    """Gets what arrives in place of the library, which it can reach by `parse`."""
    _lobby: Lobby | None = None
    _allowance = 0
    _held = b""
    _has_spoken = False

    def await_token(self, lobby: Lobby, allowance: int) -> None:
        """Read only this many bytes until `trust`.

        A limit on each message would refuse the audio that a browser sends right behind its token.
        """
        self._lobby, self._allowance = lobby, allowance
        lobby.enter(self)

    def trust(self) -> None:
        self._leave_lobby()
        if held := self._held:
            self._held = b""
            if not self.recv_messages.paused:
                self.transport.resume_reading()
            self.data_received(held)

    def turn_away(self, code: CloseCode, reason: str) -> None:
        """Without waiting for the other side, which has no claim on the server's memory."""
        self._leave_lobby()
        self.protocol.fail(code, reason)
        self.send_data()
        self.transport.abort()

    async def send_texts(self, messages: list[bytes]) -> None:
        """In one write, which costs more than the messages do."""
        async with self.send_context():
            for message in messages:
                self.protocol.send_text(message)
            self.transport.write(b"".join(self.protocol.data_to_send()))

    def connection_lost(self, exc: Exception | None) -> None:
        self._leave_lobby()
        self._held = b""
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        (self.intercept or self.parse)(data)

    def parse(self, data: bytes) -> None:
        if self._lobby is None:
            if self.on_data and len(data) > _LARGEST_PONG:
                self.on_data()
            super().data_received(data)
            return
        allowed, excess = data[: self._allowance], data[self._allowance :]
        self._allowance -= len(allowed)
        super().data_received(allowed)
        if excess and self._has_spoken:
            self._held += excess
            self.transport.pause_reading()
        elif excess:
            self.turn_away(CloseCode.MESSAGE_TOO_BIG, "the first message is too large")

    def process_event(self, event: Event) -> None:
        if self._lobby and isinstance(event, Frame) and event.fin and event.opcode in DATA_OPCODES:
            self._has_spoken = True
        super().process_event(event)

    def _leave_lobby(self) -> None:
        if self._lobby:
            self._lobby.leave(self)
            self._lobby = None


class Lobby:
    """Connections that owe a token. The oldest makes way, so silent ones cannot keep a browser out."""

    def __init__(self, places: int) -> None:
        self._places = places
        self._waiting: dict[Connection, None] = {}

    def enter(self, connection: Connection) -> None:
        if len(self._waiting) >= self._places:
            oldest = next(iter(self._waiting))
            oldest.turn_away(CloseCode.TRY_AGAIN_LATER, "over_capacity: too many connections owe a token")
        self._waiting[connection] = None

    def leave(self, connection: Connection) -> None:
        del self._waiting[connection]
