"""Mixes a live stream's channels. Music or noise beside speech is left out, as it is of a recording."""

from dataclasses import dataclass

import numpy as np

from streamid.audio.channels import SECONDS_OF_A_PARTY, Mixer
from streamid.audio.formats import AudioFormat
from streamid.compute.arrays import Floats
from streamid.frontend.analysis import FrontEnd
from streamid.frontend.framing import Framer
from streamid.frontend.spectra import FRAME_RATE

_STEPS_A_REVIEW = 4
_REVIEWS_OF_A_PAUSE = 4


@dataclass
class _Channel:
    framer: Framer
    state: Floats
    speech_seconds: float = 0.0
    reviews_since_speech: int = _REVIEWS_OF_A_PAUSE


class LiveMixer(Mixer):
    """Seeks speech in each channel that has sound, until it has had enough to be a party."""

    def __init__(self, front_end: FrontEnd, rate: int, channels: int) -> None:
        super().__init__(rate, channels)
        self._front_end, mono = front_end, AudioFormat(rate, "f32le")
        self._in_doubt = {number: _Channel(Framer(mono), front_end.new_state()) for number in range(channels)}
        self._heard = np.ones(channels, np.bool_)
        self._unreviewed = np.empty((0, channels), np.float32)

    def push(self, samples: Floats, *, last: bool = False) -> Floats:
        """Reviews come after fixed numbers of samples, so that chunking changes nothing."""
        mixed = []
        while self._in_doubt and len(samples):
            due = _STEPS_A_REVIEW * self.step - len(self._unreviewed)
            part, samples = samples[:due], samples[due:]
            mixed.append(super().push(part * self._heard))
            self._unreviewed = np.concatenate([self._unreviewed, part])
            if len(part) == due:
                self._seek_speech()
                self._choose()
                self._unreviewed = part[:0].copy()
        return np.concatenate([*mixed, super().push(samples, last=last)])

    def _seek_speech(self) -> None:
        numbers = [
            number for number in self._in_doubt if self.has_had_sound(number) or not self._heard[number]
        ]
        channels, rows, owners = [self._in_doubt[number] for number in numbers], list[Floats](), list[int]()
        for owner, (number, channel) in enumerate(zip(numbers, channels, strict=True)):
            own, _ = channel.framer.push(self._unreviewed[:, number].tobytes(), last=False)
            rows, owners = rows + own, owners + [owner] * len(own)
            channel.reviews_since_speech += 1
        if rows:
            rates, states = [channels[0].framer.rate] * len(rows), [channel.state for channel in channels]
            blocks, _ = self._front_end(rows, rates, np.array(owners), states)
            for owner, frames in zip(owners, blocks.speech.sum(1).tolist(), strict=True):
                if frames:
                    channels[owner].speech_seconds += frames / FRAME_RATE
                    channels[owner].reviews_since_speech = 0

    def _choose(self) -> None:
        doubted = self._in_doubt
        spoken = {n for n in range(len(self._heard)) if n not in doubted or doubted[n].speech_seconds}
        apart = {number for scene in self.scenes() if spoken - {*scene} for number in scene}
        for number, channel in list(doubted.items()):
            if channel.reviews_since_speech < _REVIEWS_OF_A_PAUSE:
                self._heard[number] = True
            elif number in apart:
                self._heard[number] = False
                self.forget(number)
            if channel.speech_seconds >= SECONDS_OF_A_PARTY:
                del doubted[number]
