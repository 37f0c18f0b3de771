"""Files that the recognisers wrote, from the audio to the words under names."""

import json
from itertools import groupby
from pathlib import Path

import pytest

from streamid import Turn
from streamid.transcripts import attribute, file_lines, read_transcript
from tests.meeting.support import Meeting
from tests.support import write_wav

FILES = Path(__file__).parent / "files"
MEETING = Meeting("ana:turn1", "stranger:turn3", "bo:turn1")
TURNS = [Turn(0, *part, enrolled=False, final=True) for part in MEETING.script]
FIRST = (
    "shall we begin? i looked at the delivery figures last night, and the northern route is still slower "
    "than we promised."
)
WITHOUT_WORD_TIMES = ("whisper.vtt", "whisperx.srt", "whisper.cpp.json")


@pytest.mark.parametrize("name", sorted(path.name for path in FILES.glob("*whisper*")))
def test_each_person_gets_their_words(name):
    cues = read_transcript(FILES / name)
    by_speaker = groupby(attribute(cues, TURNS), lambda passage: passage.speaker)
    ana, stranger, bo = ((who, " ".join(one.text for one in run).lower()) for who, run in by_speaker)
    assert ana == ("ana", FIRST)
    assert stranger[0] == "stranger" and stranger[1].endswith("for your manager to look through.")
    assert bo[0] == "bo" and bo[1].startswith("that is because") and bo[1].endswith("every single morning.")
    words = sum(len(cue.words) for cue in cues)
    assert words == (len(cues) if name in WITHOUT_WORD_TIMES else sum(len(c.text.split()) for c in cues))


def test_the_command_writes_what_the_library_does(cli, recognizer, tmp_path):
    file, transcript = write_wav(tmp_path / "meeting.wav", MEETING.samples), FILES / "whisper.json"
    turns, cues = recognizer.label(file).turns, read_transcript(transcript)
    for kind in ("srt", "vtt"):
        result = cli("label", file, "--transcript", transcript, "--format", kind)
        assert result.out.splitlines() == list(file_lines(kind, turns, cues))
    paragraphs = cli("label", file, "--transcript", transcript).out.split("\n\n")
    assert [text.split(": ")[0] for text in paragraphs] == ["[0:00] ana", "[0:07] Speaker 1", "[0:12] bo"]
    for live in ((), ("--live",)):
        records = cli("label", file, "--transcript", transcript, "--json", *live).records
        words = [word for record in records for word in record["text"].split()]
        assert words == json.loads(transcript.read_bytes())["text"].split()


def test_an_empty_transcript_is_pointed_out(cli, tmp_path):
    (empty := tmp_path / "empty.srt").touch()
    result = cli("label", write_wav(tmp_path / "a.wav", MEETING.samples[:48_000]), "--transcript", empty)
    assert (result.status, result.out) == (0, "") and "has no words" in result.err
