import pytest

from streamid.errors import UsageError
from streamid.evaluation.corpus import Utterance, read_speakers
from streamid.evaluation.diarization import Span
from streamid.evaluation.references import Meeting, find_meetings, read_rttm
from streamid.evaluation.trial_lists import listed_trials, read_list


def write(folder, contents):
    for name, text in contents.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())
    return folder


def turn(recording, name="ana"):
    return f"SPEAKER {recording} 1 1.0 2.5 <NA> <NA> {name} <NA> <NA>\n"


@pytest.mark.parametrize(
    "text",
    [
        "a b target\na c nontarget\n",
        "1 a b\n0 a c",
        "\ufeff1 a b\r\n\r\n# more\r\n0  a\tc \r\n",
        "enroll\ttest\ttarget\na\tb\tTRUE\t\na\tc\tFALSE\t\n",
        'label,file1,file2\n"1","a","b"\n,,\n0, a, c\n',
        "a;b;tgt\na;c;imp\n",
        "Trials of May\nmodel id,test,label\n'a',\u201cb\u201d,1\na,c,0\n",
    ],
)
def test_a_list_reads_the_same_however_it_was_saved(tmp_path, text):
    trials = read_list(write(tmp_path, {"list": text}) / "list")
    assert [trial[1:] for trial in trials] == [("a", "b", True), ("a", "c", False)]


def test_names_may_have_spaces_or_look_like_labels(tmp_path):
    write(tmp_path, {"spaces": '1 "a b" c\n0\td e\tf, g\n', "numbers": "1 7 target\n0 7 nontarget\n"})
    assert [trial[1:3] for trial in read_list(tmp_path / "spaces")] == [("a b", "c"), ("d e", "f, g")]
    assert [trial[1:] for trial in read_list(tmp_path / "numbers")] == [("1", "7", True), ("0", "7", False)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("\n", "list: holds no trials"),
        ("a b targt\na c nontarget\n", "list:1: 'targt' is not a label"),
        ("1 a b\n\n0 my file c\n", "list:3: expected"),
        ("1 a 0\n0 b 0\n", "list:1: the first and last columns could both be labels"),
        ("1 a b\n0 a b\n", "list:2: an earlier line"),
        ("1 a b\n0 a c\n", "list:1: 'a' is not in"),
    ],
)
def test_a_doubtful_list_is_refused_with_its_line(tmp_path, text, cause):
    with pytest.raises(UsageError, match=cause):
        listed_trials(write(tmp_path, {"list": text}) / "list", [], pytest.fail)


def test_target_trials_tell_who_is_one_person(tmp_path):
    text = "1 x\\1.wav x/2.wav\n1 x/2.wav x/3.wav\n0 x/2.wav y/1.wav\n1 y y/1.wav\n"
    write(tmp_path, {"list": text} | dict.fromkeys(["x/1.wav", "x/2.wav", "x/3.wav", "y/1.wav"], ""))
    trials = listed_trials(tmp_path / "list", [], pytest.fail)
    assert trials.speakers.tolist() == [[0, 0, 0, 1], [0, 0, 1, 1]]
    assert trials.enrollments["x\\1.wav"] == (Utterance(tmp_path / "x/1.wav"),)
    assert trials.enrollments["y"] == trials.tests["y/1.wav"]


def test_unquoted_names_with_spaces_part_where_both_exist(tmp_path):
    write(tmp_path, {"list": "1 my a.wav my b.wav\n", "my a.wav": "", "my b.wav": ""})
    trials = listed_trials(tmp_path / "list", [], pytest.fail)
    assert (list(trials.enrollments), list(trials.tests)) == (["my a.wav"], ["my b.wav"])


def test_an_index_with_parts_of_files(tmp_path):
    write(tmp_path, {"index.tsv": "note\tFile\tspeaker\tstart\tend\n\ta.wav\tana\t1\t2\n\tb.wav\tbo\n"})
    corpus = read_speakers(tmp_path)
    assert {name: [corpus.utterances[key] for key in keys] for name, keys in corpus.speakers.items()} == {
        "ana": [Utterance(tmp_path / "a.wav", 1, 2)],
        "bo": [Utterance(tmp_path / "b.wav")],
    }


KALDI = {
    "my call.wav": "",
    "wav.scp": "\ufeffcall my call.wav\r\n\r\n",
    "segments": "a-1 call 0 1.5\na-2\tcall\t2 -1\n",
    "spk2utt": "a a-2 a-1\n",
}


def test_a_kaldi_folder_with_segments(tmp_path):
    corpus, path = read_speakers(write(tmp_path, KALDI)), tmp_path / "my call.wav"
    assert corpus.speakers == {"a": ["a-1", "a-2"]}
    assert corpus.utterances == {"a-1": Utterance(path, 0, 1.5), "a-2": Utterance(path, 2, None)}


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("wav.scp", "call sox a.sph -t wav - |\n", ":1: this is a shell command"),
        ("wav.scp", "call a.wav\ncall b.wav\n", ":2: 'call' is listed twice"),
        ("segments", "a-1 call 0 1,5\n", ":1: '1,5' is not a number"),
        ("segments", "a-1 call 2 1\n", ":1: the end must"),
        ("segments", "a-1 other 0 1\n", ":1: 'other' is not in wav.scp"),
        ("utt2spk", "a-1 a\na-3 a\n", ":2: 'a-3' is not in segments"),
        ("utt2spk", "a-1 Ana Ruiz\n", ":1: expected"),
    ],
)
def test_a_doubtful_kaldi_folder_is_refused_with_its_line(tmp_path, name, text, cause):
    with pytest.raises(UsageError, match=name + cause):
        read_speakers(write(tmp_path, KALDI | {name: text}))


def test_references_are_matched_by_file_name_or_recording(tmp_path):
    texts = {
        "own.rttm": "\ufeff;; note\r\n" + turn("renamed"),
        "all.rttm": turn("a_b", "bo") + turn("absent"),
    }
    write(tmp_path, texts | {"all.uem": "a_b 1 0 9\n", "own.wav": "", "a b.wav": "", "none.wav": ""})
    complaints = []
    assert find_meetings(tmp_path, None, complaints.append) == {
        tmp_path / "a b.wav": Meeting([Span(1, 3.5, "bo")], [Span(0, 9)]),
        tmp_path / "none.wav": None,
        tmp_path / "own.wav": Meeting([Span(1, 3.5, "ana")], None),
    }
    assert len(complaints) == 1 and "none.wav" in complaints[0]


@pytest.mark.parametrize(
    "line",
    [turn("m", "Ana Ruiz"), "SPEAKER m 1 0 1 <NA> <NA> Ana Ruiz", turn("m").replace("2.5", "nan"), "0 1 ana"],
)
def test_a_doubtful_turn_is_refused_with_its_line(tmp_path, line):
    with pytest.raises(UsageError, match=r"m\.rttm:2: "):
        read_rttm(write(tmp_path, {"m.rttm": turn("m") + line}) / "m.rttm")
