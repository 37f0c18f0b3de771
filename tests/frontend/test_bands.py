import numpy as np
import pytest
import soxr
from scipy import signal

from streamid import AudioFormat
from streamid.frontend.bands import REACH_STATE_SIZE, Band, Reach, track_reach
from streamid.frontend.spectra import MEL_BINS
from streamid.tasks.identify import IdentifyWhole
from tests.support import speech, write_wav


def limited(samples, rate):
    return soxr.resample(soxr.resample(samples, 16_000, rate), rate, 16_000)


def low_passed(samples, hertz):
    return signal.fftconvolve(samples, signal.firwin(255, hertz, fs=16_000), "same").astype(np.float32)


def score(recognizer, samples, name, rate=16_000):
    (identity,) = recognizer.stream(IdentifyWhole(), AudioFormat(rate, "f32le")).play([samples])
    return identity.scores[name]


def reaches(power):
    states = np.zeros((1, REACH_STATE_SIZE), np.float32)
    return track_reach(power, np.ones(power.shape[:2], np.bool_), np.zeros(len(power), np.int64), states)


@pytest.mark.parametrize(
    ("bins", "reach", "filled"),
    [
        (50, Reach.TELEPHONE, False),
        (56, Reach.CUT_OFF, True),
        (63, Reach.FULL, True),
        (64, Reach.FULL, False),
    ],
)
def test_a_flat_spectrum_is_filled_in_unless_it_is_a_call(bins, reach, filled):
    power = np.ones((1, 24, MEL_BINS), np.float32)
    power[..., bins:] = 1e-6
    assert [found.item() for found in reaches(power)] == [reach, filled]
    assert np.allclose(power, 1) == (reach is not Reach.TELEPHONE)


def test_speech_at_the_boundary_keeps_its_band():
    power = np.ones((80, 24, MEL_BINS), np.float32)
    power[..., 62:] = 10 ** (-2.7 + 0.2 * np.cos(np.arange(80) / 6))[:, None, None]
    assert set(reaches(power)[0]) == {Reach.FULL}


@pytest.mark.parametrize("rate", [11_025, 12_000])
def test_a_test_with_more_bandwidth_does_no_worse_than_a_call(recognizer, rate):
    call, more = (soxr.resample(speech("bo", "turn1"), 16_000, own) for own in (8000, rate))
    assert score(recognizer, more, "bo", rate) > score(recognizer, call, "bo", 8000) - 0.5


def test_a_shared_cut_off_does_not_make_voices_alike(recognizer, tmp_path):
    recognizer.enroll("cy", write_wav(tmp_path / "a.wav", low_passed(speech("stranger", "enroll"), 6000)))
    other = speech("bo", "turn1")
    assert (
        score(recognizer, low_passed(other, 6000), "cy") < score(recognizer, limited(other, 8000), "cy") + 0.5
    )


def test_a_cut_off_enrolment_serves_wide_band_streams_in_their_own_band(recognizer, tmp_path):
    recognizer.enroll("cy", write_wav(tmp_path / "a.wav", limited(speech("stranger", "enroll"), 11_025)))
    task = IdentifyWhole()
    (identity,) = recognizer.stream(task, AudioFormat(encoding="f32le")).play([speech("stranger", "turn1")])
    assert identity.speaker == "cy"
    assert task.turn.band_seconds.get(Band.NARROW, 0) < 0.5
