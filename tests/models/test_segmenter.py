"""The embedded segmenter, and pyannote's, which is downloaded for real."""

import numpy as np
import pytest

from streamid import AudioFormat, ConfigError, Label, Recognizer, load_config
from streamid.models.pretrained.hub import NAMED_SEGMENTERS, locate
from streamid.models.segmenter import CHANGE, OVERLAP, SPEECH, cues_of
from tests.meeting.support import FLOATS, Meeting, covering, overlapping
from tests.support import g711, pieces, recording


def test_a_change_is_the_start_of_anyone_but_the_last_to_be_heard():
    active = np.zeros((70, 2), bool)
    active[5:15, 0] = active[20:35, 0] = active[30:45, 1] = active[55:60, 0] = True
    cues = cues_of(active)
    assert np.flatnonzero(cues[:, CHANGE]).tolist() == [*range(28, 33), *range(53, 58)]
    assert np.flatnonzero(cues[:, OVERLAP]).tolist() == [*range(30, 35)] and cues[:, SPEECH].sum() == 40


@pytest.fixture(scope="module")
def pyannote(master_store):
    pytest.importorskip("onnxruntime", reason="needs the extra `onnx`, and so Python 3.14")
    try:
        locate("pyannote", NAMED_SEGMENTERS)
    except ConfigError as error:
        if "cannot download" not in str(error):
            raise
        pytest.skip(str(error))
    with Recognizer(master_store, load_config(recognition={"segmenter": "pyannote"})) as recognizer:
        yield recognizer


def test_pyannote_finds_an_overlap_whatever_the_chunks(pyannote):
    samples, start = overlapping("ana", "bo")
    events = pyannote.stream(task := Label(), FLOATS).play([samples])
    seconds = covering([(t.start, t.end, t.speaker) for t in task.revise().result().turns], start, start + 3)
    assert set(seconds) == {"ana", "bo"} and min(seconds.values()) > 2
    early = pyannote.stream(Label(), FLOATS).feed(samples[:80_000])
    chunked = pyannote.stream(Label(), FLOATS)
    assert [e for piece in pieces(samples[:80_000].tobytes(), 3333) for e in chunked.feed(piece)] == early
    assert early == events[: len(early)]


def test_pyannote_hears_telephone_audio(pyannote):
    meeting = Meeting("ana:turn1:3", "bo:turn1:3")
    call = g711(np.ascontiguousarray(meeting.samples[::2]))
    assert len(set(meeting.labels(pyannote.stream(Label(), AudioFormat(8000, "mulaw")).play([call])))) == 2


@pytest.mark.parametrize(
    ("segmenter", "complaint"), [("pyanote", "named model (pyannote)"), (__file__, "ONNX")]
)
def test_something_else_is_refused_as_a_segmenter(cli, segmenter, complaint):
    pytest.importorskip("onnxruntime", reason="needs the extra `onnx`, and so Python 3.14")
    result = cli("label", recording("ana", "turn1"), "--segmenter", segmenter)
    assert (result.status, result.out) == (2, "") and complaint in result.err
