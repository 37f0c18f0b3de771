"""Simulates meetings of held-out speakers: `python -m benchmarks.meeting_sets SPEECH NOISE ROOMS OUT`.

Each is a WAV file beside its RTTM file. Its people come from one source, so they were recorded alike,
and nobody says anything twice.
"""

import argparse
import wave
from collections import defaultdict
from pathlib import Path

import numpy as np

from streamid import Turn
from streamid.audio.clips import Clip
from streamid.frontend.spectra import FRAME_RATE, WIDE_RATE
from streamid.meeting import rttm_lines
from streamid.meeting.pauses import runs
from streamid.training.conversations import Talker, simulate
from streamid.training.corpus import find_voices, read_channels

_FEWEST_FRAMES = 14 * FRAME_RATE
_FEWEST_TALKERS = 6
_SIZES = (2, 3, 4, 5, 2, 4, 6, 3, 1)


def _turns(active: np.ndarray, who: int) -> np.ndarray:
    """[turns, 2] in frames. A pause of up to a second is part of a turn, unless someone else speaks in it."""
    own = active[:, who].copy()
    for start, end in runs(own).ravel()[1:-1].reshape(-1, 2):
        own[start:end] = end - start <= FRAME_RATE and not active[start:end].any()
    return runs(own)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for folder in ("speech", "noise", "rooms", "out"):
        parser.add_argument(folder, type=Path)
    parser.add_argument("--meetings", type=int, default=90)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    rng, channels = np.random.default_rng(options.seed), read_channels(options.rooms, options.noise)
    sources = defaultdict(dict)
    for voice in find_voices(options.speech):
        if voice.held_out and len((talker := Talker.of(voice.read())).speech) >= _FEWEST_FRAMES:
            sources[voice.source][voice.name] = talker
    pools = {source: own for source, own in sources.items() if len(own) >= _FEWEST_TALKERS}
    weights = np.array([sum(len(talker.speech) for talker in own.values()) for own in pools.values()]) ** 0.7
    options.out.mkdir(parents=True, exist_ok=True)
    for number in range(options.meetings):
        source = rng.choice(list(pools), p=weights / weights.sum())
        lengths = np.array([len(talker.speech) for talker in pools[source].values()])
        size = _SIZES[number % len(_SIZES)]
        names = rng.choice(list(pools[source]), size, replace=False, p=lengths**2 / (lengths**2).sum())
        talkers = [pools[source][name] for name in names]
        frames = min(150 * FRAME_RATE, sum(len(talker.speech) for talker in talkers))
        sound, active = simulate(talkers, channels, frames, rng, repeat=False)
        clip = Clip.at_full_scale(channels.noisy(sound, rng.uniform(15, 35), rng), WIDE_RATE)
        path = options.out / f"{source}-{number}.wav"
        with wave.open(str(path), "wb") as file:
            file.setparams((1, 2, WIDE_RATE, 0, "NONE", ""))
            file.writeframes(clip.samples.tobytes())
        turns = [
            Turn(0, start, end, name, enrolled=False, final=True)
            for who, name in enumerate(names)
            for start, end in _turns(active, who) / FRAME_RATE
        ]
        path.with_suffix(".rttm").write_text("".join(f"{line}\n" for line in rttm_lines(turns, path.stem)))


if __name__ == "__main__":
    main()
