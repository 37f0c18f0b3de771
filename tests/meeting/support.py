"""Meetings made of the demo's synthetic voices."""

from collections import Counter

import numpy as np

from streamid import AudioFormat, Label, Turn
from streamid.meeting import whole_turns
from tests.support import speech

RATE = 16_000
FLOATS = AudioFormat(RATE, "f32le")
THREE = ("ana:turn1", "bo:turn1", "stranger:turn3", "ana:turn2", "stranger:turn2", "bo:turn2")


class Meeting:
    """Each part is seconds of silence, `voice:recording` or `voice:recording:seconds`."""

    def __init__(self, *parts):
        pieces, self.script, self.seconds = [], [], 0.0
        for part in parts:
            if isinstance(part, str):
                voice, recording, *cut = part.split(":")
                said = trimmed(speech(voice, recording))[: int(float(*cut) * RATE) if cut else None]
                self.script.append((self.seconds, self.seconds + len(said) / RATE, voice))
                pieces += [said, silence(0.4)]
            else:
                pieces.append(silence(part))
            self.seconds = sum(map(len, pieces)) / RATE
        self.samples = np.concatenate(pieces)

    def events(self, recognizer, task=None):
        return recognizer.stream(task or Label(), FLOATS).play([self.samples])

    def labels(self, events):
        """For each part of the script, the label that covers most of it."""
        turns = [(turn.start, turn.end, turn.speaker) for turn in whole_turns(events)]
        return [covering(turns, start, end).most_common(1)[0][0] for start, end, _ in self.script]


def overlapping(one, other):
    """Each speaks alone, then the second talks over the first for 3 s. Gives the samples, and that time."""
    before = Meeting(f"{other}:turn3", f"{one}:turn3").samples
    both = np.concatenate([trimmed(speech(one, "turn2")), silence(1)])
    both[RATE : 4 * RATE] += trimmed(speech(other, "turn2"))[: 3 * RATE]
    return np.concatenate([before, both]), len(before) / RATE + 1


def covering(turns, start, end):
    seconds = Counter()
    for first, last, speaker in turns:
        seconds[speaker] += max(0, min(last, end) - max(first, start))
    return +seconds


def silence(seconds):
    return np.zeros(int(seconds * RATE), np.float32)


def trimmed(samples):
    loud = np.flatnonzero(np.abs(samples) > 0.03 * np.abs(samples).max())
    return samples[loud[0] : loud[-1]]


def finals(events):
    return [event for event in events if isinstance(event, Turn) and event.final]


def speakers(events):
    return {turn.speaker for turn in whole_turns(events)}


def as_events(messages):
    return [Turn(**{k: v for k, v in m.items() if k != "type"}) for m in messages if m["type"] == "turn"]
