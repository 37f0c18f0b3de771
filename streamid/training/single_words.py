"""A corpus of repeated single words. Recognisers give the labels, not a person."""

import csv
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from streamid.audio.clips import Clip
from streamid.compute.arrays import Floats
from streamid.errors import UsageError
from streamid.frontend.spectra import WIDE_RATE, hop_length
from streamid.frontend.transcription import Decoder
from streamid.progress import Tracker
from streamid.prompted.features import features_of
from streamid.prompted.words import Words
from streamid.training.corpus import TrainingSpeaker, find_voices

Talker = list[list[Floats]]
"""One speaker's takes of each word, at 16 kHz."""

_FEWEST_CLIPS = 18
_MARGIN = WIDE_RATE // 10


def find_talkers(folder: Path, words: Sequence[str], models: Words, track: Tracker) -> list[Talker]:
    """`folder/index.tsv` has a file for each speaker, and its words' start times in `clip_starts`.

    Either recogniser alone mislabels many clips, so only those on which they agree are kept.
    """
    starts = _clip_starts(folder / "index.tsv")
    voices = [voice for voice in find_voices(folder) if len(starts[voice.name]) >= _FEWEST_CLIPS]
    decoder = Decoder(lm=None, ds=2)
    decoder.expect_one_of(words)

    def talker(voice: TrainingSpeaker) -> Talker:
        audio, cuts = voice.read(), np.array(starts[voice.name][1:])
        frames = np.split(features_of(Clip.at_full_scale(audio, WIDE_RATE)), cuts // hop_length(WIDE_RATE))
        takes: Talker = [[] for _ in words]
        for clip, heard in zip(np.split(audio, cuts), map(models.recognise, frames), strict=True):
            if len(heard) == 1 and words[heard[0]] in [
                t.text for t in decoder(np.pad(clip, _MARGIN), WIDE_RATE)
            ]:
                takes[heard[0]].append(clip)
        return takes

    return [talker(voice) for voice in track(voices, "Labelling words", len(voices))]


def _clip_starts(index: Path) -> dict[str, list[int]]:
    with index.open(encoding="utf-8-sig", errors="replace", newline="") as lines:
        try:
            return {
                row["speaker"].strip(): [round(float(s) * WIDE_RATE) for s in row["clip_starts"].split(",")]
                for row in csv.DictReader(lines, delimiter="\t", restval="")
            }
        except KeyError, ValueError, OverflowError:
            raise UsageError(f"{index}: needs the columns speaker and clip_starts (`0,0.6,1.3`)") from None
