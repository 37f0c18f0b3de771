import io
import os
import re
import select
import signal
import subprocess
import sys

import pytest
from rich.console import Console

from streamid import AudioFormat, Label, Relabel, Turn
from streamid.audio.feeds import Feed
from streamid.cli.meeting import review
from streamid.cli.meeting.view import MeetingView
from streamid.meeting import whole_turns
from tests.meeting.support import Meeting
from tests.support import STREAMID, pcm, pieces, process, recording, write_wav

MEETING = Meeting("ana:turn1", "stranger:turn3", "bo:turn1")


@pytest.fixture
def file(tmp_path):
    return write_wav(tmp_path / "stand up.wav", MEETING.samples)


def test_live_gives_exactly_the_labels_of_a_live_stream(cli, file, recognizer):
    live = whole_turns(recognizer.stream(Label()).play(pieces(pcm(MEETING.samples), 640)))
    result = cli("label", file, "--live", "--format", "jsonl")
    assert [(r["start"], r["end"], r["speaker"]) for r in result.records] == [
        (turn.start, turn.end, turn.speaker) for turn in live
    ]
    assert result.status == 0 and re.search(r"0:0\d +3\d%  Speaker 1", result.err)


def test_a_file_gets_the_revised_timeline_of_a_live_stream(cli, file, recognizer):
    recognizer.stream(task := Label()).play([pcm(MEETING.samples)])
    records = cli("label", file, "--json").records
    assert [(r["start"], r["end"], r["speaker"]) for r in records] == [
        (turn.start, turn.end, turn.speaker) for turn in task.revise().result().turns
    ]
    assert len({r["speaker"] for r in cli("label", file, "--json", "--speakers", 2).records}) == 2


def test_a_sample_of_each_label_holds_that_voice_and_is_private(cli, file, tmp_path, recognizer):
    folder = tmp_path / "who/is"
    assert cli("label", file, "--samples", folder).status == 0
    (folder / "ana.wav").chmod(0o644)
    assert cli("label", file, "--samples", folder).status == 0
    heard = {path.stem: recognizer.identify(path).speaker for path in folder.iterdir()}
    assert heard == {"ana": "ana", "bo": "bo", "Speaker_1": None}
    assert sys.platform == "win32" or (folder / "ana.wav").stat().st_mode & 0o777 == 0o600


def test_labels_are_named_joined_and_enrolled_for_the_next_meeting(cli, file, tmp_path):
    result = cli("label", file, "--json", "--name", "ana=A=B", "--name", "1=A=B")
    assert {(r["speaker"], r["enrolled"]) for r in result.records} == {("A=B", False), ("bo", True)}
    refused = cli("label", file, "--json", "--enroll", "Speaker_1=bo")
    assert refused.status == 2 and {r["speaker"] for r in refused.records} == {"ana", "bo"}
    guest = write_wav(tmp_path / "guest.wav", Meeting("stranger:enroll", "ana:turn2").samples)
    assert "Enrolled Cy" in cli("label", guest, "--enroll", "Speaker 1=Cy", "--consent", "said yes").err
    assert cli("speakers", "show", "Cy", "--json").records[0]["consent"]["method"] == "said yes"
    assert {r["speaker"] for r in cli("label", file, "--json").records} == {"ana", "bo", "Cy"}


def test_a_review_plays_each_label_and_asks_who_it_is(cli, tmp_path, monkeypatch, recognizer):
    played = []
    monkeypatch.setattr(review, "play", played.append)
    monkeypatch.setattr(sys, "stdin", io.StringIO("\n?\nCy\ny\n"))
    meeting = write_wav(tmp_path / "guest.wav", Meeting("ana:turn2", "stranger:enroll", "bo:turn1").samples)
    result = cli("label", meeting, "--review", "--json")
    assert list(dict.fromkeys(r["speaker"] for r in result.records)) == ["ana", "Cy", "bo"]
    assert [recognizer.identify(c.samples, sample_rate=c.rate).speaker for c in played] == [
        "ana",
        "Cy",
        "Cy",
        "bo",
    ]


def test_rttm_and_webvtt(cli, file):
    lines = [line.split() for line in cli("label", file, "--candidate", "bo").out.splitlines()]
    assert {line[1] for line in lines} == {"stand_up"}
    assert {line[7] for line in lines} == {"Speaker_1", "Speaker_2", "bo"}
    assert re.match(r"WEBVTT\n\n\S+ --> \S+\n<v ana>", cli("label", file, "--format", "vtt").out)


@pytest.mark.parametrize(
    "words",
    [
        ["label", "missing.wav", "--format", "vtt"],
        ["label", "FILE", "--format", "doc"],
        ["label", "FILE", "--transcript", "missing.srt"],
        ["label", "FILE", "--transcript", "FILE"],
        ["label", "FILE", "--transcript", os.devnull, "--format", "rttm"],
        ["label", "FILE", "--candidate", "cy"],
        ["label", "FILE", "--speakers", "0"],
        ["label", "FILE", "--live", "--speakers", "2"],
        ["label", "FILE", "--name", "Speaker 7=Cy"],
        ["label", "FILE", "--enroll", "Speaker 1= "],
        ["label", "FILE", "--samples", "FILE"],
        ["monitor", "--label", "--claim", "ana", "--input", "FILE"],
    ],
)
def test_bad_input_gets_one_line_and_no_output(cli, file, words):
    result = cli(*(file if word == "FILE" else word for word in words))
    assert (result.status, result.out, len(result.err.splitlines())) == (2, "", 1)


def test_the_monitor_as_text_and_as_json(cli, file):
    assert re.search(r"(?s)s  ana\n.*s  Speaker 1\n.*s  bo\n", cli("monitor", "--label", "--input", file).out)
    *turns, talk = cli("monitor", "--label", "--input", file, "--json").records
    assert {turn["final"] for turn in turns if turn["type"] == "turn"} == {True, False}
    assert set(talk["seconds"]) == {"ana", "bo", "Speaker 1"}


def test_the_view_follows_a_merge_and_reads_no_markup():
    view = MeetingView(Feed("mic", AudioFormat(), []), None)
    view.meters.update(bytes(32_000 * 9), speaking=True)
    view.hear([Turn(9, 0, 2, "[red]ana", True, True), Turn(9, 2, 3, "Speaker 1", False, True)])
    view.hear([Turn(9, 3, 4, "Speaker 2", False, True), Turn(9, 8, 9, "Speaker 1", False, False)])
    view.hear([Relabel(9, "Speaker 1", "[red]ana", "merged")])
    console = Console(width=80, record=True)
    console.print(view)
    expected = r"(?s)Speaker +\[red\]ana.*a \[red\]ana .*█.* 0:03  75%.*c Speaker 2 .* 0:01  25%"
    assert re.search(expected, console.export_text())


@pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX terminal")
def test_naming_and_enrolling_at_the_terminal(tmp_path, store, recognizer):
    import termios

    file = write_wav(tmp_path / "guest.wav", Meeting("stranger:enroll", 60).samples)
    keyboard, terminal = os.openpty()

    def wait_for(pattern):
        shown = ""
        while not re.search(pattern, shown):
            assert select.select([keyboard], [], [], 60)[0]
            shown = shown[-2000:] + os.read(keyboard, 65_536).decode(errors="ignore")

    command = [*STREAMID, "monitor", "--label", "--input", file, "--store", store]
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "100", "PYTHONUTF8": "1"}
    with process(
        command, stdin=terminal, stdout=terminal, stderr=subprocess.PIPE, env=environment
    ) as monitor:
        wait_for("Speaker 1")
        os.write(keyboard, b"name z Cy\n")
        wait_for("there is no row")
        wait_for(r"0:(08|09|1\d) 100%")
        os.write(keyboard, "enroll a Cy Löx\x7fw\n".encode())
        wait_for("Enrolled Cy Löw")
        monitor.send_signal(signal.SIGINT)
        while monitor.poll() is None:
            if select.select([keyboard], [], [], 0.05)[0]:
                os.read(keyboard, 65_536)
        assert monitor.returncode == 0 and "100%  Cy Löw" in monitor.stderr.read().decode()
    assert termios.tcgetattr(terminal)[3] & termios.ECHO
    assert "Cy Löw" in [speaker.name for speaker in recognizer.store.speakers()]
    os.close(keyboard)
    os.close(terminal)


def test_enroll_takes_the_options_that_choose_a_meetings_models(cli):
    cli("enroll", "cy", recording("stranger", "enroll"), "--segmenter", "pyannote")
    assert "cy" in [person["name"] for person in cli("speakers", "list", "--json").records]
