import shutil
import subprocess

import pytest

from tests.support import STREAMID, recording, tones, write_wav

ANA, BO = recording("ana", "turn1"), recording("bo", "turn1")


def test_the_demo_names_both_voices_and_leaves_the_store_alone(tmp_path):
    command = [*STREAMID, "demo", "--store", tmp_path / "mine.db"]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    for expected in ("s  ana  llr", "s  bo  llr", "(unknown)", "ana claims to be ana: accept"):
        assert expected in output
    assert "stranger claims to be ana: accept" not in output
    assert not list(tmp_path.iterdir())


def test_identify_does_the_other_files_when_one_is_broken(cli, tmp_path):
    (tmp_path / "empty.wav").touch()
    result = cli(
        "identify",
        ANA,
        tmp_path / "empty.wav",
        write_wav(tmp_path / "t.wav", tones(440)),
        "--json",
        "--top",
        1,
    )
    assert result.status == 2
    assert result.err.count("\n") == 1 and "empty.wav" in result.err
    named, silent = result.records
    assert (named["file"], named["speaker"], list(named["scores"])) == (str(ANA), "ana", ["ana"])
    assert silent == {
        "file": str(tmp_path / "t.wav"),
        "status": "no_speech",
        "speaker": None,
        "speech_seconds": 0,
        "scores": {},
        "probability": None,
        "reason": None,
        "quality": None,
    }


def test_verify_succeeds_only_if_every_file_is_accepted(cli):
    assert cli("verify", "ana", ANA).status == 0
    result = cli("verify", "ana", ANA, BO, "--json")
    assert result.status == 1
    assert [record["decision"] == "accept" for record in result.records] == [True, False]
    assert set(result.records[0]) >= {"file", "claim", "decision", "llr", "speech_seconds", "time"}


def test_trial_lists_as_people_save_them(cli, tmp_path):
    cli("speakers", "rename", "bo", "ana maria")
    shutil.copy(BO, tmp_path / "my call.opus")
    lines = ["\ufeffana maria my call.opus", "", f'ana\t"{ANA}" ', "ana   my call.opus"]
    lines += ["ana maria;my call.opus;target", "0,ana,'my call.opus',"]
    (trials := tmp_path / "trials.txt").write_bytes("\r\n".join(lines).encode())
    result = cli("verify", "--trials", trials, "--json")
    assert result.status == 0
    outcomes = [(record["claim"], record["decision"] == "accept") for record in result.records]
    assert outcomes == [
        ("ana maria", True),
        ("ana", True),
        ("ana", False),
        ("ana maria", True),
        ("ana", False),
    ]

    trials.write_text(f"nobody {ANA}\nana\nana {ANA}\n")
    result = cli("verify", "--trials", trials, "--json")
    assert (result.status, len(result.records)) == (2, 1)
    assert "trials.txt:1: 'nobody' is not enrolled" in result.err and "trials.txt:2" in result.err


def test_enroll_from_a_folder_goes_past_a_bad_person(cli, tmp_path):
    write_wav(tmp_path / "people/beep/a.wav", tones(440))
    (tmp_path / "people/cy").mkdir()
    (tmp_path / "people/cy/a.wav").touch()
    shutil.copy(recording("stranger", "enroll"), tmp_path / "people/cy")
    result = cli("enroll", "--from-dir", tmp_path / "people")
    assert (result.status, result.err.count("\n")) == (2, 2)
    assert [record["name"] for record in cli("speakers", "list", "--json").records] == ["ana", "bo", "cy"]


def test_replacing_with_a_broken_file_among_others_keeps_the_old_speech(cli, tmp_path):
    before = cli("speakers", "list", "--json").records
    assert cli("enroll", "ana", ANA, tmp_path / "mistyped.wav", "--replace").status == 2
    (tmp_path / "empty").mkdir()
    assert cli("enroll", "ana", ANA, tmp_path / "empty", "--replace").status == 2
    assert cli("speakers", "list", "--json").records == before


def test_speakers_move_between_stores(cli, tmp_path):
    assert cli("speakers", "export", tmp_path / "bo.export", "bo").status == 0
    assert cli("speakers", "remove", "ana", "bo").status == 0
    assert cli("speakers", "import", tmp_path / "bo.export").status == 0
    assert list(cli("identify", BO, "--json").records[0]["scores"]) == ["bo"]


def test_a_name_cannot_drive_the_terminal(cli):
    cli("speakers", "rename", "bo", "\x1b[2Jb\no")
    assert cli("speakers", "list").out.splitlines()[0].startswith(r"\x1b[2Jb\no")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["identify"], "PATH"),
        (["identify", ANA, "--tpo", 3], "--tpo"),
        (["identify", ANA, "--config", "nope"], "nope"),
        (["verify", "nobody", ANA, BO], "'nobody' is not enrolled"),
        (["verify", "ana"], "FILE"),
        (["enroll", " ", ANA], "name"),
        (["speakers", "remove", "nobody"], "nobody"),
    ],
)
def test_bad_usage_is_one_line_and_status_2(cli, words, cause):
    result = cli(*words)
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)
    assert cause in result.err


def test_enrolling_names_the_usual_slips(cli):
    assert "not a name" in cli("enroll", recording("ana", "enroll")).err
    assert "sounds like" not in cli("enroll", "cy", recording("stranger", "enroll")).err
