"""What is kept in memory of one enrolled person."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from streamid.frontend.bands import Band
from streamid.scoring.fusion import Ensemble
from streamid.scoring.statistics import Statistics

_WIDE_ENOUGH_SECONDS = 10.0  # makes a wide profile even if most of the enrolment is calls


@dataclass(frozen=True, slots=True, repr=False)
class Voiceprint:
    """In each band that a person can be compared in: seconds of speech, and each model's packed profile."""

    bands: Mapping[Band, tuple[float, Sequence[bytes]]]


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
