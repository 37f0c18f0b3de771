"""The classic methods, with their shipped backgrounds and calibrations."""

import subprocess
import sys
from functools import cache

import numpy as np
import pytest
import soxr
from scipy.special import expit, logsumexp
from scipy.stats import gmean, hmean, norm

from streamid import AudioFormat, Identify, Recognizer, Verify, extras, load_config
from streamid.compute.arrays import load_arrays
from streamid.compute.cell_mixtures import Mixtures
from streamid.compute.cells import Cells
from streamid.engine.loading import load_pipeline
from streamid.frontend.bands import Band
from streamid.models import load_model
from streamid.models.classic.fisher import FisherVectors
from streamid.models.classic.mlp import HIDDEN_UNITS
from streamid.models.classic.reynolds import Pool, fit_speaker, log_mean, spread_out, tolerant
from streamid.training.hearing import hear
from tests.support import g711, pcm, pieces, recording, speech, write_wav

MODELS = ["reynolds", "lpc", "svm", "fisher", "mlp", "tree", "prosody"]


@cache
def heard(preset):
    """The model, and the statistics of ana and bo enrolled, then of a turn by each."""
    pipeline = load_pipeline(load_config(preset).recognition)
    voices = [hear(pipeline, speech(v, part), 16_000) for part in ("enroll", "turn1") for v in ("ana", "bo")]
    return pipeline.ensemble.models[0], {band: np.stack([v.vectors[band] for v in voices]) for band in Band}


def shipped(name):
    return load_arrays(load_config().recognition.file(f"{name}.npz"))


def lone_frames(frames):
    return Cells(np.ones(len(frames), np.float32), np.hstack([frames, frames**2]))


@pytest.mark.parametrize("preset", [*MODELS, "reynolds-close", "reynolds-identify"])
def test_each_preset_works_live_however_the_audio_is_cut(store, preset):
    with Recognizer(store, preset) as recognizer:
        for name, other in (("ana", "bo"), ("bo", "ana")):
            wide = AudioFormat(16_000), pcm(speech(name, "turn1"))
            for audio_format, data in (wide, (AudioFormat(8000, "mulaw"), g711(speech(name, "turn1", 8000)))):
                events = recognizer.stream(Identify(), audio_format).play([data])
                assert events == recognizer.stream(Identify(), audio_format).play(pieces(data, 1777))
                scores = [event.scores for event in events if event.scores][-1]
                assert scores[name] > scores[other]
                assert recognizer.stream(Verify(other), audio_format).play([data])[-1].decision != "accept"


@pytest.mark.parametrize("preset", MODELS)
@pytest.mark.parametrize("band", Band)
def test_a_profile_and_its_scores_depend_on_nobody_else(preset, band):
    model, statistics = heard(preset)
    both, alone = model.profiles(statistics[band][:2], band), model.profiles(statistics[band][1:2], band)
    assert both.dtype == np.float32 and np.array_equal(both[1:], alone)
    together = model.scorer(both, band)(statistics[band][2:])
    np.testing.assert_allclose(together[1:, 1:], model.scorer(alone, band)(statistics[band][3:]), atol=1e-3)


@pytest.mark.parametrize("preset", MODELS)
def test_faded_and_empty_statistics_give_finite_scores(preset):
    model, statistics = heard(preset)
    for band in Band:
        faint = statistics[band][2:3] * np.float32([[0.02], [1e-6], [0]])
        assert np.isfinite(model.scorer(model.profiles(faint[:2], band), band)(faint)).all()


def test_cohorts_are_close_or_close_and_far_and_spread():
    pool = Pool(shipped("reynolds")["wide.pool"])
    distances = pool.distances(claimant := pool.mixtures[7])
    assert distances.argmin() == 7 and distances[7] == pytest.approx(0, abs=1e-3)
    assert distances[3] == pytest.approx(pool.distances(pool.mixtures[3])[7], abs=1e-3)
    ranks = distances.argsort().argsort()
    close, mixed = (ranks[pool.cohort(claimant, kind)] for kind in ("close", "close-far"))
    assert len(set(close)) == 10 and 10 <= close.max() < 20
    assert len(set(mixed)) == 10 and (mixed < 20).sum() == (mixed >= len(ranks) - 20).sum() == 5

    places = np.array([0, 1, 2, 9, -5])
    assert spread_out(np.arange(5), np.abs(places[:, None] - places), 3) == [0, 3, 4]


@pytest.mark.parametrize(
    ("kind", "mean"), [("arithmetic", np.mean), ("geometric", gmean), ("harmonic", hmean)]
)
def test_cohort_means(kind, mean):
    logs = np.random.default_rng(0).standard_normal((3, 10), np.float32)
    np.testing.assert_allclose(log_mean(logs - 200, kind), np.log(mean(np.exp(logs), 1)) - 200, atol=1e-3)


def test_closed_set_scores_rank_by_likelihood():
    model = load_model("reynolds", load_config("reynolds-identify").recognition)
    rng = np.random.default_rng(0)
    test, *people = (lone_frames(rng.standard_normal((300, 24), np.float32) + i / 20) for i in range(7))
    scores = model.cell_scorer(np.stack([model.fit(cells, Band.WIDE) for cells in people]), Band.WIDE)(test)
    likelihoods = Mixtures([tolerant(fit_speaker(cells)) for cells in people]).log_likelihoods(test)
    ratios = np.where(scores < 0, np.arctanh(np.minimum(scores, 0)), np.sinh(scores))
    assert np.ptp(ratios - likelihoods) < 0.01 < np.ptp(ratios)


def test_fisher_scores_are_the_slopes_of_the_log_likelihood():
    expansion = FisherVectors(Band.WIDE, shipped("fisher"))
    weights, means, deviations = (m := expansion.mixture).weights, m.means, m.variances**0.5
    frames = means[:8] + deviations[:8] * np.random.default_rng(0).standard_normal((8, 48), np.float32)

    def likelihood(logit, mean, deviation):
        """With the first value of the first component nudged."""
        own = [array.astype(float) for array in (weights, means, deviations)]
        own[0][0] *= np.exp(logit)
        own[1][0, 0] += mean * deviations[0, 0]
        own[2][0, 0] += deviation * deviations[0, 0] / 2**0.5
        return logsumexp(norm.logpdf(frames[:, None], *own[1:]).sum(2), 1, own[0] / own[0].sum()).sum()

    slopes = [(likelihood(*step) - likelihood(*-step)) / 2e-4 for step in 1e-4 * np.eye(3)]
    statistics = m.statistics(frames, np.array([8]), np.hstack([frames, frames**2]))
    gradients = expansion.gradients(statistics[..., :1], statistics[..., 1:])
    np.testing.assert_allclose(gradients[0, 0, [0, 1, 49]] * weights[0] ** 0.5, slopes, atol=0.01)


def test_the_perceptron_score_is_its_share_of_votes():
    rng = np.random.default_rng(0)
    profiles, frames = (
        rng.standard_normal((11, HIDDEN_UNITS * 26 + 1), np.float32),
        rng.normal(size=(200, 24)),
    )
    units = profiles[:, :-1].reshape(11, HIDDEN_UNITS, 26)
    outputs = np.array([expit(frames @ own[:, :24].T + own[:, 24]) @ own[:, 25] for own in units])
    found = heard("mlp")[0].cell_scorer(profiles, Band.WIDE)(lone_frames(frames.astype(np.float32)))
    np.testing.assert_allclose(found, (outputs + profiles[:, -1:] > 0).mean(1), atol=0.006)


def test_a_tree_learns_what_one_perceptron_cannot():
    frames = np.random.default_rng(0).standard_normal((6000, 2), np.float32)
    inside, model = np.hypot(*frames.T) < 1.18, heard("tree")[0]
    score = model.cell_scorer(model.learn(frames[:4000], inside[:4000])[None], Band.WIDE)
    fresh, inside = frames[4000:], inside[4000:]
    assert score(lone_frames(fresh[inside])) > 0.85 and score(lone_frames(fresh[~inside])) < 0.15


@pytest.mark.parametrize("preset", ["svm", "fisher", "mlp", "tree"])
def test_a_missing_extra_is_named(cli, monkeypatch, preset):
    monkeypatch.setattr(extras, "find_spec", lambda name: None)
    result = cli("identify", recording("ana", "turn1"), "--config", preset)
    assert result.status == 2 and result.err.count("\n") == 1 and "streamid[classic]" in result.err


def test_meetings_follow_voices_for_a_model_without_embeddings(cli):
    result = cli("label", recording("stranger", "turn3"), "--config", "reynolds", "--json")
    assert result.status == 0 and {turn["speaker"] for turn in result.records} == {"Speaker 1"}


def test_training_needs_no_extra_and_gives_models_that_tell_voices_apart(tmp_path):
    for voice in ("ana", "bo", "stranger"):
        for speed in (0.75, 0.8, 0.85, 1.2):
            samples = soxr.resample(speech(voice, "enroll"), 16_000 * speed, 16_000)
            write_wav(tmp_path / f"people/{voice} at {speed}/a.wav", samples[: 10 * 16_000])
    (tmp_path / "all.toml").write_text(f"[recognition]\nmodels = {MODELS}\n")
    program = (
        "import sys; from streamid.cli.main import run;"
        "assert run(['train', 'people', '--config', 'all.toml']) == 0;"
        "assert not {'torch', 'sklearn'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
    assert not any((tmp_path / "streamid-models/work").iterdir())

    pipeline = load_pipeline(load_config(tmp_path / "streamid-models/streamid.toml").recognition)
    ensemble, sources = pipeline.ensemble, [("ana", "enroll"), ("bo", "enroll"), ("ana", "turn1")]
    assert not {model.score_key for model in ensemble.models} & {heard(name)[0].score_key for name in MODELS}
    statistics = np.stack([hear(pipeline, speech(*source), 16_000).vectors[Band.WIDE] for source in sources])
    for ((own, other),) in ensemble.scorer(ensemble.profiles(statistics[:2], Band.WIDE), Band.WIDE)(
        statistics[2:]
    ):
        assert own > other
