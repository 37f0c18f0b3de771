"""What is kept in memory of one enrolled person."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import msgpack
import numpy as np

from streamid import __version__
from streamid.frontend.bands import Band
from streamid.scoring.fusion import Ensemble
from streamid.scoring.statistics import Statistics

_WIDE_ENOUGH_SECONDS = 10.0  # makes a wide profile even if most of the enrolment is calls


class Profile(NamedTuple):
    seconds: float
    packed: Sequence[bytes]
    """For each model."""
    unfamiliarity: float


@dataclass(frozen=True, slots=True, repr=False)
class Voiceprint:
    """A profile in each band that a person can be compared in."""

    bands: Mapping[Band, Profile]

    def to_bytes(self) -> bytes:
        body: bytes = msgpack.packb({band.value: own for band, own in self.bands.items()})
        return _seal(body) + body

    @classmethod
    def from_bytes(cls, data: bytes | None) -> Voiceprint | None:
        """None for one that is damaged, or from another release, whose maths may differ."""
        if data is None or data[:4] != _seal(body := memoryview(data)[4:]):
            return None
        return cls({Band(band): Profile(*own) for band, own in msgpack.unpackb(body, use_list=False).items()})


def _seal(body: bytes | memoryview) -> bytes:
    return zlib.crc32(body, zlib.crc32(f"{__version__} {Profile._fields}".encode())).to_bytes(4)


def voiceprints(ensemble: Ensemble, voices: Sequence[Statistics]) -> list[Voiceprint]:
    prints: list[dict[Band, Profile]] = [{} for _ in voices]
    for band in Band:
        usable = [i for i, voice in enumerate(voices) if _is_enrolled_in(band, voice)]
        if usable:
            profiles = ensemble.profiles(np.stack([voices[i].vectors[band] for i in usable]), band)
            packed = [model.pack(own, band) for model, own in zip(ensemble.models, profiles, strict=True)]
            unfamiliarity = ensemble.unfamiliarity([voices[i] for i in usable], band, profiles).tolist()
            for i, unfamiliar, *own in zip(usable, unfamiliarity, *packed, strict=True):
                prints[i][band] = Profile(voices[i].band_seconds[band], own, unfamiliar)
    return [Voiceprint(bands) for bands in prints]


def _is_enrolled_in(band: Band, voice: Statistics) -> bool:
    seconds = voice.band_seconds.get(band, 0.0)
    return seconds > 0 and (band in (Band.NARROW, voice.band) or seconds > _WIDE_ENOUGH_SECONDS)
