import numpy as np
import pytest
import soxr

from streamid.training.codecs import TELEPHONE_CODECS, through_codec
from streamid.training.corpus import find_voices
from streamid.training.logistic import fit_logistic
from tests.support import recording, speech, write_wav


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """Twelve people: each demo voice at four speeds."""
    folder = tmp_path_factory.mktemp("corpus")
    for voice in ("ana", "bo", "stranger"):
        for speed in (0.8, 0.9, 1.1, 1.2):
            samples = soxr.resample(speech(voice, "enroll"), 16_000 * speed, 16_000)
            write_wav(folder / f"{voice} {speed}" / "a.wav", samples[: 12 * 16_000])
    return folder


def test_train_then_calibrate_then_recognise(cli, corpus, tmp_path):
    assert cli("train", corpus, "--config", "gmm", "--out", tmp_path / "own").status == 0
    own = ["--config", tmp_path / "own/streamid.toml"]
    refused = cli("verify", "bo", recording("bo", "turn1"), *own)
    assert refused.status == 2 and "streamid calibrate" in refused.err

    assert cli("calibrate", corpus, "--draws", 2, *own).status == 0
    (result,) = cli("identify", recording("bo", "turn1"), "--json", *own).records
    assert result["scores"]["bo"] > 0 > result["scores"]["ana"]


def test_too_few_speakers_are_refused(cli, corpus):
    result = cli("calibrate", corpus, "--held-out", "--draws", 1)
    assert result.status == 2 and "at least 10 speakers" in result.err


def test_an_index_names_speakers_and_sources(tmp_path):
    (tmp_path / "index.tsv").write_bytes(
        b"\xef\xbb\xbffile\tspeaker\r\nx/1.wav\ta\r\n\r\ny/2.wav\tb\r\nx/3.wav\ta\r\nx/4.wav\tc"
    )
    assert [(v.name, v.source, len(v.paths)) for v in find_voices(tmp_path)] == [
        ("a", "x", 2),
        ("b", "y", 1),
        ("c", "x", 1),
    ]


def test_the_fit_finds_the_true_log_likelihood_ratio():
    """Unit Gaussians at 0 and 3 have the ratio 3x - 4.5, whatever their numbers."""
    target = np.arange(200_000) < 20_000
    scores = np.random.default_rng(0).standard_normal(len(target)) + 3 * target
    fitted = fit_logistic(np.c_[scores, np.ones(len(scores))], target, np.ones(len(scores)))
    np.testing.assert_allclose(fitted, [3, -4.5], atol=0.1)


@pytest.mark.parametrize(("encoder", "decoder", "bit_rates"), TELEPHONE_CODECS)
def test_codecs_change_speech_and_keep_it(encoder, decoder, bit_rates):
    samples = np.array(speech("ana", "turn1", 8000))
    coded = through_codec(samples, 8000, encoder, decoder, bit_rates[0])
    assert len(coded) == len(samples) and not np.allclose(coded, samples, atol=1e-3)
    assert coded.std() == pytest.approx(samples.std(), rel=0.3)
