"""Cuts a stream into blocks of a fixed number of frames, however its bytes arrive."""

import numpy as np
import soxr

from streamid.audio.channels import Mixer
from streamid.audio.formats import AudioFormat
from streamid.compute.arrays import Floats
from streamid.frontend.spectra import FRAME_RATE, NARROW_RATE, WIDE_RATE, hop_length, window_length

BLOCK_FRAMES = 24
BLOCK_SECONDS = BLOCK_FRAMES / FRAME_RATE


class Framer:
    """One stream's decoding, mixing, resampling and unfinished block."""

    def __init__(self, audio_format: AudioFormat, mixer: Mixer | None = None) -> None:
        """Several heard channels need a `mixer`."""
        self._format = audio_format
        self.rate = NARROW_RATE if audio_format.sample_rate == NARROW_RATE else WIDE_RATE
        self.overlap = window_length(self.rate) - hop_length(self.rate)
        """Each row starts with this many samples of the block before."""
        self._block = BLOCK_FRAMES * hop_length(self.rate)
        self.mixer = mixer
        self._resampler = None
        if audio_format.sample_rate != self.rate:
            self._resampler = soxr.ResampleStream(audio_format.sample_rate, self.rate, 1, quality="MQ")
        self._held: Floats = np.empty(0, np.float32)
        self.samples_in = 0

    @property
    def bytes_wanted(self) -> int:
        """Fewer bytes than this cannot complete a block."""
        missing = self._block - max(0, len(self._held) - self.overlap)
        if self._resampler is not None:
            missing = max(missing - int(self._resampler.delay()), hop_length(self.rate))
        missing = missing * self._format.sample_rate // self.rate
        if self.mixer is not None:
            missing = max(missing, self.mixer.step) - self.mixer.held
        return missing * self._format.frame_bytes

    def close(self) -> None:
        self._resampler = self.mixer = None

    def push(self, data: bytes | bytearray, *, last: bool) -> tuple[list[Floats], int]:
        """The rows that these bytes complete, and how many samples pad the last of them."""
        samples = self._format.decode(data)
        self.samples_in += len(samples)
        if self.mixer is not None:
            samples = self.mixer.push(samples, last=last)
        if self._resampler is not None:
            samples = self._resampler.resample_chunk(samples, last=last)
        if not len(self._held):
            # Zeros before the first sample would turn a DC offset into a click.
            self._held = samples[:1].repeat(self.overlap)
        joined = np.concatenate([self._held, samples])
        if not len(joined):
            return [], 0
        padding = -(len(joined) - self.overlap) % self._block if last else 0
        if padding:
            joined = np.concatenate([joined, joined[-1:].repeat(padding)])
        starts = range(0, len(joined) - self.overlap - self._block + 1, self._block)
        self._held = joined[len(starts) * self._block :].copy()
        return [joined[start : start + self.overlap + self._block] for start in starts], padding
