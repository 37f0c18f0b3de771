"""Meetings of made-up embeddings, as noisy as the network's."""

import numpy as np

from streamid.compute.arrays import unit_rows
from streamid.meeting.diarization.observer import Observation
from streamid.meeting.diarization.priors import PRIORS
from streamid.meeting.diarization.recorder import Recorder
from streamid.meeting.diarization.similarity import new_scales
from streamid.meeting.diarization.tracker import DUE, Tracker
from streamid.models.network import SpeakerNetwork
from streamid.models.segmenter import STEPS_A_BLOCK
from streamid.scoring.statistics import Statistics

SIZE = 192
TRAITS = SpeakerNetwork.traits


def scales():
    return new_scales([TRAITS], [SIZE])


class Room:
    """Any two people's directions have this cosine."""

    def __init__(self, people, cosine=0.5, seed=0):
        self.rng = np.random.default_rng(seed)
        self.people = np.eye(SIZE)[1 : people + 1] * (1 - cosine) ** 0.5 + np.eye(SIZE)[0] * cosine**0.5

    def blocks(self, speakers, count):
        """Several speakers talk at once."""
        voice = unit_rows(self.people[np.atleast_1d(speakers)].sum(0)) * TRAITS.agreement**0.5
        noise = self.rng.normal(0, ((1 - TRAITS.agreement) / SIZE) ** 0.5, (count, SIZE))
        return unit_rows(voice + noise).astype(np.float32)

    def pieces(self, speakers, blocks=8):
        sums = np.stack([self.blocks(who, blocks).sum(0) for who in speakers])
        return sums, np.full((len(sums), 1), blocks, np.float32)


class Followed:
    def __init__(self, room, priors=PRIORS):
        self.room, self.recorder = room, Recorder([TRAITS], [SIZE])
        self.tracker = Tracker(self.recorder.history, self.recorder.scales, priors, lambda *_: True)
        self.heard = []
        """For each block that fell due, the voices of its middle."""
        self.joined = []

    def say(self, speakers, blocks, pause=2):
        statistics = Statistics()
        statistics.seconds = 0.24
        for embedding in self.room.blocks(speakers, blocks):
            self._add([1, np.size(speakers) > 1, 0.02], embedding, statistics)
        for _ in range(pause):
            self._add([0, 0, 0.02], None, Statistics())

    def _add(self, cues, embedding, statistics):
        steps = np.tile(np.array(cues, np.float32), (STEPS_A_BLOCK, 1))
        self.recorder.add(Observation(steps, np.full(24, embedding is not None), [embedding]))
        self.joined += self.tracker.hear(statistics)
        due = self.tracker.speakers[DUE * STEPS_A_BLOCK + STEPS_A_BLOCK // 2]
        self.heard.append([self.tracker.voices[who] for who in due if who >= 0])
