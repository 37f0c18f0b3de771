import json

from streamid import Relabel, Turn
from streamid.meeting import json_lines, rttm_lines, vtt_lines, whole_turns

AWKWARD = "<b>Ana</b> & -->\nRuiz\x1b"
EVENTS = [
    Turn(1, 0.0, 0.5, "guess", False, final=False),
    Turn(1, 0.1, 0.24, None, False, final=True),
    Turn(1, 0.24, 0.48, AWKWARD, True, final=True),
    Turn(2, 0.48, 1.5, AWKWARD, True, final=True),
    Relabel(2, "Speaker 2", "Speaker 1", "same_voice"),
    Turn(3, 1.5, 2.0, "Speaker 1", False, final=True),
    Turn(4000, 3599.5, 3725.25, "Speaker 1", False, final=True),
]


def test_rttm_has_ten_fields_whatever_the_names():
    assert list(rttm_lines(whole_turns(EVENTS), "my meeting")) == [
        "SPEAKER my_meeting 1 0.240 1.260 <NA> <NA> <b>Ana</b>_&_-->_Ruiz_ <NA> <NA>",
        "SPEAKER my_meeting 1 1.500 0.500 <NA> <NA> Speaker_1 <NA> <NA>",
        "SPEAKER my_meeting 1 3599.500 125.750 <NA> <NA> Speaker_1 <NA> <NA>",
    ]


def test_webvtt_escapes_names_and_ends_with_talk_time():
    name = "&lt;b&gt;Ana&lt;/b&gt; &amp; --&gt; Ruiz "
    assert "\n".join(vtt_lines(whole_turns(EVENTS))).split("\n\n") == [
        "WEBVTT",
        f"00:00:00.240 --> 00:00:01.500\n<v &#60;b&#62;Ana&#60;/b&#62; &#38; --&#62; Ruiz >{name}</v>",
        "00:00:01.500 --> 00:00:02.000\n<v Speaker 1>Speaker 1</v>",
        "00:59:59.500 --> 01:02:05.250\n<v Speaker 1>Speaker 1</v>",
        f"NOTE Talk time in seconds\n126.25 Speaker 1\n1.26 {name}",
    ]


def test_json_lines_keep_names_whole_and_add_up_talk_time():
    first, _, last = map(json.loads, json_lines(whole_turns(EVENTS)))
    assert first == {"start": 0.24, "end": 1.5, "speaker": AWKWARD, "enrolled": True, "talk_seconds": 1.26}
    assert last["talk_seconds"] == 126.25


def test_overlapping_stretches_are_joined_for_each_speaker_and_come_in_order():
    stretches = [(0, 1, "a"), (1, 2, "a"), (1.5, 2, "b"), (2, 3, "b"), (2, 3, "a"), (3, 4, "a"), (4, 5, "b")]
    turns = whole_turns(Turn(9, *stretch, False, final=True) for stretch in stretches)
    assert [(t.start, t.end, t.speaker) for t in turns] == [(0, 4, "a"), (1.5, 3, "b"), (4, 5, "b")]
