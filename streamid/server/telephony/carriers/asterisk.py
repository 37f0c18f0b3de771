"""Asterisk's chan_websocket, with JSON or plain-text control."""

from typing import Any

from streamid.audio.formats import AudioFormat
from streamid.server.telephony.carriers.adapter import Adapter, CodecError, json_object
from streamid.server.telephony.carriers.parameters import normalised

FORMATS = {
    "ulaw": AudioFormat(8000, "mulaw"),
    "alaw": AudioFormat(8000, "alaw"),
    "slin": AudioFormat(8000),
    **{
        f"slin{rate // 1000}": AudioFormat(rate)
        for rate in (12_000, 16_000, 24_000, 32_000, 44_100, 48_000, 96_000, 192_000)
    },
}


def format_named(codec: str) -> AudioFormat:
    if codec not in FORMATS:
        raise CodecError.naming(codec, "ulaw, alaw, slin or slin16")
    return FORMATS[codec]


class Asterisk(Adapter):
    name = "asterisk"

    def _read(self, message: str | bytes) -> bytes:
        if isinstance(message, bytes):
            self._started()
            return message
        control = json_object(message) if message.lstrip().startswith("{") else _plain(message)
        if control["event"] == "MEDIA_START":
            self._call = control.get("channel_id") or control.get("connection_id")
            # A dialplan has variables of its own, such as MODE, so most need the prefix.
            for key, value in normalised(control.get("channel_variables") or {}).items():
                if key in ("claim", "enroll") or key.startswith("streamid_"):
                    self._fields[key.removeprefix("streamid_")] = value
            self._begin(format_named(control["format"]))
        elif control["event"] == "DTMF_END":
            self._press(control["digit"])
        elif self.facts is None:
            raise KeyError("MEDIA_START")
        return b""


def _plain(message: str) -> dict[str, Any]:
    event, *pairs = message.split()
    return dict(pair.partition(":")[::2] for pair in pairs) | {"event": event}
