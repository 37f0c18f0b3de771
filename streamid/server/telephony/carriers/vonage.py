"""The Vonage Voice API's websocket endpoint."""

import re
from collections.abc import Mapping
from typing import ClassVar

from streamid.audio.formats import AudioFormat
from streamid.server.telephony.carriers.adapter import Adapter, CodecError, json_object
from streamid.server.telephony.carriers.fields import decoded, pairs_of


class Vonage(Adapter):
    name = "vonage"
    _extras: ClassVar[Mapping[str, str]] = {"uuid": "uuid", "conversationuuid": "conversation"}

    def _read(self, message: str | bytes) -> bytes:
        if isinstance(message, bytes):
            self._started()
            return message
        parsed = json_object(message)
        if parsed.get("event") == "websocket:dtmf":
            self._press(parsed["digit"])
        elif self.facts is None:
            self._fields.add(pairs_of(decoded(message)))
            self._call = self._fields.first("uuid") or self._fields.first("conversation")
            linear = re.fullmatch(r"audio/l16; *rate=(\d{1,6})", parsed["content-type"].strip().lower())
            if not linear:
                raise CodecError.naming(parsed["content-type"], "audio/l16 with a rate")
            # The socket is a participant, so it hears everyone else.
            self._begin(AudioFormat(int(linear[1])), mixed=True)
        return b""
