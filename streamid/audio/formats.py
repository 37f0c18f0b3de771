"""Raw audio formats, and how their bytes become samples."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from streamid.compute.arrays import Doubles, Floats
from streamid.errors import AudioError

Encoding = Literal["s16le", "f32le", "mulaw", "alaw"]

LOWEST_RATE = 8_000
HIGHEST_RATE = 192_000
MOST_CHANNELS = 64

_SAMPLE_BYTES = {"s16le": 2, "f32le": 4, "mulaw": 1, "alaw": 1}
_LOUDEST_FLOAT = 1e6  # admits floats on the 16-bit scale, whose power still fits a float32


def _g711_tables() -> dict[str, Floats]:
    mu, a = np.arange(256) ^ 0xFF, np.arange(256) ^ 0x55
    mu_size = ((8 * (mu & 15) + 132) << (mu >> 4 & 7)) - 132
    a_size = np.where(a & 0x70, (16 * (a & 15) + 264) << (a >> 4 & 7) >> 1, 16 * (a & 15) + 8)
    return {
        "mulaw": (np.where(mu & 0x80, -mu_size, mu_size) / 32768).astype(np.float32),
        "alaw": (np.where(a & 0x80, a_size, -a_size) / 32768).astype(np.float32),
    }


_G711 = _g711_tables()


@dataclass(frozen=True, slots=True)
class AudioFormat:
    """Headerless audio. Channels are interleaved, and are mixed unless one is chosen."""

    sample_rate: int = 16_000
    encoding: Encoding = "s16le"
    channels: int = 1
    channel: int | None = None
    """The only one to hear, counted from 1."""

    def __post_init__(self) -> None:
        if not LOWEST_RATE <= self.sample_rate <= HIGHEST_RATE:
            raise AudioError(
                f"a sample rate of {self.sample_rate} Hz is outside {LOWEST_RATE} to {HIGHEST_RATE}"
            )
        if self.encoding not in _SAMPLE_BYTES:
            raise AudioError(f"unknown encoding {self.encoding!r}; use {', '.join(_SAMPLE_BYTES)}")
        if not 1 <= self.channels <= MOST_CHANNELS:
            raise AudioError(f"{self.channels} channels is outside 1 to {MOST_CHANNELS}")
        if self.channel is not None:
            require_channel(self.channel, self.channels)

    @property
    def heard_channels(self) -> int:
        return 1 if self.channel else self.channels

    @property
    def frame_bytes(self) -> int:
        """The size of one sample of every channel."""
        return _SAMPLE_BYTES[self.encoding] * self.channels

    @property
    def bytes_per_second(self) -> int:
        return self.frame_bytes * self.sample_rate

    def decode(self, data: bytes | bytearray) -> Floats:
        """Whole frames to samples, with full scale at 1: [samples, channels] if several are heard."""
        samples: Floats
        if self.encoding == "s16le":
            samples = np.frombuffer(data, "<i2").astype(np.float32)
            samples *= np.float32(1 / 32768)
        elif self.encoding == "f32le":
            samples = np.frombuffer(data, "<f4")
            require_sound_samples(samples)
        else:
            samples = _G711[self.encoding].take(np.frombuffer(data, np.uint8))
        if self.channels == 1:
            return samples
        frames = samples.reshape(-1, self.channels)
        return frames[:, self.channel - 1].copy() if self.channel else frames


def require_channel(channel: int, channels: int) -> None:
    if not 1 <= channel <= channels:
        raise AudioError(f"there is no channel {channel}: the audio has {channels}, counted from 1")


def require_sound_samples(samples: Floats | Doubles) -> None:
    if not np.abs(samples).max(initial=0) <= _LOUDEST_FLOAT:
        raise AudioError("the audio has samples that are NaN, infinite or absurdly large")
