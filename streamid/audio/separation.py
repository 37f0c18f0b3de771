"""A recording whose channels hold different sounds, as one source for each."""

import dataclasses

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from streamid.audio.channels import Mixer
from streamid.audio.source import AudioSource, Muting
from streamid.compute.arrays import Bools, Floats

_LOUD_SHARE = 0.03  # of steps: these give a channel's own level of speech
_UNDER_ITSELF = 10 ** (-12 / 10)
_UNDER_ANOTHER = 10 ** (-10 / 10)
_ECHO_STEPS = 7
_WORD_STEPS = 2


def separate(source: AudioSource) -> list[AudioSource]:
    """Each without the others' crosstalk. Mono, or one scene, gives the source itself."""
    if (audio_format := source.peek()).channels == 1:
        return [source]
    mixer = Mixer(audio_format.sample_rate, audio_format.channels, keep_powers=True)
    for piece in source.open().pieces:
        mixer.push(piece)
    if len(scenes := mixer.scenes()) < 2:
        return [source]
    by_channel = np.concatenate(mixer.powers)
    powers = np.stack([by_channel[:, scene].max(1) for scene in scenes])
    numbers = source.chosen_channels or range(1, audio_format.channels + 1)
    return [
        dataclasses.replace(
            source.with_channels(numbers[channel] for channel in scene),
            muting=Muting(mixer.step, _crosstalk(own, np.delete(powers, place, 0).max(0))),
        )
        for place, (scene, own) in enumerate(zip(scenes, powers, strict=True))
    ]


def _crosstalk(own: Floats, others: Floats) -> Bools:
    """The steps in which a channel is far quieter than its own speech, and than another channel."""
    nearby = _most_within(own, _WORD_STEPS, _WORD_STEPS)
    quiet = nearby < _UNDER_ITSELF * np.quantile(own, 1 - _LOUD_SHARE)
    muted: Bools = quiet & (nearby < _UNDER_ANOTHER * _most_within(others, _ECHO_STEPS, _WORD_STEPS))
    return muted


def _most_within(powers: Floats, before: int, after: int) -> Floats:
    most: Floats = sliding_window_view(np.pad(powers, (before, after)), before + 1 + after).max(1)
    return most
