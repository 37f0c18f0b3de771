"""The native protocol's two framings: msgpack maps, or JSON text with bare binary audio."""

from contextlib import suppress
from itertools import count
from typing import Any

import msgpack

from streamid import fast_json
from streamid.errors import StreamIdError, UsageError
from streamid.service.lifetime import TooLargeError

# Parsing holds up every stream, and costs most for each list or map.
LARGEST_CONTROL = 1 << 20
_MOST_ITEMS = 100_000
_MOST_CONTAINERS = 1008  # a `words` message has a map for each word
_MOST_BRACKETS = 20_000  # names may hold them too


class Wire:
    """A stream keeps the framing of its first message."""

    def __init__(self, *, json: bool) -> None:
        self.json = json

    def encode(self, message: dict[str, Any]) -> bytes:
        """Send it as text if `json`."""
        encoded: bytes = fast_json.dumps(message) if self.json else msgpack.packb(message)
        return encoded

    def error(self, error: StreamIdError) -> str | bytes:
        encoded = self.encode({"type": "error"} | error.to_dict())
        return encoded.decode() if self.json else encoded

    def decode(self, data: str | bytes) -> dict[str, Any]:
        """A map with a `type`; for `audio`, with bytes under `data`."""
        if self.json and isinstance(data, bytes):
            return {"type": "audio", "data": data}
        try:
            message = _from_json(data) if isinstance(data, str) else _from_msgpack(data)
        except ValueError, msgpack.OutOfData:
            kind = (
                "text message is not JSON"
                if isinstance(data, str)
                else "binary message is not one msgpack map"
            )
            raise UsageError(f"a {kind}") from None
        if not isinstance(message, dict) or not isinstance(message.get("type"), str):
            raise UsageError("a message must be a map with a `type`")
        if message["type"] != "audio":
            _require_small(data)
        elif not isinstance(message.get("data"), bytes):
            raise UsageError("an audio message needs binary `data`; after a JSON start, send bare binary")
        return message


def _require_small(data: str | bytes) -> None:
    if len(data) > LARGEST_CONTROL:
        raise TooLargeError(f"a message other than audio may have {LARGEST_CONTROL} bytes")


def _from_json(text: str) -> Any:
    _require_small(text)
    _require_flat(text.count("[") + text.count("{"), _MOST_BRACKETS)
    return fast_json.loads(text)


def _from_msgpack(data: bytes) -> Any:
    with suppress(ValueError):
        return _unpacked(data, most_items=0)  # audio, the only large message, has no list
    _require_small(data)
    # A list is allocated at its announced length, so first see that its items are there.
    unpacker = msgpack.Unpacker()
    unpacker.feed(data)
    unpacker.skip()
    return _unpacked(data, _MOST_ITEMS)


def _unpacked(data: bytes, most_items: int) -> Any:
    containers = count(1)

    def counted(container: object) -> object:
        _require_flat(next(containers), _MOST_CONTAINERS)
        return container

    return msgpack.unpackb(
        data, max_array_len=most_items, max_map_len=100, list_hook=counted, object_hook=counted
    )


def _require_flat(containers: int, most: int) -> None:
    if containers > most:
        raise UsageError("a message has too many lists or maps")
