"""What is wrong with a recording, as far as the waveform shows: noise and clipping."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from streamid.compute.arrays import Bools, Floats
from streamid.compute.jit import kernel
from streamid.frontend.bands import Band
from streamid.frontend.spectra import hop_length

Flaw = Literal["clipping", "noise", "unfamiliar_audio"]

NOISY_BELOW_DB = 18.0
CLIPPED_ABOVE = 0.005
UNFAMILIAR_ABOVE = 3.0

_LEVELS, _LOUDEST_DB = 300, 200  # a decibel each; floats may have the scale of 32-bit integers
_SPEECH_FRAMES, _SPEECH_POWER, _CLIPPED, _PEAK = range(_LEVELS, _LEVELS + 4)
_QUIET_SHARE = 0.05
_KEEP = np.float32(0.992)  # for each block: about the last half minute counts
_KEEP_PEAK = np.float32(0.97)  # a decibel a second, or one thump would hide all later clipping
_MOST_SNR_DB = 60.0
_HANDICAP_A_DECIBEL, _HANDICAP_OF_CLIPPING, _MOST_HANDICAP = 0.8, 16.0, 12.0


@dataclass(frozen=True, slots=True)
class Quality:
    snr_db: float
    """The speech over the quietest twentieth of the audio."""
    clipping: float
    """The share of the speech's samples that are flattened at its peak."""
    band: str
    unfamiliarity: float
    """How unlike the training speech it is. Ordinary speech lies between about -4 and 3."""

    @property
    def flaws(self) -> list[Flaw]:
        """Those that a user can mend come first."""
        found: dict[Flaw, bool] = {
            "clipping": self.clipping > CLIPPED_ABOVE,
            "noise": self.snr_db < NOISY_BELOW_DB,
            "unfamiliar_audio": self.unfamiliarity > UNFAMILIAR_ABOVE,
        }
        return [flaw for flaw, present in found.items() if present]

    @property
    def handicap(self) -> float:
        """How far noise and clipping lower a genuine ratio, as they did for held-out training speakers."""
        noise = _HANDICAP_A_DECIBEL * max(0.0, NOISY_BELOW_DB - self.snr_db)
        clipping = _HANDICAP_OF_CLIPPING * math.sqrt(self.clipping) * (self.clipping > CLIPPED_ABOVE)
        return min(noise + clipping, _MOST_HANDICAP)

    def to_dict(self) -> dict[str, float | str]:
        return {name: getattr(self, name) for name in self.__match_args__}


class QualityMeter:
    """Of one stream. Give it every block, since the pauses show the noise."""

    def __init__(self, *, fading: bool = True) -> None:
        self._state = np.zeros(_PEAK + 1, np.float32)
        self._keep = _KEEP if fading else np.float32(1)

    def hear(self, samples: Floats, speech: Bools, rate: int) -> None:
        _measure(samples, speech, hop_length(rate), self._keep, self._state)

    def reading(self, band: Band, unfamiliarity: float) -> Quality:
        return _rounded(*_read(self._state), band, unfamiliarity)

    @staticmethod
    def pooled(meters: Sequence[QualityMeter], band: Band, unfamiliarity: float) -> Quality:
        """Of several recordings, each with its own level and noise, by their amounts of speech."""
        speech = [meter._state[_SPEECH_FRAMES] for meter in meters]
        snr, clipping = np.average([_read(meter._state) for meter in meters], 0, speech).tolist()
        return _rounded(snr, clipping, band, unfamiliarity)


def _rounded(snr: float, clipping: float, band: Band, unfamiliarity: float) -> Quality:
    return Quality(round(snr, 1), round(clipping, 4), band.value, round(unfamiliarity, 1))


@kernel
def _measure(samples: Floats, speech: Bools, hop: int, keep: np.float32, state: Floats) -> None:
    for i in range(_PEAK):
        state[i] = state[i] * keep if state[i] > 1e-20 else 0
    state[_PEAK] = max(state[_PEAK] * _KEEP_PEAK, 1e-9)
    for t in range(min(len(speech), len(samples) // hop)):
        frame = samples[t * hop : (t + 1) * hop]
        total = squares = np.float32(0)
        near, high = np.float32(0.98) * state[_PEAK], np.int32(0)
        for i in range(hop):
            total += frame[i]
            squares += frame[i] * frame[i]
            high += np.int32(abs(frame[i]) >= near)
        power = max(float(squares / hop - (total / hop) ** 2), 1e-12)
        state[min(max(int(_LOUDEST_DB - 10 * math.log10(power)), 0), _LEVELS - 1)] += 1
        if speech[t]:
            state[_SPEECH_FRAMES] += 1
            state[_SPEECH_POWER] += power
        if high and speech[t]:  # rare, unless it is clipped
            state[_PEAK] = max(state[_PEAK], np.abs(frame).max())
            near, flat = np.float32(0.98) * state[_PEAK], np.float32(0.002) * state[_PEAK]
            for i in range(1, hop):
                state[_CLIPPED] += (abs(frame[i]) >= near and abs(frame[i] - frame[i - 1]) <= flat) / hop


@kernel
def _read(state: Floats) -> tuple[float, float]:
    frames = max(state[_SPEECH_FRAMES], 1e-6)
    # Digital silence says nothing of the noise under the speech.
    level, wanted = _LEVELS - 2, _QUIET_SHARE * state[: _LEVELS - 1].sum()
    while level and (wanted := wanted - state[level]) > 0:
        level -= 1
    ratio = state[_SPEECH_POWER] / frames / 10 ** ((_LOUDEST_DB - level - 0.5) / 10) - 1
    return min(10 * math.log10(max(ratio, 0.1)), _MOST_SNR_DB), float(state[_CLIPPED] / frames)
