"""The example agents, with their frameworks' own voice detectors and real speech recognition."""

import subprocess
import sys

import pytest

from tests.support import ROOT, phrase, write_wav


@pytest.mark.long
@pytest.mark.parametrize("framework", ["pipecat", "livekit"])
def test_an_example_agent_prints_who_said_what(framework, store, tmp_path, monkeypatch):
    for module in (framework, "pocketsphinx"):
        pytest.importorskip(module, reason=f"needs {module}")
    command = [
        sys.executable,
        "-m",
        f"clients.agents.{framework}",
        write_wav(tmp_path / "a.wav", phrase("bo")),
    ]
    monkeypatch.setenv("STREAMID_STORE", str(store))
    printed = subprocess.check_output(command, cwd=ROOT, text=True, timeout=300)
    assert printed.startswith("[bo] ")
