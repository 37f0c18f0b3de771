"""Recordings as people really save them give the same answer as a clean one."""

import numpy as np
import pytest

from streamid import AudioError
from streamid.audio import files
from tests.audio.support import encode
from tests.support import recording, speech, write_wav


@pytest.mark.parametrize(
    ("name", "codec", "rate", "layout"),
    [
        ("8.wav", "pcm_u8", 16_000, "mono"),
        ("24.wav", "pcm_s24le", 96_000, "stereo"),
        ("32.wav", "pcm_s32le", 48_000, "5.1"),
        ("64.wav", "pcm_f64le", 22_050, "mono"),
        ("call.wav", "pcm_mulaw", 8000, "mono"),
        ("a.flac", "flac", 44_100, "7.1"),
        ("a.mp3", "libmp3lame", 44_100, "stereo"),
        ("a.m4a", "aac", 48_000, "stereo"),
        ("a.ogg", "libopus", 48_000, "mono"),
        ("a.webm", "libopus", 48_000, "stereo"),
    ],
)
def test_every_ordinary_format(each_preset, tmp_path, name, codec, rate, layout):
    path = encode(tmp_path / name, speech("bo", "turn1"), codec, rate, layout)
    assert each_preset.identify(path).speaker == "bo"


@pytest.mark.parametrize(
    "change",
    [
        lambda x: x * 0.01,
        lambda x: x * 0.5 + 0.3,
        lambda x: np.stack([0 * x, x], axis=1),
        lambda x: np.stack([-x, x], axis=1),
        lambda x: np.concatenate([np.zeros(16_000 * 120), x]),
    ],
    ids=["very quiet", "DC offset", "one channel only", "opposite phase", "long silent start"],
)
def test_careless_recordings(each_preset, tmp_path, change):
    clean = each_preset.identify(recording("ana", "turn1"))
    result = each_preset.identify(write_wav(tmp_path / "a.wav", change(speech("ana", "turn1"))))
    assert result.speaker == "ana"
    assert result.speech_seconds == pytest.approx(clean.speech_seconds, abs=0.4)
    assert result.scores["ana"] == pytest.approx(clean.scores["ana"], rel=0.25)


@pytest.mark.parametrize("content", [b"", b"RIFF", b"not audio at all" * 100])
def test_a_broken_file_is_named(tmp_path, content):
    (path := tmp_path / "broken.wav").write_bytes(content)
    with pytest.raises(AudioError, match=r"broken\.wav"):
        files.read(path, 16_000)


def test_a_playlist_is_not_followed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_wav(tmp_path / "other.wav", speech("bo", "turn1"))
    (tmp_path / "a.wav").write_text("ffconcat version 1.0\nfile other.wav\n")
    with pytest.raises(AudioError, match=r"playlist|not an audio file"):
        files.read(tmp_path / "a.wav", 16_000)


def test_a_name_that_looks_like_a_url_is_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_wav(tmp_path / "concat:12:30 100%d.wav", speech("bo", "turn1"))
    (path,) = files.find(tmp_path.relative_to(tmp_path))
    assert len(files.read(path, 16_000)) == len(speech("bo", "turn1"))


def test_a_folder_passes_over_hidden_files_and_documents_only(tmp_path):
    recordings = ["RE1234", "a.WAV", "call.dat", "call.sln16", "call.wav.gz", "deep/b.m4a"]
    others = ["._a.wav", ".DS_Store", "a.wav.txt", "logs.gz", "me.jpg", "Thumbs.db", ".git/c.wav"]
    for name in (*recordings, *others):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(b"\xff" * 800)
    for name in ("README", "a.rttm"):
        (tmp_path / name).write_text("Jos\u00e9\n", encoding="utf-8")
    (tmp_path / "deep/loop").symlink_to(tmp_path)
    assert files.find(tmp_path) == [tmp_path / name for name in recordings]
