import sys
from importlib.util import find_spec

import numpy as np
import pytest
from scipy.stats import norm

from streamid import AudioFormat, ConfigError, Identify, Recognizer, load_config
from streamid.compute.arrays import load_arrays
from streamid.compute.hmm import States
from streamid.engine.loading import load_pipeline
from streamid.frontend.bands import Band
from streamid.frontend.transcription import SILENCE, Decoder, Token, transcriber
from streamid.models import load_model
from streamid.models.classic.hmm import rough_states
from streamid.models.classic.recognised import NGramModel, NGrams
from streamid.training.hearing import hear
from tests.support import pcm, pieces, speech, write_wav

PRESETS = ["hmm", "phones", "words"]
needs_sphinx = pytest.mark.skipif(not find_spec("pocketsphinx"), reason="needs the extra `recognition`")


def tokens(text):
    return [Token(unit, at, at + 1) for at, unit in enumerate(text.split())]


@needs_sphinx
@pytest.mark.parametrize("preset", PRESETS)
def test_live_events_do_not_depend_on_chunking_or_on_other_audio(preset, tmp_path):
    audio = pcm(speech("ana", "turn1"))
    with Recognizer(tmp_path / "speakers.db", preset) as recognizer:
        for name in ("ana", "bo"):
            recognizer.enroll(name, write_wav(tmp_path / f"{name}.wav", speech(name, "enroll")[: 16_000 * 8]))
        runs = []
        for size in (999, len(audio)):
            runs.append(recognizer.stream(Identify(), AudioFormat()).play(pieces(audio, size)))
            transcriber.cache_clear()
    assert runs[0] == runs[1]
    scores = [event.scores for event in runs[0] if event.scores]
    assert scores[-1]["ana"] != scores[-1]["bo"]
    assert {event.speaker for event in runs[0]} <= {None, "ana"}
    assert preset != "hmm" or scores[-1]["ana"] > scores[-1]["bo"] + 2


@needs_sphinx
def test_the_end_of_a_stream_gives_what_was_held_back(tmp_path):
    with Recognizer(tmp_path / "speakers.db", "hmm") as recognizer:
        statistics = hear(recognizer.pipeline, speech("bo", "turn1")[:12_000], 16_000)
    assert (
        0.8 * statistics.seconds
        < statistics.vectors[Band.NARROW][::41].sum() / 100
        <= statistics.seconds + 1e-3
    )


@needs_sphinx
def test_bands_and_models_share_one_decoding(monkeypatch):
    decoded, decode = [], Decoder.__call__
    monkeypatch.setattr(Decoder, "__call__", lambda *given: decoded.append(len(given[1])) or decode(*given))
    pipeline = load_pipeline(load_config(recognition={"models": ["hmm", "phones"]}).recognition)
    statistics = hear(pipeline, audio := speech("stranger", "turn2"), 16_000)
    assert set(statistics.vectors) == set(Band) and 0.5 < sum(decoded) / len(audio) < 1.5


@needs_sphinx
def test_the_recogniser_hears_english():
    heard = {token.text for token in transcriber("words")(speech("bo", "turn1"), 16_000)}
    assert len(heard & set("the a and of to in is that we it for".split())) >= 2
    assert not any(set(text) & set("(<[") for text in heard)


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "pocketsphinx", None)
    transcriber.cache_clear()
    for preset in PRESETS:
        with pytest.raises(ConfigError, match=r"streamid\[recognition"):
            load_model(preset, load_config(preset).recognition)


@needs_sphinx
def test_n_gram_scores_are_discounted_log_ratios_of_frequencies():
    grams = NGrams("phones", longest=2, buckets=64, prior_count=10, discount=0.5)
    assert grams.count(tokens(f"{SILENCE} {SILENCE} AA B AA")).sum() == 3 + 3
    background = np.random.default_rng(0).dirichlet(np.ones(64)).astype(np.float32)
    model = NGramModel(grams, dict.fromkeys(Band, background))
    own, test = grams.count(tokens("AA B AA B K")), grams.count(tokens("AA B AA T"))
    ratios = np.log((own + 10 * background) / (own.sum() + 10) / background)
    scores = model.scorer(model.profiles(own[None], Band.WIDE), Band.WIDE)(np.stack([test, 0 * test]))
    np.testing.assert_allclose(scores[:, 0], [np.average(ratios, weights=test**0.5), 0], atol=1e-5)


@needs_sphinx
def test_the_hmm_score_is_the_likelihood_ratio_along_the_alignment():
    settings, rng = load_config("hmm").recognition, np.random.default_rng(0)
    model, states = load_model("hmm", settings), States.of(load_arrays(settings.file("hmm-wide.npz")))
    deviations, where = np.sqrt(states.variances), (rng.integers(9, size=50), rng.integers(2, size=50))
    frames = rng.normal(states.means[where], deviations[where])
    statistics = np.zeros(states.statistics_shape, np.float32)
    np.add.at(statistics, where, np.hstack([np.ones((50, 1)), frames]))
    profile = model.profiles(statistics.reshape(1, -1), Band.WIDE)
    adapted = states.means + profile.reshape(deviations.shape) * deviations
    own, background = (
        norm.logpdf(frames, means[where], deviations[where]) for means in (adapted, states.means)
    )
    (score,) = model.scorer(profile, Band.WIDE)(statistics.reshape(1, -1))[0]
    assert score > 0 and score == pytest.approx((own - background).sum(1).mean(), rel=1e-3)


def test_rough_states_skip_phones_with_too_few_frames_of_speech():
    usable = np.array([1, 1, 0, 1, 1, 1, 0, 0], bool)
    assert rough_states([Token("AA", 0, 4), Token("B", 4, 9)], usable).tolist() == [
        3,
        4,
        -1,
        5,
        -1,
        -1,
        -1,
        -1,
    ]


@needs_sphinx
def test_training_writes_models_that_load(cli, tmp_path):
    for number in range(10):
        voice = ("ana", "bo", "stranger")[number % 3]
        write_wav(
            tmp_path / "speech" / f"v{number}" / "a.wav", speech(voice, "enroll")[number * 8000 :][:32_000]
        )
    (config := tmp_path / "all.toml").write_text(f"[recognition]\nmodels = {PRESETS}")
    assert cli("train", tmp_path / "speech", "--config", config, "--out", tmp_path / "own").status == 0
    own, shipped = load_config(tmp_path / "own" / "streamid.toml"), load_config(config)
    for preset in PRESETS:
        assert (
            load_model(preset, own.recognition).score_key != load_model(preset, shipped.recognition).score_key
        )
    statistics = hear(load_pipeline(own.recognition), speech("bo", "turn1")[:32_000], 16_000)
    assert all(np.isfinite(vector).all() and vector.any() for vector in statistics.vectors.values())
