"""Compiles the tracker's kernels, so that the first meeting holds up no live audio."""

import numpy as np

from streamid.meeting.changes import likeliest_change
from streamid.meeting.embeddings import Embeddings, product_of_sums
from streamid.meeting.similarity import SCALE_SIZE, sameness
from streamid.meeting.voices import Segment, Voice
from streamid.scoring.statistics import Statistics


def warm_up_meetings() -> None:
    embeddings, scales = Embeddings(np.array([0, 1]), 2), np.ones((1, SCALE_SIZE))
    voice = Voice(embeddings.put([], 0.0))
    segment = Segment(0, 0, 0.0, Statistics(), 0, 0.0, 0.0, embeddings.put([], 0.0))
    slots = np.array([voice.slot])
    embeddings.add(voice.slot, 1.0, segment.slot)
    product_of_sums(embeddings.products[0], slots, slots)
    sameness(scales, embeddings.products, slots, np.ones(1))
    likeliest_change([segment], 0, [voice], embeddings.products, scales)
