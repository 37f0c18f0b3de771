"""FreeSWITCH's mod_audio_stream and mod_audio_fork: optional metadata, then linear audio."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from streamid.audio.formats import AudioFormat
from streamid.errors import AudioError
from streamid.server.telephony.carriers.adapter import Adapter, CodecError
from streamid.server.telephony.carriers.fields import Fields, assignments_in, decoded, pairs_of

_LINEAR = ("l16", "s16le", "pcm", "linear16", "audio/l16")
ANNOUNCED = {"samplerate": "rate", "mixtype": "mix"} | {
    name: name for name in ("callsid", "uuid", "encoding", "codec", "channels")
}


class FreeSwitch(Adapter):
    name = "freeswitch"
    _extras: ClassVar[Mapping[str, str]] = ANNOUNCED | {"rate": "rate", "streamidrate": "rate"}
    _has_stereo = True
    _channel: int | None = None
    """The caller's, in stereo."""
    _odd_bytes = b""

    def _read(self, message: str | bytes) -> bytes:
        if isinstance(message, str):
            self._text(message)
            return b""
        if self.facts is None:
            self._start_unannounced()
        if self._channel is None:
            return message
        audio = self._odd_bytes + message
        whole = len(audio) // 4 * 4
        self._odd_bytes = audio[whole:]
        return np.frombuffer(audio[:whole], "<i2")[self._channel :: 2].tobytes()

    def _metadata(self, text: str) -> dict[str, Any] | None:
        """None if it is free text. Broken JSON must not pass for a call without a claim."""
        return decoded(text) if text.lstrip().startswith("{") else None

    def _text(self, text: str) -> None:
        metadata, started = self._metadata(text), self.facts is not None
        if started and metadata and metadata.get("event") == "dtmf":
            self._press(metadata["dtmf"])
            return
        fields = Fields() if started else self._fields
        if metadata is None:
            fields.screen(assignments_in(text))
        else:
            fields.add(pairs_of(metadata), shared=started)
        if not started:
            self._start()
        elif (claim := fields.claim_after(self._fields)) is not None:
            self.claims.append(claim)

    def _start_unannounced(self) -> None:
        self._start()

    def _defaults(self) -> tuple[int, str | None]:
        return self._settings.freeswitch.sample_rate, self._settings.freeswitch.mix

    def _start(self) -> None:
        fields = self._fields
        self._call = fields.first("callsid") or fields.first("uuid")
        rate, mix = self._defaults()
        codec = fields.first("encoding") or fields.first("codec") or "l16"
        if str(codec).lower() not in _LINEAR:
            raise CodecError.naming(codec, "L16")
        channels = int(fields.only("channels") or 1)
        fields.default("mix", "stereo" if channels == 2 else mix)
        mix = fields.only("mix")
        if channels not in (1, 2) or (channels == 2 and mix != "stereo"):
            raise AudioError(f"{channels} channels do not fit the mix; send mono, mixed or stereo")
        # Nothing on the wire tells `mono` from `mixed`.
        parameters = self._begin(AudioFormat(_hertz(fields.only("rate", _hertz) or rate)), mixed=True)
        if mix == "stereo":
            self._channel = int(parameters.track == "outbound")


def _hertz(rate: object) -> int:
    return int(str(rate).replace("k", "000"))
