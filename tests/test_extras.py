from types import SimpleNamespace

import pytest

from streamid import extras
from tests.support import recording


@pytest.mark.parametrize(
    "option", [("--model", "campplus"), ("--model", __file__), ("--segmenter", "pyannote")]
)
@pytest.mark.parametrize("python", [(3, 14), (3, 15)])
def test_a_pretrained_model_without_its_runtime_names_the_cause(cli, monkeypatch, option, python):
    monkeypatch.setattr(extras, "find_spec", lambda name: None)
    monkeypatch.setattr(extras, "sys", SimpleNamespace(version_info=python))
    result = cli("label", recording("ana", "turn1"), *option)
    assert (result.status, result.err.count("\n"), "streamid[onnx]" in result.err) == (2, 1, True)
    assert ("onnxruntime has no build" in result.err) == (python == (3, 15))
