"""With a tiny model that is built here."""

import asyncio
import json
import shutil
import subprocess
import sys
import threading

import numpy as np
import pytest

from streamid import AudioFormat, ConfigError, Engine, Identify, Recognizer, load_config
from streamid.cli.main import run
from streamid.frontend.bands import Band
from streamid.frontend.kaldi import Filterbank
from streamid.models.pretrained import load
from streamid.models.pretrained.embedder import Embedder
from streamid.models.protocol import Pace
from streamid.tasks.task import Listen
from streamid.training.channels import sped_up
from tests.support import converse, g711, pcm, pieces, recording, speech, write_wav

pytest.importorskip("onnxruntime", reason="needs the extra `onnx`, and so Python 3.14")
onnx = pytest.importorskip("onnx")

SHERPA = {"framework": "3d-speaker", "sample_rate": "16000", "feature_normalize_type": "global-mean"}


def tiny_model(path, *, seed=0, name="x", shape=("N", "T", 80), metadata=SHERPA, noise=0.0):
    """Random features of each frame, projected and pooled. `noise` stands for another exporter's rounding."""
    rng, helper = np.random.default_rng(seed), onnx.helper
    inner, outer = rng.standard_normal((shape[-1], 64)), rng.standard_normal((64, 32))
    weights = {
        "inner": inner * (1 + noise * rng.standard_normal(inner.shape)),
        "outer": outer - outer.mean(0),
    }
    graph = helper.make_graph(
        [
            helper.make_node("MatMul", [name, "inner"], ["mixed"]),
            helper.make_node("Relu", ["mixed"], ["frames"]),
            helper.make_node("MatMul", ["frames", "outer"], ["projected"]),
            helper.make_node("ReduceMean", ["projected"], ["embedding"], axes=[1], keepdims=0),
        ],
        "tiny",
        [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info("embedding", onnx.TensorProto.FLOAT, None)],
        [onnx.numpy_helper.from_array(array.astype(np.float32), key) for key, array in weights.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    helper.set_model_props(model, metadata)
    onnx.save(model, path)
    return path


def settings(model, folder=None):
    return load_config(recognition={"pretrained": model, "folder": folder})


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    for number in range(24):
        samples = sped_up(speech(("ana", "bo", "stranger")[number % 3], "enroll"), 0.8 + number / 60)
        write_wav(folder / f"person{number}" / "a.wav", samples[:176_000])
    return folder


@pytest.fixture(scope="module")
def calibrated(tmp_path_factory, corpus):
    """A folder with a tiny model, a configuration that uses it, and what `calibrate` wrote."""
    folder = tmp_path_factory.mktemp("calibrated")
    model = json.dumps(
        str(tiny_model(folder / "tiny.onnx", shape=(1, "T", 80)))
    )  # batches would round its mean
    (folder / "own.toml").write_text(f'[recognition]\npretrained = {model}\nfolder = "."\n')
    assert run(["calibrate", str(corpus), "--draws", "1", "--config", str(folder / "own.toml")]) == 0
    return folder


@pytest.fixture(scope="module")
def tiny(calibrated, master_store):
    with Recognizer(shutil.copy(master_store, calibrated), calibrated / "own.toml") as recognizer:
        yield recognizer


@pytest.mark.parametrize(
    ("name", "metadata", "bins", "expected"),
    [
        ("x", SHERPA, 80, Filterbank(top_margin=400)),
        ("x", SHERPA | {"normalize_samples": "0"}, 80, Filterbank(top_margin=400, full_scale=32768)),
        ("feature", {}, 80, Filterbank()),
        ("feats", {}, 80, Filterbank(window="hamming", full_scale=32768)),
        (
            "feats",
            {"framework": "wespeaker", "sample_rate": "8000"},
            40,
            Filterbank(8000, 40, "hamming", 0, 32768),
        ),
    ],
)
def test_features_follow_the_export(tmp_path, name, metadata, bins, expected):
    path = tiny_model(tmp_path / "a.onnx", name=name, metadata=metadata, shape=("N", "T", bins))
    assert load(settings(path).recognition).embedder.filterbank == expected


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"metadata": {"framework": "nemo"}}, "framework is 'nemo'"),
        ({"metadata": {"sample_rate": "44100"}}, "sample_rate"),
        ({"metadata": {"feature_normalize_type": "per_feature"}}, "per_feature"),
        ({"shape": ("N", 200, 80)}, "only 200 frames"),
        ({"shape": ("N", 3, "T", 80)}, r"one input of \[batch"),
    ],
)
def test_other_kinds_of_model_are_refused(tmp_path, options, cause):
    with pytest.raises(ConfigError, match=cause):
        Embedder(tiny_model(tmp_path / "a.onnx", **options))


def test_bad_files_get_one_line(cli, tmp_path):
    (tmp_path / "cut.onnx").write_bytes(tiny_model(tmp_path / "a.onnx").read_bytes()[:999])
    for model, cause in [
        (tmp_path / "cut.onnx", "cannot load"),
        ("camplus", "(campplus)"),
        (tmp_path, "neither"),
    ]:
        outcome = cli("identify", recording("ana", "turn1"), "--model", model)
        assert (outcome.status, outcome.err.count("\n")) == (2, 1)
        assert cause in outcome.err


def test_a_fixed_batch_size_and_very_short_speech_work(tmp_path):
    stretches = [(np.random.default_rng(n).random((n, 80), np.float32), Band.WIDE) for n in (3, 96, 96)]
    fixed = Embedder(tiny_model(tmp_path / "a.onnx", shape=(1, "T", 80)))(stretches)
    np.testing.assert_allclose(fixed, Embedder(tiny_model(tmp_path / "b.onnx"))(stretches), atol=1e-5)
    np.testing.assert_allclose(np.linalg.norm(fixed, axis=1), 1, atol=1e-5)


def test_without_a_calibration_a_model_enrols_but_decides_nothing(cli, tmp_path):
    model = ("--model", tiny_model(tmp_path / "a.onnx", seed=5))
    assert cli("enroll", "cy", recording("stranger", "enroll"), *model).status == 0
    for command in (["identify"], ["verify", "ana"]):
        outcome = cli(*command, recording("ana", "turn1"), *model)
        assert (outcome.status, outcome.out) == (2, "")
        assert "streamid calibrate" in outcome.err


def test_calibrate_fits_a_private_cohort(calibrated):
    (cohort,) = calibrated.glob("cohort-*.npz")
    assert sys.platform == "win32" or cohort.stat().st_mode & 0o077 == 0


def test_profiles_rebuilt_for_a_new_model_are_those_of_a_fresh_enrolment(tiny, tmp_path):
    with Recognizer(tmp_path / "fresh.db", tiny.config) as fresh:
        for name in ("ana", "bo"):
            fresh.enroll(name, recording(name, "enroll"))
        expected = fresh.identify(recording("ana", "turn1")).scores
    assert len(set(expected.values())) == 2
    assert tiny.identify(recording("ana", "turn1")).scores == expected


def test_a_calibration_that_fails_leaves_the_former_one(cli, calibrated, corpus, tmp_path):
    before = {path: path.read_bytes() for path in calibrated.glob("c*-pretrained-*")}
    for number in range(4):
        shutil.copytree(corpus / f"person{number}", tmp_path / "few" / str(number))
    outcome = cli("calibrate", tmp_path / "few", "--config", calibrated / "own.toml")
    assert outcome.status == 2 and "20 speakers" in outcome.err
    assert len(before) == 2
    assert {path: path.read_bytes() for path in calibrated.glob("c*-pretrained-*")} == before


def test_a_model_is_known_by_its_output(calibrated, tmp_path):
    def keys(**options):
        model = load(settings(tiny_model(tmp_path / "a.onnx", **options), calibrated).recognition)
        return {model.statistics_key, model.score_key}

    assert keys(name="other", noise=1e-3) == keys()
    assert not keys(seed=1) & keys()
    assert not keys(metadata={}) & keys()


def test_train_points_to_calibrate(cli, corpus, tmp_path):
    outcome = cli("train", corpus, "--out", tmp_path / "out", "--model", "campplus")
    assert outcome.status == 2 and "streamid calibrate" in outcome.err
    assert not (tmp_path / "out").exists()


def test_chunking_and_neighbours_change_nothing(tiny):
    def talk(rate):
        return np.concatenate([speech("ana", "enroll", rate)[: 9 * rate], speech("bo", "turn1", rate)])

    streams = [(AudioFormat(), pcm(talk(16_000))), (AudioFormat(8000, "mulaw"), g711(talk(8000)))] * 2
    alone = [tiny.stream(Identify(), audio_format).play([audio]) for audio_format, audio in streams]

    async def together():
        async with Engine(tiny) as engine:
            opened = [await engine.open(Identify(), audio_format) for audio_format, _ in streams]
            cut = [
                pieces(audio, size)
                for (_, audio), size in zip(streams, [333, 160, 8000, 70_001], strict=True)
            ]
            return await asyncio.gather(*map(converse, opened, cut, strict=True))

    assert len(alone[0]) > 40
    assert asyncio.run(together()) == alone


class Collect(Listen):
    bands = (Band.WIDE,)

    def __init__(self, pace):
        super().__init__()
        self.pace, self.blocks = pace, []

    def hear(self, block):
        self.blocks += [vector.copy() for vector in block.statistics.vectors.values()]
        return super().hear(block)


def collect(recognizer, samples, pace):
    recognizer.stream(task := Collect(pace), AudioFormat(16_000, "f32le")).play([samples])
    return np.array(task.blocks)


def test_every_pace_sums_to_the_same_voice_at_any_gain(tiny):
    samples = speech("ana", "enroll")
    sums = np.array([collect(tiny, samples, pace).sum(0) for pace in Pace])
    sums /= np.linalg.norm(sums, axis=1, keepdims=True)
    assert (sums @ sums.T).min() > 0.97
    loud, quiet = (collect(tiny, samples * gain, Pace.WHOLE) for gain in (2**-4, 2**-12))
    np.testing.assert_allclose(quiet.sum(0), loud.sum(0), atol=0.02)


def test_no_second_of_live_speech_is_without_statistics(tiny):
    for pace, most_empty in [(Pace.TURNS, 2), (Pace.ROLLING, 3)]:
        has_statistics = collect(tiny, speech("bo", "enroll"), pace).any(1)
        assert np.diff(np.flatnonzero([True, *has_statistics, True])).max() - 1 <= most_empty


async def test_a_slow_model_delays_only_the_streams_that_need_it(tiny, monkeypatch):
    embed, may_answer, audio = Embedder.__call__, threading.Event(), pcm(speech("bo", "turn1"))
    expected = tiny.stream(Identify()).play([audio])
    async with Engine(tiny) as engine:
        monkeypatch.setattr(Embedder, "__call__", lambda *asked: may_answer.wait(60) and embed(*asked))
        waiting = asyncio.create_task(converse(await engine.open(Identify()), [audio]))
        abandoned = await engine.open(Identify())
        await abandoned.send(audio[:100_000])
        for _ in range(3):
            (event,) = await converse(await engine.open(Identify()), [bytes(32_000)])
            assert event.status == "no_speech" and not waiting.done()
        abandoned.close()
        may_answer.set()
        assert await waiting == expected


async def test_a_fault_in_the_model_ends_only_its_own_stream(tiny, monkeypatch):
    def fails_on_calls(embedder, stretches):
        if any(band is Band.NARROW for _, band in stretches):
            raise ValueError("unsound")
        return embed(embedder, stretches)

    embed, audio = Embedder.__call__, pcm(speech("bo", "turn1"))
    async with Engine(tiny) as engine:
        monkeypatch.setattr(Embedder, "__call__", fails_on_calls)
        bad, good = await engine.open(Identify(), AudioFormat(8000)), await engine.open(Identify())
        fault, events = await asyncio.gather(
            converse(bad, [pcm(speech("bo", "turn1", 8000))]), converse(good, [audio]), return_exceptions=True
        )
    assert isinstance(fault, ValueError)
    assert events == tiny.stream(Identify()).play([audio])


def test_prepare_builds_the_profiles_for_later_runs(cli, calibrated, monkeypatch):
    config = "--config", calibrated / "own.toml"
    assert "2 people" in cli("prepare", *config).err
    monkeypatch.setattr("streamid.engine.voices.Voices.listen", lambda *_: pytest.fail("rebuilt"))
    assert set(cli("identify", recording("ana", "turn1"), "--json", *config).records[0]["scores"]) == {
        "ana",
        "bo",
    }


def test_silence_is_never_embedded(tiny, monkeypatch):
    stream = tiny.stream(Identify())
    monkeypatch.setattr(Embedder, "__call__", lambda *_: pytest.fail("embedded"))
    assert [event.status for event in stream.play([bytes(160_000)])] == ["no_speech"]


def test_the_default_path_does_not_import_the_runtime(store):
    code = "import sys, streamid.cli.main as m; m.run(sys.argv[1:]); "
    code += "print({'onnxruntime', 'huggingface_hub'} & set(sys.modules))"
    words = ["identify", recording("ana", "turn1"), "--store", store]
    lines = subprocess.run(
        [sys.executable, "-c", code, *words], capture_output=True, text=True
    ).stdout.splitlines()
    assert "ana" in lines[0] and lines[1] == "set()"
