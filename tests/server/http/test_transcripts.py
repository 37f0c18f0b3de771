import base64
import json

from streamid import Turn
from streamid.server.http import transcripts
from streamid.transcripts.formats import file_lines
from streamid.transcripts.reading import parse_transcript

ROUTE = "POST /v1/transcript"
TEXT = "WEBVTT\n\n00:00.500 --> 00:03.000\nGood <00:01.000>morning. <00:02.200>Grüß <00:02.600>dich.\n"
TURNS = [
    {"start": 1.9, "end": 3.0, "speaker": "R&D"},
    {"start": 0.4, "end": 2.1, "speaker": "Ana", "enrolled": True},
]


async def test_words_come_by_speaker_from_a_file_in_any_encoding(server):
    body = {"turns": TURNS, "transcript_base64": base64.b64encode(TEXT.encode("utf-16")).decode()}
    status, answer = await server.api(ROUTE, body)
    first, second = answer["passages"]
    assert (status, first["speaker"], first["enrolled"], first["text"]) == (200, "Ana", True, "Good morning.")
    assert second == {
        "start": 2.2, "end": 3.0, "speaker": "R&D", "enrolled": False, "text": "Grüß dich.",
        "words": [{"start": 2.2, "end": 2.6, "word": " Grüß"}, {"start": 2.6, "end": 3.0, "word": " dich."}],
    }  # fmt: skip


async def test_files_are_the_librarys_and_may_be_larger_than_other_bodies(server):
    turns = [Turn(0, **{"enrolled": False} | turn, final=True) for turn in reversed(TURNS)]
    for kind, text in (("rttm", None), ("srt", TEXT + "\nNOTE " + "x" * 100_000)):
        body = json.dumps({"turns": TURNS, "format": kind, "transcript": text, "recording": "a b"})
        lines = file_lines(kind, turns, text and parse_transcript(text), "a b")
        answer = await server.request("/v1/transcript", method="POST", body=body)
        assert answer == (200, "".join(f"{line}\n" for line in lines))


async def test_refusals_name_their_cause(server, monkeypatch):
    status, refusal = await server.api(ROUTE, {"turns": [{"start": 2, "end": 1, "speaker": "a"}]})
    assert (status, refusal["code"]) == (400, "bad_request") and "turns.0" in refusal["message"]
    status, refusal = await server.api(ROUTE, {"turns": [], "transcript": "only words"})
    assert status == 400 and refusal["message"].startswith("the transcript: no times")
    for limit, expected in (("_LONGEST_SECONDS", 413), ("_MOST_HELD_BYTES", 503), ("LARGEST_BODY", 413)):
        monkeypatch.setattr(transcripts, limit, 0)
        assert (await server.api(ROUTE, {"turns": TURNS}))[0] == expected
