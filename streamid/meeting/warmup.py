"""Loads the segmenter and compiles the kernels, so that the first meeting holds up no live audio."""

import numpy as np

from streamid.config.recognition import RecognitionSettings
from streamid.frontend.framing import BLOCK_FRAMES
from streamid.meeting.diarization.observer import Observation, load_segmenter
from streamid.meeting.diarization.priors import PRIORS
from streamid.meeting.diarization.recorder import Recorder
from streamid.meeting.diarization.tracker import Tracker
from streamid.models.network import SpeakerNetwork
from streamid.models.segmenter import CUES, SPEECH, STEPS_A_BLOCK
from streamid.scoring.statistics import Statistics

_BLOCKS = 48  # enough for a few pieces


def warm_up_meetings(settings: RecognitionSettings | None = None) -> None:
    if settings is not None:
        load_segmenter(settings)
    recorder = Recorder([SpeakerNetwork.traits], [1])
    tracker = Tracker(recorder.history, recorder.scales, PRIORS, lambda *_: True)
    cues = np.zeros((STEPS_A_BLOCK, CUES), np.float32)
    cues[:, SPEECH] = 1
    for _ in range(_BLOCKS):
        recorder.add(Observation(cues, np.ones(BLOCK_FRAMES, np.bool_), [np.ones(1, np.float32)]))
        tracker.hear(Statistics())
