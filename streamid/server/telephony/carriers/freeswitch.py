"""FreeSWITCH's mod_audio_stream and mod_audio_fork: optional metadata, then linear audio."""

from typing import Any

import numpy as np

from streamid.audio.formats import AudioFormat
from streamid.errors import AudioError
from streamid.server.telephony.carriers.adapter import Adapter, CodecError, json_object
from streamid.server.telephony.carriers.parameters import normalised

_LINEAR = ("l16", "s16le", "pcm", "linear16", "audio/l16")


class FreeSwitch(Adapter):
    name = "freeswitch"
    _channel: int | None = None
    """The caller's, in stereo."""
    _odd_bytes = b""

    def _read(self, message: str | bytes) -> bytes:
        if isinstance(message, str):
            self._text(self._metadata(message))
            return b""
        if self.facts is None:
            self._start_unannounced()
        if self._channel is None:
            return message
        audio = self._odd_bytes + message
        whole = len(audio) // 4 * 4
        self._odd_bytes = audio[whole:]
        return np.frombuffer(audio[:whole], "<i2")[self._channel :: 2].tobytes()

    def _metadata(self, text: str) -> dict[str, Any]:
        """It is free-form, but broken JSON must not pass for a call without a claim."""
        return normalised(json_object(text)) if text.lstrip().startswith("{") else {}

    def _text(self, fields: dict[str, Any]) -> None:
        if self.facts is None:
            self._fields |= fields
            self._start()
        elif fields.get("event") == "dtmf":
            self._press(fields["dtmf"])
        elif isinstance(claim := fields.get("claim"), str | int):
            self.claims.append(str(claim))

    def _start_unannounced(self) -> None:
        self._start()

    def _defaults(self) -> tuple[int, str | None]:
        return self._settings.freeswitch.sample_rate, self._settings.freeswitch.mix

    def _start(self) -> None:
        self._call = self._first("callsid", "uuid")
        rate, mix = self._defaults()
        codec = self._first("encoding", "codec") or "l16"
        if str(codec).lower() not in _LINEAR:
            raise CodecError.naming(codec, "L16")
        channels = int(self._first("channels") or 1)
        mix = self._first("mixtype", "mix") or ("stereo" if channels == 2 else mix)
        if channels not in (1, 2) or (channels == 2 and mix != "stereo"):
            raise AudioError(f"{channels} channels do not fit the mix; send mono, mixed or stereo")
        self._fields["mix"] = mix
        given_rate = str(self._first("samplerate", "sample_rate", "rate") or rate).replace("k", "000")
        # Nothing on the wire tells `mono` from `mixed`.
        parameters = self._begin(AudioFormat(int(given_rate)), mixed=True)
        if mix == "stereo":
            self._channel = int(parameters.track == "outbound")

    def _first(self, *names: str) -> Any:
        return next((self._fields[name] for name in names if name in self._fields), None)
