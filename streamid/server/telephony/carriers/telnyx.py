"""Telnyx media streaming."""

from typing import Any

import numpy as np

from streamid.errors import AudioError
from streamid.server.telephony.carriers.media_stream import MediaStream

_CONVINCING_LEAD = 1e8


class Telnyx(MediaStream):
    name = "telnyx"
    _custom_key = "custom_parameters"
    _big_endian_lead = 0.0

    def _start(self, start: dict[str, Any]) -> None:
        self._call = start.get("call_control_id")
        media = start["media_format"]
        self._begin_media(media["encoding"], int(media["sample_rate"]), int(media.get("channels", 1)))

    def _decoded(self, payload: bytes) -> bytes:
        if self._started().format.encoding != "s16le":
            return payload
        if len(payload) % 2:
            raise AudioError("an L16 packet must hold whole samples")
        return (
            np.frombuffer(payload, ">i2").astype("<i2").tobytes() if self._is_big_endian(payload) else payload
        )

    def _is_big_endian(self, payload: bytes) -> bool:
        """Telnyx does not document L16's byte order. In the right one, sound is far smoother."""
        if (order := self._settings.telnyx.l16_byte_order) != "auto":
            return order == "big"
        if abs(self._big_endian_lead) < _CONVINCING_LEAD:
            self._big_endian_lead += _roughness(payload, "<i2") - _roughness(payload, ">i2")
        return self._big_endian_lead > 0


def _roughness(payload: bytes, sample_type: str) -> float:
    return float(np.abs(np.diff(np.frombuffer(payload, sample_type).astype(np.int32))).sum())
