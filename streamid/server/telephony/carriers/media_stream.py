"""The protocol that Twilio and Telnyx share: JSON events, with numbered base64 audio."""

from abc import abstractmethod
from binascii import a2b_base64
from typing import Any, ClassVar

from streamid.audio.formats import AudioFormat, Encoding
from streamid.errors import AudioError
from streamid.server.telephony.carriers.adapter import Adapter, CodecError, json_object
from streamid.server.telephony.carriers.fields import decoded, pairs_of
from streamid.server.telephony.carriers.ordering import Sequencer

_ENCODINGS: dict[str, Encoding] = {
    "audio/x-mulaw": "mulaw", "audio/x-alaw": "alaw", "pcmu": "mulaw", "pcma": "alaw", "l16": "s16le",
}  # fmt: skip
_HIGHEST_RATE = 48_000


class MediaStream(Adapter):
    _custom_key: ClassVar[str]
    _sequencer: Sequencer | None = None

    @abstractmethod
    def _start(self, start: dict[str, Any]) -> None:
        """Call `_begin_media`."""

    @property
    def lost_seconds(self) -> float:
        return self._sequencer.lost_seconds if self._sequencer else 0.0

    def flush(self) -> bytes:
        return self._sequencer.flush() if self._sequencer else b""

    def _read(self, message: str | bytes) -> bytes:
        parsed = json_object(message)
        event = parsed["event"]
        if event == "media":
            return self._media(parsed["media"])
        if event == "start":
            self._take_fields(decoded(message))
            self._start(parsed["start"])
        elif event == "dtmf":
            self._press(parsed["dtmf"]["digit"], str(parsed.get("occurred_at", "")))
        elif event == "stop":
            self.stopped = True
        return b""

    def _take_fields(self, message: dict[str, Any]) -> None:
        start = message["start"]
        self._fields.add(pairs_of(start.get(self._custom_key)))
        # Telnyx does not document where they come, so they must not be missed elsewhere.
        known = ("start", "tracks", self._custom_key)
        self._fields.screen(pair for pair in (*message.items(), *start.items()) if pair[0] not in known)

    def _begin_media(self, codec: str, rate: int, channels: int) -> None:
        if codec.lower() not in _ENCODINGS:
            raise CodecError.naming(codec, "PCMU, PCMA or L16")
        if channels != 1 or rate > _HIGHEST_RATE:
            raise AudioError(f"a {self.name} track must have one channel, at up to {_HIGHEST_RATE} Hz")
        audio_format = AudioFormat(rate, _ENCODINGS[codec.lower()])
        self._begin(audio_format)
        self._sequencer = Sequencer(audio_format)

    def _media(self, media: dict[str, Any]) -> bytes:
        if not media.get("track", "inbound").startswith(self._started().parameters.track):
            return b""
        audio = self._decoded(a2b_base64(media["payload"], strict_mode=True))
        if "chunk" not in media or self._sequencer is None:
            return audio
        start_ms = int(media["timestamp"]) if "timestamp" in media else None
        return self._sequencer.push(int(media["chunk"]), start_ms, audio)

    def _decoded(self, payload: bytes) -> bytes:
        return payload
