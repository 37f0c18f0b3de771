"""Mixes channels to one, and finds those that hold different people.

Microphones in one scene hear the same rises and falls of loudness, whatever their gain, polarity and
distance. So channels are compared by their flux: how the amplitude in each of a few bands changes.
"""

import math
from typing import Literal, NamedTuple

import numpy as np

from streamid.compute.arrays import Bools, Doubles, Floats
from streamid.compute.jit import kernel

Wiring = Literal["one", "unsure", "differ"]
"""Whether the channels hold one scene. It is unsure while only one of them has had sound."""

SECONDS_OF_A_PARTY = 1.0
"""A channel with less speech than this holds no person."""

_STEP_SECONDS = 0.06
_ANALYSIS_RATE = 8000
_BAND_HERTZ = (350.0, 700.0, 1300.0, 2400.0)
_BAND_QUALITY = 2.0
_RECENT = 0.94  # a step: about a second of memory
_LAGS = 7  # steps: the echo of a line comes back within 0.4 s
_QUIETEST = 1e-13

_LIVELY = 0.15  # flux over energy, of a step; steady noise stays under a third of this
_RECENTLY_LIVELY = 0.05
_SAME_SOUND = 0.6  # correlation of recent flux
_OTHER_SOUND = 0.25
_OFTEN = 0.3
_SAME_WAVE = 0.7  # correlation of recent samples
_ECHO = 0.5  # correlation of all flux, at the best lag
_SAME_SCENE = 0.4  # correlation of all flux: crosstalk at -14 dB
_STEPS_OF_SPEECH = 24  # lively ones: about 2 s of talk
_STEPS_ALONE = 16
_STEPS_OF_A_WORD = 5

_SEEN, _DIFFER_FROM, _AGREE_FROM = range(3)


class _State(NamedTuple):
    filters: Doubles
    """[channels, bands, 2]."""
    amplitudes: Doubles
    """[channels, bands, 2]: of the last two steps."""
    last_samples: Doubles
    recent_energy: Doubles
    recent_wave: Doubles
    """[channels, channels] products, as is the next."""
    recent_flux: Doubles
    past_flux: Doubles
    """[lags, channels, bands]."""
    all_flux: Doubles
    """[lags, channels, channels]: products with the second channel's flux of so many steps before."""
    lively_steps: Doubles
    steps_alone: Doubles
    """[channels, channels]: those in which the first was lively, and unlike the second."""
    weights: Doubles
    steps: Doubles


class Mixer:
    """One stream's channels, which may be cut anywhere without changing the result.

    Copies of one wave are averaged, turned over where they are in opposite phase. Of channels that would
    blur each other, such as spaced microphones, the clearest is taken. Steady noise is left out, and
    different sounds are added.
    """

    def __init__(self, rate: int, channels: int, *, keep_powers: bool = False) -> None:
        self._keep_powers = keep_powers
        self.powers: list[Floats] = []
        """If kept, [steps, channels] for each push."""
        self._stride = rate // _ANALYSIS_RATE
        self.step = round(_STEP_SECONDS * rate / self._stride) * self._stride
        self._step_seconds = self.step / rate
        self._resonators = _resonators(rate / self._stride)
        self._held = np.empty((0, channels), np.float32)
        bands, pairs, each = (channels, len(_BAND_HERTZ), 2), (channels, channels), (channels,)
        self._state = _State(
            filters=np.zeros(bands), amplitudes=np.zeros(bands), last_samples=np.zeros(each),
            recent_energy=np.zeros(each), recent_wave=np.zeros(pairs), recent_flux=np.zeros(pairs),
            past_flux=np.zeros((_LAGS, *bands[:2])), all_flux=np.zeros((_LAGS, *pairs)),
            lively_steps=np.zeros(each), steps_alone=np.zeros(pairs), weights=np.zeros(each),
            steps=np.array([0, math.inf, math.inf]),
        )  # fmt: skip

    @property
    def held(self) -> int:
        """Samples that wait for the rest of their step."""
        return len(self._held)

    @property
    def differ_from(self) -> float:
        """The time at which two channels had each spoken for a while, apart; infinite until then."""
        return float(self._state.steps[_DIFFER_FROM]) * self._step_seconds

    def wiring_at(self, time: float) -> Wiring:
        """As it was known then."""
        if time >= self.differ_from:
            return "differ"
        return "one" if time >= self._state.steps[_AGREE_FROM] * self._step_seconds else "unsure"

    def push(self, samples: Floats, *, last: bool = False) -> Floats:
        """[samples, channels] to mono."""
        joined = np.concatenate([self._held, samples])
        whole = len(joined) // self.step * self.step
        mixed = np.empty(len(joined) if last else whole, np.float32)
        powers = np.empty((whole // self.step, joined.shape[1]), np.float32)
        _mix(joined[:whole], mixed, powers, self.step, self._stride, self._resonators, self._state)
        if self._keep_powers:
            self.powers.append(powers)
        self._held = joined[len(mixed) :].copy()
        if last:
            weights = self._state.weights if self._state.weights.any() else np.eye(joined.shape[1])[0]
            mixed[whole:] = (joined[whole:] * weights).sum(1)
        return mixed

    def has_had_sound(self, channel: int) -> bool:
        """Other than a steady one."""
        return bool(self._state.lively_steps[channel])

    def forget(self, channel: int) -> None:
        """Its sound so far was nobody's speech."""
        self._state.lively_steps[channel] = self._state.steps_alone[channel] = 0

    def scenes(self) -> list[list[int]]:
        """The channels of each separate sound so far, from 0; none that is steady, or a mix of others."""
        lively = np.flatnonzero(self._state.lively_steps >= _STEPS_OF_A_WORD).tolist()
        together = {i: {j for j in lively if i == j or not _apart(self._state, i, j)} for i in lively}
        leaders: list[int] = []
        for channel in sorted(lively, key=lambda i: len(together[i])):
            if together[channel].isdisjoint(leaders):
                leaders.append(channel)
        return sorted([i for i in lively if together[i] & set(leaders) == {leader}] for leader in leaders)


def _resonators(rate: float) -> Doubles:
    """[bands, 3]: the gain and feedback of second-order band-pass filters."""
    angles = 2 * np.pi * np.array(_BAND_HERTZ) / rate
    width = np.sin(angles) / (2 * _BAND_QUALITY)
    terms: Doubles = np.stack([width, -2 * np.cos(angles), 1 - width], axis=1) / (1 + width[:, None])
    return terms


@kernel
def _mix(
    samples: Floats, mixed: Floats, powers: Floats, step: int, stride: int, resonators: Doubles, state: _State
) -> None:
    channels = samples.shape[1]
    waves, flux = np.empty((channels, step // stride)), np.empty((channels, len(resonators)))
    lively = np.zeros(channels, np.bool_)
    for start in range(0, len(samples), step):
        for channel in range(channels):
            _differences(samples[start : start + step, channel], stride, waves[channel], channel, state)
            lively[channel] = _flux(waves[channel], resonators, flux[channel], channel, state)
            powers[start // step, channel] = 0
            for amplitude in state.amplitudes[channel, :, 0]:
                powers[start // step, channel] += amplitude**2
        _accumulate(waves, flux, state)
        weights = _weights(state)
        for i in range(step):
            mixed[start + i] = 0
        for channel in range(channels):
            # The weights glide, since a jump would click.
            before = state.weights[channel] if state.steps[_SEEN] else weights[channel]
            slope = (weights[channel] - before) / step
            for i in range(step):
                mixed[start + i] += (before + slope * i) * samples[start + i, channel]
            state.weights[channel] = weights[channel]
        state.steps[_SEEN] += 1
        _note_speakers(lively, state)


@kernel
def _differences(samples: Floats, stride: int, wave: Doubles, channel: int, state: _State) -> None:
    """At about 8 kHz. Differences have no offset, and little hum."""
    last = state.last_samples[channel] if state.steps[_SEEN] else samples[0] * stride
    for i in range(len(wave)):
        total = 0.0
        for j in range(stride):
            total += samples[i * stride + j]
        wave[i], last = (total - last) / stride, total
    state.last_samples[channel] = last


@kernel
def _flux(wave: Doubles, resonators: Doubles, flux: Doubles, channel: int, state: _State) -> bool:
    """Over two steps, so that a delay of tens of milliseconds matters little. Gives whether it is lively."""
    change = energy = 0.0
    for band in range(len(resonators)):
        gain, first, second = resonators[band, 0], resonators[band, 1], resonators[band, 2]
        near, far, power = state.filters[channel, band, 0], state.filters[channel, band, 1], 0.0
        for sample in wave:
            inner = sample + 1e-20 - first * near - second * far  # the offset keeps denormals away
            power += (inner - far) ** 2
            near, far = inner, near
        state.filters[channel, band, 0], state.filters[channel, band, 1] = near, far
        amplitude, past = gain * math.sqrt(power / len(wave)), state.amplitudes[channel, band]
        before = past[1] if state.steps[_SEEN] > 2 else amplitude
        flux[band], past[1], past[0] = amplitude - before, past[0], amplitude
        change, energy = change + flux[band] ** 2, energy + amplitude**2 + before**2
    state.recent_energy[channel] = _RECENT * state.recent_energy[channel] + energy + _QUIETEST
    return change > _LIVELY * (energy + _QUIETEST)


@kernel
def _accumulate(waves: Doubles, flux: Doubles, state: _State) -> None:
    size = _QUIETEST
    for value in flux.ravel():
        size += value**2
    for i in range(len(waves)):
        for j in range(i + 1):
            wave = change = 0.0
            for k in range(waves.shape[1]):
                wave += waves[i, k] * waves[j, k]
            for k in range(flux.shape[1]):
                change += flux[i, k] * flux[j, k]
            state.recent_wave[i, j] = state.recent_wave[j, i] = _RECENT * state.recent_wave[i, j] + wave
            state.recent_flux[i, j] = state.recent_flux[j, i] = _RECENT * state.recent_flux[i, j] + change
    past = state.past_flux
    for lag in range(_LAGS - 1, -1, -1):
        for i in range(len(waves)):
            for k in range(flux.shape[1]):
                # Products then grow with amplitude, not power, so that one bang does not outweigh the talk.
                past[lag, i, k] = past[lag - 1, i, k] if lag else flux[i, k] / size**0.25
    for lag in range(_LAGS):
        for i in range(len(waves)):
            for j in range(len(waves)):
                for k in range(flux.shape[1]):
                    state.all_flux[lag, i, j] += past[0, i, k] * past[lag, j, k]


@kernel
def _echoes(state: _State, i: int, j: int) -> bool:
    """Whether one channel has been a late copy of the other all along."""
    products, most = state.all_flux, 0.0
    for lag in range(1, _LAGS):
        most = max(most, products[lag, i, j], products[lag, j, i])
    return most > max(_ECHO * math.sqrt(products[0, i, i] * products[0, j, j]), products[0, i, j])


@kernel
def _correlation(products: Doubles, i: int, j: int) -> float:
    return float(products[i, j] / math.sqrt(products[i, i] * products[j, j] + 1e-60))


@kernel
def _weights(state: _State) -> Doubles:
    channels = len(state.weights)
    weights, clarity, depth = np.zeros(channels), np.empty(channels), np.empty(channels)
    for i in range(channels):
        depth[i] = state.recent_flux[i, i] / state.recent_energy[i]
        clarity[i] = state.recent_flux[i, i] * depth[i] ** 2 * (4 if state.weights[i] else 1)
    for turn in range(channels):
        leader = 0
        for i in range(channels):
            leader = i if clarity[i] > clarity[leader] else leader
        if clarity[leader] < 0:
            break
        clarity[leader] = -1
        if turn and depth[leader] < _RECENTLY_LIVELY:
            continue
        copies, sign = [leader], -1.0 if state.weights[leader] < 0 else 1.0
        for i in range(channels):
            if clarity[i] >= 0 and abs(_correlation(state.recent_wave, i, leader)) > _SAME_WAVE:
                copies.append(i)
                clarity[i] = -1
            elif _correlation(state.recent_flux, i, leader) > _SAME_SOUND or _echoes(state, i, leader):
                clarity[i] = -1
        for i in copies:
            weights[i] = (-sign if state.recent_wave[i, leader] < 0 else sign) / len(copies)
    return weights


@kernel
def _apart(state: _State, i: int, j: int) -> bool:
    """Over all the time, which sees through crosstalk; or for much of it, as after a shared announcement."""
    if _echoes(state, i, j):
        return False
    return _correlation(state.all_flux[0], i, j) < _SAME_SCENE or (
        state.steps_alone[i, j] >= max(_STEPS_ALONE, _OFTEN * state.lively_steps[i])
        and state.steps_alone[j, i] >= max(_STEPS_ALONE, _OFTEN * state.lively_steps[j])
    )


@kernel
def _note_speakers(lively: Bools, state: _State) -> None:
    for i in range(len(lively)):
        state.lively_steps[i] += lively[i]
        for j in range(len(lively)):
            state.steps_alone[i, j] += lively[i] and _correlation(state.recent_flux, i, j) < _OTHER_SOUND
    for i in range(len(lively)):
        for j in range(i):
            fewer, apart = min(state.lively_steps[i], state.lively_steps[j]), _apart(state, i, j)
            if fewer >= _STEPS_OF_SPEECH and apart:
                state.steps[_DIFFER_FROM] = min(state.steps[_DIFFER_FROM], state.steps[_SEEN])
            elif fewer >= _STEPS_OF_A_WORD and not apart:
                state.steps[_AGREE_FROM] = min(state.steps[_AGREE_FROM], state.steps[_SEEN])
