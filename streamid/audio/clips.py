"""Short stretches of speech, and their lossless form for the store."""

import hashlib
import io
from dataclasses import dataclass

import av
import numpy as np
from numpy.typing import NDArray

from streamid.audio.formats import LOWEST_RATE
from streamid.compute.arrays import Floats
from streamid.errors import AudioError

_MOST_SAMPLES = 3600 * 16_000


@dataclass(frozen=True, eq=False, repr=False)
class Clip:
    """Mono 16-bit audio."""

    samples: NDArray[np.int16]
    rate: int
    source: str = "the speech"
    """What a message calls it."""

    @classmethod
    def at_full_scale(cls, samples: Floats, rate: int) -> Clip:
        """Scaled first, so that a very quiet recording loses nothing to rounding."""
        gain = 32767 / max(float(np.abs(samples).max(initial=0)), 1e-12)
        return cls(np.rint(samples * gain).astype("<i2"), rate)

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.samples.tobytes()).hexdigest()

    def to_flac(self) -> bytes:
        buffer = io.BytesIO()
        with av.open(buffer, "w", format="flac") as container:
            stream = container.add_stream("flac", rate=self.rate, layout="mono")
            assert isinstance(stream, av.AudioStream)
            frame = av.AudioFrame.from_ndarray(self.samples[None], "s16", "mono")
            frame.sample_rate = self.rate
            container.mux([*stream.encode(frame), *stream.encode(None)])
        return buffer.getvalue()

    @classmethod
    def from_flac(cls, data: bytes) -> Clip:
        pieces, length = [], 0
        try:
            with av.open(io.BytesIO(data), "r", format="flac") as container:
                for frame in container.decode(audio=0):
                    length += frame.samples
                    plain = frame.format.name == "s16" and frame.layout.nb_channels == 1
                    if not plain or length > _MOST_SAMPLES or frame.sample_rate < LOWEST_RATE:
                        raise ValueError("not a clip")
                    pieces.append(frame.to_ndarray()[0])
            return cls(np.concatenate(pieces).astype("<i2"), frame.sample_rate)
        except (av.FFmpegError, ValueError, IndexError) as error:
            raise AudioError("the kept speech is damaged") from error
