"""A shortcut past the websocket library's parser, which costs more than a call's small messages do."""

from websockets.frames import apply_mask  # type: ignore[attr-defined]

_TEXT, _BINARY, _PING, _PONG = 0x81, 0x82, 0x89, 0x8A  # each unfragmented
_MASKED = 0x80
_TWO_BYTE_LENGTH = 126


class Unframer:
    """Takes a client's bytes until its first unusual frame; the library must get all from there on."""

    def __init__(self, most_bytes: int) -> None:
        self._most_bytes = most_bytes
        self.messages: list[str | bytes] = []
        """The reader takes them out."""
        self.unparsed = b""
        self.stopped = False

    def feed(self, data: bytes) -> bytes:
        """The pings and pongs among these bytes, still framed."""
        data, start, controls = self.unparsed + data, 0, []
        size = len(data)
        while not self.stopped and start + 6 <= size:
            kind, length, body = data[start], data[start + 1] - _MASKED, start + 6
            if length == _TWO_BYTE_LENGTH:
                length, body = data[start + 2] << 8 | data[start + 3], body + 2
            elif length > _TWO_BYTE_LENGTH:
                length = -1
            if not 0 <= length <= self._most_bytes or kind not in (_TEXT, _BINARY, _PING, _PONG):
                self.stopped = True
                break
            if (end := body + length) > size:
                break
            if kind >= _PING:
                controls.append(data[start:end])
            else:
                payload = apply_mask(data[body:end], data[body - 4 : body])
                try:
                    self.messages.append(payload.decode() if kind == _TEXT else payload)
                except UnicodeDecodeError:
                    self.stopped = True
                    break
            start = end
        self.unparsed = data[start:]
        return b"".join(controls)
