import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamid.audio.source import AudioSource
from streamid.errors import ChannelsDifferError
from streamid.evaluation.corpus import Utterance
from streamid.evaluation.reading import Reader, excerpts
from streamid.training.corpus import find_voices
from tests.audio.support import in_turns
from tests.support import speech, tones, write_wav

RAMP = np.arange(40 * 8000, dtype=np.float32)


@given(st.lists(st.tuples(st.integers(0, 45), st.none() | st.integers(1, 30)), max_size=6))
def test_parts_in_any_order_and_overlap_are_cut_exactly(parts):
    utterances = {Utterance("a", start, length and start + length) for start, length in parts}
    found = set()
    for one, audio in excerpts(AudioSource.of(RAMP, sample_rate=8000), utterances):
        found.add(one)
        expected = RAMP[one.start * 8000 : one.end and one.end * 8000]
        for _ in range(2):
            np.testing.assert_array_equal(np.concatenate([RAMP[:0], *(audio or ())]), expected)
    assert found == utterances


def test_a_long_recording_is_not_held_in_memory(tmp_path):
    (path := tmp_path / "a.ulaw").write_bytes(b"\xff" * 3600 * 8000)
    lengths = []
    tracemalloc.start()
    try:
        parts = [Utterance(path), Utterance(path, 3500, 3510)]
        Reader(pytest.fail).each(parts, "", lambda _, audio: lengths.append(sum(map(len, audio))))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert lengths == [3600 * 8000, 10 * 8000] and peak < 10 << 20


def test_labelled_speech_takes_one_party_of_a_call(tmp_path):
    call = in_turns(speech("ana", "enroll"), speech("bo", "enroll"))
    write_wav(tmp_path / "bo/call.wav", call)
    with pytest.raises(ChannelsDifferError, match=r"call\.wav"):
        find_voices(tmp_path)[0].read()
    np.testing.assert_allclose(find_voices(tmp_path, {"channel": 2})[0].read(), call[:, 1], atol=1e-4)


def test_labelled_speech_may_have_other_sounds_on_another_channel(tmp_path):
    voice = speech("bo", "enroll")[: 12 * 16_000]
    beeps = tones(900, seconds=12) * (np.arange(len(voice)) // 3000 % 2)
    write_wav(tmp_path / "bo/call.wav", np.stack([beeps, voice], axis=1))
    assert np.corrcoef(find_voices(tmp_path)[0].read(), voice)[0, 1] > 0.95
