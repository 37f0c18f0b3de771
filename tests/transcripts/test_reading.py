import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamid import UsageError
from streamid.transcripts import read_transcript

SRT = "1\n00:00:00,500 --> 00:00:03,000\nZoë's café,\nat five.\n\n2\n00:00:07,250 --> 00:00:09,000\n42\n"
VTT = (
    "WEBVTT - a title\nKind: captions\n\nSTYLE\n::cue { color: red }\n\nintro\n"
    "00:00.500 --> 00:03.000 align:start position:0%\n<v.loud Ann>Zo&euml;'s <i>café</i>,\nat five.</v>\n\n"
    "NOTE not said\n\n00:07.250 --> 00:09.000\n42\n\nNOTE nor this"
)
CUES = [(0.5, 3.0, "Zoë's café, at five."), (7.25, 9.0, "42")]
SEGMENTS = [{"start": start, "end": end, "text": f" {text}"} for start, end, text in CUES]


def cues(data):
    data = data if isinstance(data, bytes) else data.encode()
    return [(cue.start, cue.end, cue.text) for cue in read_transcript(data)]


def words(document):
    data = document if isinstance(document, bytes) else json.dumps(document).encode()
    return [(w.text.strip(), w.start, w.end) for cue in read_transcript(data) for w in cue.words]


def cpp(start, end, text, **more):
    return {"offsets": {"from": start, "to": end}, "text": text, **more}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r", "\r\r\n", "  \n"])
def test_encodings_and_line_ends(encoding, newline):
    for text in (SRT, VTT, json.dumps({"segments": SEGMENTS}, indent=1, ensure_ascii=False)):
        assert cues(text.replace("\n", newline).encode(encoding)) == CUES


@pytest.mark.parametrize(
    "text",
    [
        SRT.replace("\n\n", "\n"),
        SRT.replace("\n\n2\n", "\n\n\n\ufeff7\n"),
        SRT.replace("\n2\n", "\n").removeprefix("1\n"),
        SRT.replace("00:00:00,500 --> 00:00:03,000", "0:00:00.5-->0:00:03 X1:40 X2:600"),
        SRT.replace("café", '{\\an8}<font color="red"><b>café</b></font>'),
        SRT.replace("café", "\x1b[32mcafé\x1b[0m"),
        SRT.replace("Zoë", "[SPEAKER_01]: Zoë").replace("42", "(speaker 0) 42 [SPEAKER_TURN]"),
        "\n".join(map(json.dumps, SEGMENTS)),
        json.dumps([[1, 0, start, end, text, [7], 0.0, -0.2, 1.1, 0.0, None] for start, end, text in CUES]),
    ],
)
def test_other_spellings_of_one_transcript(text):
    assert cues(text) == CUES


def test_what_only_looks_like_markup_or_a_repeat_stays():
    texts = ["a < b > c <inaudible> {laughs} R&D &copy", "NOTE this", "No.", "No.", "x --> y"]
    text = "".join(f"{n + 1}\n00:00:0{n},000 --> 00:00:0{n},900\n{t}\n\n" for n, t in enumerate(texts))
    assert [text for _, _, text in cues(text)] == texts


def test_rolling_captions_give_each_line_once():
    text = (
        "WEBVTT\n\n00:00.000 --> 00:01.990\n \nso<00:01.000><c> we</c>\n\n"
        "00:01.990 --> 00:02.000\nso we\n \n\n00:02.000 --> 00:04.000\nso we\nbegin<00:03.000><c> now</c>\n"
    )
    assert words(text.encode()) == [("so", 0, 1), ("we", 1, 1.99), ("begin", 2, 3), ("now", 3, 4)]


def test_words_that_whisperx_could_not_align_take_the_gap():
    aligned = [{"word": "In", "start": 1, "end": 2}, {"word": "2014"}, {"word": "too.", "start": 3, "end": 4}]
    segments = [
        {"start": 1, "end": 4, "text": "In 2014 too.", "words": aligned},
        {"start": float("nan"), "end": float("nan"), "text": "£13.", "words": [{"word": "£13."}]},
    ]
    assert words({"segments": segments}) == [("In", 1, 2), ("2014", 2, 3), ("too.", 3, 4), ("£13.", 4, 4)]


def test_words_listed_apart_from_the_text_keep_its_punctuation():
    listed = [{"word": "Well", "start": 0, "end": 1}, {"word": "yes", "start": 2, "end": 3}]
    assert words({"text": "Well, yes.", "words": listed}) == [("Well,", 0, 1), ("yes.", 2, 3)]
    assert words({"words": listed}) == [("Well", 0, 1), ("yes", 2, 3)]


def test_whisper_cpp_may_cut_inside_a_character():
    document = json.dumps({"transcription": [cpp(0, 500, "日A"), cpp(500, 900, "B"), cpp(900, 1200, "語")]})
    data = document.encode().replace(b"A", "本".encode()[:2]).replace(b"B", "本".encode()[2:])
    assert "".join(text for _, _, text in cues(data)) == "日本語"


def test_whisper_cpps_tokens_are_moved_into_their_segment_after_its_vad():
    tokens = [cpp(0, 0, "[_BEG_]"), cpp(1000, 1500, " Go"), cpp(1500, 2000, " on")]
    document = {"transcription": [cpp(60_000, 61_000, " Go on", tokens=tokens)]}
    assert words(document) == [("Go", 60, 60.5), ("on", 60.5, 61)]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"Only words.", "no times"),
        (SRT.replace("00:00:09,000", "nine").encode(), "line 7"),
        (b"Said early\n\n" + SRT.encode(), "without a time"),
        (SRT.replace("at five", "Привет").encode("cp1251", "ignore"), "save it as UTF-8"),
        (b'{"segments": [{"start": 0', "broken"),
        (b'{"text": "Only words."}', "no `segments`"),
        (b'{"segments": [{"start": "soon", "end": 1, "text": "a"}]}', "not that of Whisper"),
        (b'{"segments": [{"start": 1e300, "end": 1, "text": "a"}]}', "in seconds"),
        (b"[" * 100_000, "broken"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_its_cause(data, cause):
    with pytest.raises(UsageError, match=cause):
        read_transcript(data)


KEYS = st.sampled_from("segments words word text start end transcription offsets from to tokens".split())
DOCUMENTS = st.recursive(
    st.none() | st.floats() | st.integers() | st.text(max_size=4),
    lambda inner: st.lists(inner, max_size=6) | st.dictionaries(KEYS, inner),
    max_leaves=12,
)
SCRAPS = st.sampled_from(
    [
        "\n",
        "WEBVTT",
        "00:01.000 --> 00:02.000\n",
        "0:02-->0:01\n",
        "<u>",
        "</u>",
        "<00:01.500>",
        "a",
        " ",
        "1",
    ]
)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(DOCUMENTS.map(json.dumps) | st.lists(SCRAPS).map("".join))
def test_any_file_is_read_or_refused(text):
    try:
        read = read_transcript(text.encode())
    except UsageError:
        return
    assert all(cue.text and 0 <= word.start <= word.end for cue in read for word in cue.words)
