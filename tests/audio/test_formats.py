import av
import numpy as np
import pytest

from streamid import AudioError, AudioFormat
from streamid.audio.clips import Clip


@pytest.mark.parametrize("law", ["mulaw", "alaw"])
def test_g711_matches_ffmpeg_on_every_byte(law):
    decoder = av.AudioCodecContext.create(f"pcm_{law}", "r")
    decoder.sample_rate, decoder.layout = 8000, "mono"
    (frame,) = decoder.decode(av.Packet(bytes(range(256))))
    decoded = AudioFormat(8000, law).decode(bytes(range(256)))
    np.testing.assert_array_equal(decoded * 32768, frame.to_ndarray()[0])


def test_a_channel_is_chosen_from_one():
    data = np.array([[300, 1, 0], [-900, 2, 0]], "<i2").tobytes()
    assert (AudioFormat(channels=3, channel=2).decode(data) * 32768).tolist() == [1, 2]


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, 1e30])
def test_impossible_samples_are_refused(value):
    with pytest.raises(AudioError, match="NaN"):
        AudioFormat(encoding="f32le").decode(np.array([0, value], "<f4").tobytes())


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"sample_rate": 7999}, "7999"),
        ({"sample_rate": 10**9}, "sample rate"),
        ({"encoding": "opus"}, "opus"),
        ({"channels": 0}, "channels"),
        ({"channels": 2, "channel": 3}, "no channel 3"),
        ({"channel": 0}, "no channel 0"),
    ],
)
def test_a_bad_format_is_named(fields, cause):
    with pytest.raises(AudioError, match=cause):
        AudioFormat(**fields)


def test_a_quiet_clip_survives_flac_exactly():
    samples = np.random.default_rng(0).normal(0, 1e-5, 12_345).astype(np.float32)
    clip = Clip.at_full_scale(samples, 8000)
    again = Clip.from_flac(clip.to_flac())
    assert (again.digest, again.rate) == (clip.digest, 8000)
    assert np.corrcoef(again.samples, samples)[0, 1] > 0.99999
