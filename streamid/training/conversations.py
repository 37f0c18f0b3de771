"""Conversations made from recordings of one speaker each, with the timing of real talk.

After each stretch of speech, the speaker goes on, or someone takes over after a gap or before the
end. Listeners also put in short replies without taking the floor.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import ndimage, signal

from streamid.compute.arrays import Bools, Floats
from streamid.frontend.spectra import FRAME_RATE, WIDE_RATE, hop_length
from streamid.training.channels import Channels, at_level, sped_up

_HOP = hop_length(WIDE_RATE)
_SHORTEST_PAUSE = 40  # frames; a shorter one is part of the speech
_FADE = np.linspace(0, 1, _HOP, dtype=np.float32)


class Talker(NamedTuple):
    samples: Floats
    """Whole frames."""
    speech: Bools
    """For each frame."""

    @classmethod
    def of(cls, audio: Floats) -> Talker:
        """A recording at one level, with its long pauses shortened."""
        frames = audio[: len(audio) // _HOP * _HOP].reshape(-1, _HOP)
        decibels = 10 * np.log10(np.square(frames).mean(1) + 1e-12)
        floor, peak = np.percentile(decibels, [5, 95])
        loud = ndimage.median_filter(decibels, 3) >= max(floor + 0.3 * (peak - floor), peak - 33)
        kept = ndimage.maximum_filter1d(loud, _SHORTEST_PAUSE - 10)
        return cls(at_level(frames[kept].ravel(), -22), loud[kept])


def simulate(
    talkers: Sequence[Talker], channels: Channels, frames: int, rng: Generator, *, repeat: bool = True
) -> tuple[Floats, Bools]:
    """The sound in one room, and who speaks [frames, talkers]. Without `repeat`, talkers run out."""
    tracks = np.zeros((len(talkers), frames, _HOP), np.float32)
    active = np.zeros((frames, len(talkers)), np.bool_)
    first = [int(rng.integers(len(talker.speech))) for talker in talkers]
    used = [0] * len(talkers)
    for who, start, length, decibels in _script(len(talkers), frames, rng):
        talker = talkers[who]
        chosen = (first[who] + used[who] + np.arange(min(length, frames - start))) % len(talker.speech)
        used[who] += length
        loud = np.flatnonzero(talker.speech[chosen])
        if len(loud) < 10 or (used[who] > len(talker.speech) and not repeat):
            continue
        chosen = chosen[loud[0] : loud[-1] + 1]
        if active[start : start + len(chosen), who].any():
            continue
        said = talker.samples.reshape(-1, _HOP)[chosen] * np.float32(10 ** (decibels / 20))
        said[0] *= _FADE
        said[-1] *= _FADE[::-1]
        tracks[who, start : start + len(said)] = said
        active[start : start + len(said), who] = True
    sound = np.zeros(frames * _HOP, np.float32)
    for track, seat in zip(tracks, _seats(len(talkers), channels, rng), strict=True):
        sound += signal.oaconvolve(track.ravel(), seat)[: len(sound)]
    return sound, active


def _script(people: int, frames: int, rng: Generator) -> list[tuple[int, int, int, float]]:
    """Who, from which frame, for how many, and how many decibels above their usual level."""

    def duration(median: float, spread: float) -> int:
        return round(FRAME_RATE * median * math.exp(spread * np.clip(rng.normal(), -2, 2)))

    def other_than(speaker: int) -> int:
        others = shares * (np.arange(people) != speaker)
        return int(rng.choice(people, p=others / others.sum()))

    shares = rng.dirichlet(np.full(people, 3.0))
    typical, holds, eagerness = rng.uniform(1.3, 3.5), rng.uniform(0.2, 0.6), rng.uniform(0.1, 1.6)
    script, who, start = [], int(rng.integers(people)), duration(0.5, 1)
    while start < frames:
        length = max(30, duration(typical, 0.8))
        script.append((who, start, length, rng.normal(0, 2)))
        for _ in range(rng.poisson(0.22 * eagerness * length / FRAME_RATE) if people > 1 else 0):
            reply = start + int(rng.integers(length))
            script.append((other_than(who), reply, duration(0.7, 0.6), rng.normal(-2, 3)))
        start += length
        if people == 1 or rng.random() < holds:
            start += _SHORTEST_PAUSE + duration(0.3, 1.1)
        else:
            who = other_than(who)
            interrupts = rng.random() < 0.6 * eagerness
            start += -min(duration(0.7, 0.8), length * 3 // 4) if interrupts else duration(0.3, 1.1)
    return [entry for entry in script if entry[1] < frames]


def _seats(people: int, channels: Channels, rng: Generator) -> list[Floats]:
    """Impulse responses of one room, or of close microphones."""
    impulse = np.eye(1, WIDE_RATE // 2, 16, dtype=np.float32)[0]
    room, seats = channels.reverberant(impulse, rng), []
    close = rng.random() < 0.3
    for _ in range(people):
        seat = impulse[:17].copy() if close else sped_up(room, rng.uniform(0.85, 1.15))
        seat[np.abs(seat).argmax() + 40 :] *= 10 ** (rng.uniform(-8, 2) / 20)
        seats.append(seat * np.float32(10 ** (rng.normal(0, 2.5) / 20) / np.linalg.norm(seat)))
    return seats
