import numpy as np
import pytest

from streamid.frontend.bands import Band
from streamid.frontend.quality import Quality, QualityMeter
from tests.support import speech


def measured(samples, is_speech):
    """`is_speech` has a value for each 10 ms."""
    meter = QualityMeter()
    for start in range(0, len(is_speech), 24):
        block = samples[160 * start : 160 * (start + 24)].astype(np.float32)
        meter.hear(block, is_speech[start : start + 24], 16_000)
    return meter.reading(Band.WIDE, 0.0)


@pytest.mark.parametrize("snr_db", [6, 15, 30])
@pytest.mark.parametrize("level", [0.1, 0.003, 3000, 2e8])
def test_noise_is_measured_in_the_pauses(snr_db, level):
    rng, is_speech = np.random.default_rng(0), np.arange(960) % 96 < 72
    voice = rng.standard_normal(160 * 960) * is_speech.repeat(160)
    samples = level * (voice + 10 ** (-snr_db / 20) * rng.standard_normal(len(voice)))
    assert measured(samples, is_speech).snr_db == pytest.approx(snr_db, abs=1.5)


def test_digital_silence_does_not_pass_for_a_quiet_room():
    is_speech = np.arange(960) % 96 < 48
    samples = 0.1 * np.random.default_rng(0).standard_normal(160 * 960) * is_speech.repeat(160)
    assert measured(samples, is_speech).flaws == ["noise"]


@pytest.mark.parametrize("gain", [1, 4, 16])
@pytest.mark.parametrize("later_volume", [1, 0.1])
def test_clipping_is_found_at_any_later_volume(gain, later_volume):
    voice = speech("bo", "enroll")[:96_000]
    samples = np.clip(gain * voice / np.abs(voice).max(), -1, 1)
    flat = np.mean((np.abs(samples[1:]) == 1) & (samples[1:] == samples[:-1]))
    assert measured(later_volume * samples, np.ones(600, bool)).clipping == pytest.approx(flat, 0.2, 0.001)


def test_an_earlier_louder_sound_does_not_hide_clipping():
    voice = speech("bo", "enroll")[:192_000]
    voice = voice / np.abs(voice).max()
    clipped = 0.5 * np.clip(8 * voice, -1, 1)
    alone = measured(clipped, np.ones(1200, bool)).clipping
    clipped[100] = 1
    assert measured(clipped, np.ones(1200, bool)).clipping > 0.4 * alone > 0.01


def test_flaws_that_a_user_can_mend_come_first():
    assert Quality(40, 0, "wide", 0).flaws == []
    assert Quality(10, 0.1, "wide", 5).flaws == ["clipping", "noise", "unfamiliar_audio"]
