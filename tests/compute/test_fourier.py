import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from streamid.compute.fourier import Spectrogram


@given(st.sampled_from([8, 256, 512]), st.integers(1, 200), st.integers(0, 3000), st.sampled_from([0, 0.97]))
def test_equals_numpys_transform_whichever_lane_a_frame_falls_in(size, hop, samples, emphasis):
    rng, length = np.random.default_rng(0), size // 4 * 3
    window, filters = rng.random(length), np.triu(rng.random((7, size // 2 + 1)))
    rows = rng.standard_normal((2, samples), np.float32) + 1
    spectrogram = Spectrogram(window, hop, filters, emphasis)
    power = spectrogram(rows)

    starts = np.arange(0, samples - length + 1, hop)
    frames = rows[:, starts[:, None] + np.arange(length)].astype(float)
    frames -= frames.mean(2, keepdims=True)
    frames -= emphasis * np.concatenate([frames[..., :1], frames[..., :-1]], axis=2)
    expected = np.abs(np.fft.rfft(frames * window, size)) ** 2 @ filters.T
    np.testing.assert_allclose(power, expected, rtol=1e-3, atol=1e-5)
    np.testing.assert_array_equal(spectrogram(rows[1:, hop:]), power[1:, 1:])
