"""Asterisk's AudioSocket: a type byte, a big-endian length of two bytes, and a payload."""

import uuid

from streamid.errors import AudioError, UsageError
from streamid.server.telephony.carriers.adapter import Adapter, CodecError
from streamid.server.telephony.carriers.asterisk import format_named

HEADER_BYTES = 3
HANG_UP = bytes(HEADER_BYTES)

_END, _ID, _SILENCE, _DIGIT, _ERROR = 0x00, 0x01, 0x02, 0x03, 0xFF
_CODECS = dict(enumerate("slin slin12 slin16 slin24 slin32 slin44 slin48 slin96 slin192".split(), 0x10))


def payload_bytes(header: bytes) -> int:
    return int.from_bytes(header[1:], "big")


class AudioSocket(Adapter):
    """Takes whole messages. The call starts with its first audio, whose type gives the format."""

    name = "audiosocket"
    _audio_type: int | None = None

    def _read(self, message: str | bytes) -> bytes:
        if not isinstance(message, bytes) or len(message) < HEADER_BYTES:
            raise TypeError
        kind, payload = message[0], message[HEADER_BYTES:]
        if kind == self._audio_type:
            return payload
        if kind in (_END, _ERROR):
            self.stopped = True
        elif self._call is None:
            if kind != _ID:
                raise UsageError("an AudioSocket call must begin with its UUID")
            self._call = str(uuid.UUID(bytes=payload))
        elif kind == _DIGIT:
            self._press(payload.decode("ascii"))
        elif kind != _SILENCE:
            self._start(kind)
            return payload
        return b""

    def _start(self, kind: int) -> None:
        if kind not in _CODECS:
            raise CodecError.naming(f"type {kind:#04x}", "signed linear audio")
        if self._audio_type is not None:
            raise AudioError("the sample rate changed in mid-call")
        override = self._settings.audiosocket and self._settings.audiosocket.format
        self._begin(format_named(override or _CODECS[kind]))
        self._audio_type = kind
