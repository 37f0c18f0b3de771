"""Spectra of every training voice at several speeds and through several channels.

Rooms and codecs cost more than a training step, so they are applied once, here. Noise and
colouring are cheap on spectra, and `batches` draws them afresh for every example.
"""

import hashlib
import multiprocessing
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from streamid.compute.arrays import Floats, load_arrays, save_arrays
from streamid.frontend.spectra import MEL_BINS, NARROW_RATE, WIDE_RATE, mel_power
from streamid.progress import Tracker
from streamid.training.channels import Channels, at_level, clipped, sped_up
from streamid.training.corpus import TrainingSpeaker
from streamid.training.sounds import make_sound

SPEEDS = (1.0, 0.9, 1.1, 0.81, 1.2)
DRY, ROOM, LINE = range(3)

Packed = NDArray[np.uint8]

_STEPS_A_DECIBEL = 2
_LOWEST_DECIBELS = -135
_POWERS = (10 ** ((np.arange(256) / _STEPS_A_DECIBEL + _LOWEST_DECIBELS) / 10)).astype(np.float32)
_ROOM_SECONDS = 5
_VOICES_A_SHARD = 50
_MADE_SOUNDS = 900


def pack(power: Floats) -> Packed:
    decibels = 10 * np.log10(power + _POWERS[0]) - _LOWEST_DECIBELS
    return np.asarray(np.minimum(decibels * _STEPS_A_DECIBEL + 0.5, 255), np.uint8)


def unpack(packed: Packed) -> Floats:
    return _POWERS.take(packed)


@dataclass(frozen=True)
class Bank:
    digest: str
    voices: list[TrainingSpeaker]
    speech: list[list[Packed]]
    """By voice and speed: [channel (DRY, ROOM, LINE), frames, MEL_BINS]."""
    recorded_noise: list[Packed]
    made_noise: list[Packed]


def build_bank(
    voices: list[TrainingSpeaker], channels: Channels, folder: Path, seed: int, track: Tracker
) -> Bank:
    """Shards already in `folder` for the same voices, sounds and seed are used again."""
    shards = [voices[i : i + _VOICES_A_SHARD] for i in range(0, len(voices), _VOICES_A_SHARD)]
    sounds = [len(sound) for sound in channels.rooms + channels.noises]
    jobs = {
        folder / f"{_digest(seed, sounds, [_identity(v) for v in shard])}.npz": partial(_speech_shard, shard)
        for shard in shards
    }
    noise_path = folder / f"{_digest(seed, sounds)}.npz"
    missing = {p: run for p, run in {noise_path: _noise_shard, **jobs}.items() if not p.exists()}
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        done = pool.map(partial(_write_shard, channels, seed), missing, missing.values())
        for _ in track(done, "Augmenting speech", len(missing)):
            pass
    speech = [spectra for path in jobs for spectra in load_arrays(path).values()]
    noise = load_arrays(noise_path)
    return Bank(
        _digest([path.name for path in jobs]),
        voices,
        [speech[i : i + len(SPEEDS)] for i in range(0, len(speech), len(SPEEDS))],
        [spectra for name, spectra in noise.items() if name.startswith("recorded")],
        [spectra for name, spectra in noise.items() if name.startswith("made")],
    )


def _identity(voice: TrainingSpeaker) -> object:
    return (
        voice.name,
        voice.options,
        [(u.path.name, u.path.stat().st_size, u.start, u.end) for u in voice.utterances],
    )


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def _write_shard(
    channels: Channels, seed: int, path: Path, run: Callable[[Channels, int], dict[str, Packed]]
) -> None:
    save_arrays(path, run(channels, seed))


def _spectra(audio: Floats, rate: int = WIDE_RATE) -> Packed:
    return pack(mel_power(at_level(audio, -22)[None], rate)[0])


def _speech_shard(voices: list[TrainingSpeaker], channels: Channels, seed: int) -> dict[str, Packed]:
    shard = {}
    for number, voice in enumerate(voices):
        rng = np.random.default_rng([seed, voice.seed])
        audio = voice.read()
        audio = np.resize(audio, max(len(audio), WIDE_RATE))
        for speed in SPEEDS:
            shard[f"{number} {speed}"] = _through_channels(sped_up(audio, speed), channels, rng)
    return shard


def _through_channels(audio: Floats, channels: Channels, rng: Generator) -> Packed:
    rooms, lines = [], []
    pair_count = len(audio) // 2  # even lengths keep the 8 kHz copy in step
    for pairs in np.array_split(
        audio[: 2 * pair_count].reshape(-1, 2), -(-len(audio) // (_ROOM_SECONDS * WIDE_RATE))
    ):
        piece = pairs.ravel()
        room = channels.reverberant(piece, rng)
        rooms.append(at_level(clipped(room, rng) if rng.random() < 0.15 else room, -22))
        spoken = channels.reverberant(piece, rng) if rng.random() < 0.2 else piece
        lines.append(at_level(channels.telephone(spoken, rng), -22))
    versions = [
        _spectra(audio),
        _spectra(np.concatenate(rooms)),
        _spectra(np.concatenate(lines), NARROW_RATE),
    ]
    frames = min(map(len, versions))
    return np.stack([version[:frames] for version in versions]).reshape(3, frames, MEL_BINS)


def _noise_shard(channels: Channels, seed: int) -> dict[str, Packed]:
    rng = np.random.default_rng(seed)
    shard = {}
    for number, noise in enumerate(channels.noises):
        noise = np.resize(noise, max(len(noise), 2 * WIDE_RATE))
        for speed in (0.6, 0.72, 0.85, 1, 1.15, 1.35):
            changed = sped_up(noise, speed)
            shard[f"recorded {number} {speed}"] = _spectra(changed)
            shard[f"recorded {number} {speed} room"] = _spectra(channels.reverberant(changed, rng))
    for number in range(_MADE_SOUNDS):
        sound = make_sound(rng)
        shard[f"made {number}"] = _spectra(channels.reverberant(sound, rng) if number % 2 else sound)
    return shard
