import json
import shutil
from collections import Counter

import numpy as np
import pytest

from streamid.audio.source import AudioSource
from streamid.evaluation import scoring
from streamid.evaluation.metrics import Tradeoff, cllr
from tests.support import recording, speech, upsampled_call, write_wav

VOICES = ("ana", "bo", "stranger")


@pytest.fixture
def folders(tmp_path):
    """Ana and Bo are enrolled; all three are tested."""
    parts = [("enrol", voice, "enroll") for voice in VOICES[:2]]
    for side, voice, part in parts + [("test", voice, f"turn{n}") for voice in VOICES for n in (1, 2)]:
        (tmp_path / side / voice).mkdir(parents=True, exist_ok=True)
        shutil.copy(recording(voice, part), tmp_path / side / voice)
    return tmp_path / "enrol", tmp_path / "test"


def scores_in(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.mark.parametrize("enrolled_by_phone", [False, True])
def test_scores_are_those_of_enroll_and_identify(cli, folders, tmp_path, enrolled_by_phone):
    enrol, test = folders
    write_wav(test / "bo" / "call.wav", speech("bo", "turn3", 8000), 8000)
    if enrolled_by_phone:
        (enrol / "bo" / "enroll.opus").unlink()
        write_wav(enrol / "bo" / "call.wav", upsampled_call(speech("bo", "enroll")))
    cli("enroll", "--from-dir", enrol, "--store", tmp_path / "own.db")
    identified = cli("identify", test, "--json", "--store", tmp_path / "own.db").records
    expected = {(name, r["file"]): llr for r in identified for name, llr in r["scores"].items()}
    outcome = cli("eval", enrol, test, "--json", "--scores", tmp_path / "scores")
    trials = scores_in(tmp_path / "scores")
    assert {(t["enrollment"], t["test"]): t["llr"] for t in trials} == pytest.approx(expected, abs=0.011)
    (figures,) = outcome.records
    assert (outcome.status, figures["target_trials"], figures["nontarget_trials"]) == (0, 5, 9)
    assert (figures["speakers"], figures["top1"]) == (3, 1)
    sides = ([t["llr"] for t in trials if t["target"] is kind] for kind in (True, False))
    assert figures["cllr"] == pytest.approx(cllr(*sides), rel=1e-4)


def test_rates_are_given_by_the_quality_of_the_tests(cli, folders):
    enrol, test = folders
    write_wav(test / "bo" / "call.wav", speech("bo", "turn3", 8000), 8000)
    write_wav(test / "bo" / "loud.wav", 20 * speech("bo", "turn3"))
    rows = {row["quality"]: row for row in cli("eval", enrol, test, "--json").records[0]["by_quality"]}
    assert [rows[kind]["tests"] for kind in ("all", "wide", "narrow", "clipping")] == [8, 7, 1, 1]
    assert (rows["narrow"]["false_accepts"], rows["narrow"]["not_accepted"]) == (0, 0)


def test_presets_side_by_side_with_plots_and_no_store(cli, folders, tmp_path):
    pytest.importorskip("matplotlib", reason="needs the extra `plots`")
    store, plots = tmp_path / "absent.db", tmp_path / "new" / "plots"
    outcome = cli(
        "eval", folders[1], "--config", "default", "--config", "gmm", "--plots", plots, "--store", store
    )
    lines = outcome.out.splitlines()
    assert lines[0] == "Speakers: 3. Trials: 3 target, 6 non-target, 0 left out."
    assert [line.split()[0] for line in lines[2:5]] == ["System", "default", "gmm"]
    assert {path.name for path in plots.iterdir()} == {"det.png", "population.png", "seconds.png"}
    assert outcome.status == 0 and not store.exists()


def test_a_name_stays_text_in_a_plot(tmp_path):
    plots = pytest.importorskip("streamid.evaluation.plots", reason="needs the extra `plots`")
    figure = plots._det([{"system": r"_$\nonsense$", "eer": 0.5}], [Tradeoff.of([0, 2], [1, 3])])
    figure.savefig(tmp_path / "det.png")
    assert figure.axes[0].get_legend().get_texts()[0].get_text() == r"_$\nonsense$ (EER 50.00%)"


def test_bad_recordings_are_left_out_once_and_silence_scores_nothing(cli, folders, tmp_path):
    enrol, test = folders
    (test / "ana" / "broken.wav").write_text("not audio")
    write_wav(test / "bo" / "silent.wav", np.zeros(16_000))
    words = "--config", "default", "--config", "gmm", "--scores", tmp_path / "scores"
    outcome = cli("eval", enrol, test, "--json", *words)
    assert outcome.status == 2 and outcome.err.count("\n") == 1 and "broken.wav" in outcome.err
    counts = [(r["trials_left_out"], r["without_speech"], r["target_trials"]) for r in outcome.records]
    assert counts == [(2, 1, 5)] * 2 and outcome.records[0]["top1"] == 0.8
    llrs = {t["test"]: t["llr"] for t in scores_in(tmp_path / "scores")}
    assert llrs[str(test / "ana" / "broken.wav")] is None and llrs[str(test / "bo" / "silent.wav")] == 0


def test_a_list_reads_each_file_once_in_batches_of_any_size(cli, folders, tmp_path, monkeypatch):
    names = [f"{voice}/turn{n}.opus" for voice in VOICES for n in (1, 2)]
    lines = [f"{int(a[0] == b[0])} {a} {b}" for a in names for b in names if a != b]
    (tmp_path / "list").write_text("\n".join([*lines, f"0 {names[0]} bo/absent.wav"]))
    words = "eval", "--trials", tmp_path / "list", folders[1], "--json", "--scores"
    cli(*words, tmp_path / "whole")
    decoded, opened = Counter(), AudioSource.open_mono
    monkeypatch.setattr(
        AudioSource, "open_mono", lambda source: decoded.update([source.name]) or opened(source)
    )
    monkeypatch.setattr(scoring, "_VOICES_A_BATCH", 4)
    outcome = cli(*words, tmp_path / "batched")
    assert [decoded[str(folders[1] / name)] for name in names] == [1] * 6
    whole, batched = ([t["llr"] for t in scores_in(tmp_path / name)] for name in ("whole", "batched"))
    assert batched == pytest.approx(whole, abs=1e-3)
    (figures,) = outcome.records
    assert (figures["speakers"], figures["target_trials"], figures["trials_left_out"]) == (3, 6, 1)
    assert figures["eer"] < 0.2 and figures["top1"] is None
    assert outcome.status == 2 and "list:31: 'bo/absent.wav' is not in" in outcome.err


@pytest.fixture
def conversation(tmp_path):
    """Ana, Bo, Ana, Bo in one file: its path, and each turn's speaker, start and end."""
    voices = [(voice, speech(voice, f"turn{n}")) for n in (1, 2) for voice in VOICES[:2]]
    ends = np.cumsum([len(samples) / 16_000 for _, samples in voices]).tolist()
    path = write_wav(tmp_path / "talk" / "talk.wav", np.concatenate([samples for _, samples in voices]))
    return path, list(zip([voice for voice, _ in voices], [0, *ends], ends, strict=False))


def test_kaldi_segments_alone_and_with_a_list(cli, conversation):
    path, turns = conversation
    folder = path.parent
    (folder / "wav.scp").write_text("talk talk.wav\n")
    (folder / "segments").write_text("".join(f"u{n} talk {a} {b}\n" for n, (_, a, b) in enumerate(turns)))
    (folder / "utt2spk").write_text("".join(f"u{n} {turn[0]}\n" for n, turn in enumerate(turns)))
    (folder / "trials").write_text("u0 u2 target\nu0 u3 nontarget\nu1 u2 nontarget\nu1 u3 target\n")
    (alone,) = cli("eval", folder, "--json").records
    (listed,) = cli("eval", "--trials", folder / "trials", "--json").records
    assert (alone["eer"], alone["top1"], alone["target_trials"]) == (0, 1, 2)
    assert alone | {"speed": 0} == listed | {"speed": 0}


def test_meetings_are_labelled_as_label_does(cli, conversation, folders):
    path, _ = conversation
    own = cli("label", path).out
    path.with_suffix(".rttm").write_text(own)
    (same,) = cli("eval", folders[0], "--meetings", path.parent, "--collar", 0, "--json").records
    assert same["speech_seconds"] > 10 and [same["der"], same["named_error"]] == pytest.approx(
        [0, 0], abs=1e-3
    )
    path.with_suffix(".rttm").write_text(own.replace(" ana ", " cy "))
    (renamed,) = cli("eval", folders[0], "--meetings", path, "--json").records
    assert renamed["der"] < 1e-3 and 0.3 < renamed["named_error"] < 0.7
    assert cli("eval", "--meetings", path).out.splitlines()[3].split()[-2] == "-"


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("", "give a folder"),
        ("enrol", "nothing is left to test"),
        ("test test", "both enrolled and tested"),
        ("enrol test --enroll-count 1", "--enroll-count"),
        ("test --target-prior 1", "--target-prior"),
        ("test --config nonsense", "neither a file nor a preset"),
        ("--meetings test/ana", "no RTTM turns"),
        ("--meetings test/ana --plots out", "--meetings goes with none"),
    ],
)
def test_bad_usage_gets_one_line(cli, folders, tmp_path, monkeypatch, words, cause):
    monkeypatch.chdir(tmp_path)
    outcome = cli("eval", *words.split())
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (2, "", 1) and cause in outcome.err
