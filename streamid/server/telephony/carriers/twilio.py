"""Twilio Media Streams."""

from typing import Any

from streamid.errors import UsageError
from streamid.server.telephony.carriers.media_stream import MediaStream


class Twilio(MediaStream):
    name = "twilio"
    _custom_key = "customParameters"

    def _start(self, start: dict[str, Any]) -> None:
        self._call = start.get("callSid")
        media = start["mediaFormat"]
        self._begin_media(media["encoding"], int(media["sampleRate"]), int(media.get("channels", 1)))
        track = self._started().parameters.track
        if not any(offered.startswith(track) for offered in start.get("tracks") or [track]):
            raise UsageError(
                f"the stream lacks the caller's track, {track}; fork it, or set the parameter `track`"
            )
