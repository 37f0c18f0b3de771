"""Asterisk's chan_websocket, with JSON or plain-text control."""

from typing import Any

from streamid.audio.formats import AudioFormat
from streamid.errors import UsageError
from streamid.server.telephony.carriers.adapter import Adapter, CodecError, json_object
from streamid.server.telephony.carriers.fields import Fields, Pairs, decoded, pairs_of

FORMATS = {
    "ulaw": AudioFormat(8000, "mulaw"),
    "alaw": AudioFormat(8000, "alaw"),
    "slin": AudioFormat(8000),
    **{
        f"slin{rate // 1000}": AudioFormat(rate)
        for rate in (12_000, 16_000, 24_000, 32_000, 44_100, 48_000, 96_000, 192_000)
    },
}
_HARMLESS_IN_QUERY = {"mode", "track", "mix"}


def format_named(codec: str) -> AudioFormat:
    if codec not in FORMATS:
        raise CodecError.naming(codec, "ulaw, alaw, slin or slin16")
    return FORMATS[codec]


class Asterisk(Adapter):
    name = "asterisk"
    _leftover: str | None = None

    def _take_query(self, query: Pairs) -> None:
        """Asterisk keeps a dial string's `v()` for later calls, so the query may be about another caller."""
        (asked := Fields()).add(query := list(query))
        self._leftover = min(asked.names - _HARMLESS_IN_QUERY, default=None)
        if self._leftover is None:
            super()._take_query(query)

    def _read(self, message: str | bytes) -> bytes:
        if isinstance(message, bytes):
            self._started()
            return message
        control = json_object(message) if message.lstrip().startswith("{") else _plain(message)
        if control["event"] == "MEDIA_START":
            # Not `connection_id`, which is the same for every call.
            self._call = control.get("channel_id") or control.get("channel")
            if "channel_variables" in control:
                self._fields.add(pairs_of(decoded(message)["channel_variables"]), shared=True)
            if self._leftover:
                raise UsageError(
                    f"`{self._leftover}` in the URL may be an earlier call's: use "
                    f"Set(__STREAMID_{self._leftover.upper()}=...) in place of v(), and restart Asterisk"
                )
            self._begin(format_named(control["format"]))
        elif control["event"] == "DTMF_END":
            self._press(control["digit"])
        elif self.facts is None:
            raise KeyError("MEDIA_START")
        return b""


def _plain(message: str) -> dict[str, Any]:
    event, *pairs = message.split()
    return dict(pair.partition(":")[::2] for pair in pairs) | {"event": event}
