"""What is kept in memory of one enrolled person."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import msgpack
import numpy as np

from streamid import __version__
from streamid.frontend.bands import Band
from streamid.scoring.fusion import Ensemble
from streamid.scoring.statistics import Statistics

_WIDE_ENOUGH_SECONDS = 10.0  # makes a wide profile even if most of the enrolment is calls


@dataclass(frozen=True, slots=True, repr=False)
class Voiceprint:
    """In each band that a person can be compared in: seconds of speech, and each model's packed profile."""

    bands: Mapping[Band, tuple[float, Sequence[bytes]]]

    def to_bytes(self) -> bytes:
        body: bytes = msgpack.packb({band.value: own for band, own in self.bands.items()})
        return _seal(body) + body

    @classmethod
    def from_bytes(cls, data: bytes | None) -> "Voiceprint | None":
        """None for one that is damaged, or from another release, whose maths may differ."""
        if data is None or data[:4] != _seal(body := memoryview(data)[4:]):
            return None
        return cls({Band(band): own for band, own in msgpack.unpackb(body, use_list=False).items()})


def _seal(body: bytes | memoryview) -> bytes:
    return zlib.crc32(body, zlib.crc32(__version__.encode())).to_bytes(4)


def voiceprints(ensemble: Ensemble, voices: Sequence[Statistics]) -> list[Voiceprint]:
    prints: list[dict[Band, tuple[float, Sequence[bytes]]]] = [{} for _ in voices]
    for band in Band:
        usable = [i for i, voice in enumerate(voices) if _is_enrolled_in(band, voice)]
        if usable:
            profiles = ensemble.profiles(np.stack([voices[i].vectors[band] for i in usable]), band)
            packed = [model.pack(own, band) for model, own in zip(ensemble.models, profiles, strict=True)]
            for i, *own in zip(usable, *packed, strict=True):
                prints[i][band] = voices[i].band_seconds[band], own
    return [Voiceprint(bands) for bands in prints]


def _is_enrolled_in(band: Band, voice: Statistics) -> bool:
    seconds = voice.band_seconds.get(band, 0.0)
    return seconds > 0 and (band in (Band.NARROW, voice.band) or seconds > _WIDE_ENOUGH_SECONDS)
