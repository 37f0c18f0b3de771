"""Background speakers for the classic models, each through one channel in each band."""

from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.random import Generator

from streamid.audio.formats import AudioFormat
from streamid.compute.arrays import Bools, Floats
from streamid.errors import UsageError
from streamid.frontend.analysis import Blocks, FrontEnd
from streamid.frontend.bands import Band
from streamid.frontend.cepstra import cosine_transform
from streamid.frontend.framing import Framer
from streamid.frontend.spectra import FRAME_RATE, WIDE_RATE
from streamid.training.channels import Channels
from streamid.training.hearing import through_microphone, through_room, through_telephone
from streamid.training.run import TrainingRun

_MOST_VOICES = 160
_FEWEST_VOICES = 10
_LEAST_SECONDS = 10
_MOST_SECONDS = 24
_LEAST_SPEECH_SECONDS = 5


def _dry(audio: Floats, channels: Channels, rng: Generator) -> tuple[Floats, int]:
    return audio, WIDE_RATE


_CHANNELS = {
    Band.WIDE: [_dry, through_microphone, _dry, through_room],
    Band.NARROW: [through_telephone, through_telephone, _dry],
}


def analyse(front_end: FrontEnd, audio: Floats, rate: int) -> Blocks:
    rows, _ = Framer(AudioFormat(rate, "f32le")).push(audio.astype("<f4").tobytes(), last=True)
    return front_end(rows, [rate] * len(rows), np.zeros(len(rows), np.int64), [front_end.new_state()])[0]


def speech_blocks(front_end: FrontEnd, audio: Floats, rate: int) -> Blocks:
    """Those that a model would be given."""
    blocks = analyse(front_end, audio, rate)
    return blocks.select(np.flatnonzero(blocks.speech.any(1)).tolist())[0]


def cepstral_prior_mean(takes: Iterable[tuple[Floats, Bools]], band: Band, coefficients: int) -> Floats:
    """From each take's log spectra and its frames of speech. Every take counts the same."""
    spectrum = np.mean([spectra[speech].mean(0) for spectra, speech in takes], axis=0)
    mean: Floats = cosine_transform(band, coefficients) @ spectrum
    return mean


def background_speech(run: TrainingRun) -> dict[Band, list[Blocks]]:
    """The same people in each band, in a random order that depends on the seed alone."""
    rng, front_end = np.random.default_rng(run.seed), run.front_end()
    speech: dict[Band, list[Blocks]] = {band: [] for band in Band}
    recordings = zip(range(_MOST_VOICES), _long_recordings(run, rng), strict=False)
    for number, audio in run.track(recordings, "Reading speech", min(_MOST_VOICES, len(run.voices))):
        takes = {
            band: speech_blocks(front_end, *ways[number % len(ways)](audio, run.channels, rng))
            for band, ways in _CHANNELS.items()
        }
        if all(take.speech.sum() >= _LEAST_SPEECH_SECONDS * FRAME_RATE for take in takes.values()):
            for band, take in takes.items():
                speech[band].append(take)
    if len(speech[Band.NARROW]) < _FEWEST_VOICES:
        raise UsageError(
            f"training needs at least {_FEWEST_VOICES} speakers with {_LEAST_SECONDS} s of speech"
        )
    return speech


def _long_recordings(run: TrainingRun, rng: Generator) -> Iterator[Floats]:
    """A source counts as the square root of its size, so that none drowns the rest."""
    sizes = Counter(voice.source for voice in run.voices)
    turns = [rng.exponential(sizes[voice.source] ** 0.5) for voice in run.voices]
    for i in np.argsort(turns):
        if len(audio := run.voices[i].read()) >= _LEAST_SECONDS * WIDE_RATE:
            yield audio[: _MOST_SECONDS * WIDE_RATE]
