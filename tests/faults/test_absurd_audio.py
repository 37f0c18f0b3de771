"""Audio that is refused quickly, and in little memory."""

import struct
import sys
from functools import cache

import numpy as np
import pytest

from streamid import AudioError
from streamid.audio import files
from streamid.audio.clips import Clip
from streamid.audio.source import AudioSource
from tests.faults.support import linux_only, run
from tests.support import speech

FRAME = 65_535
# The limits start after the imports and the kernels, whose cost depends on the machine.
UNDER_LIMITS = """
import resource, sys, time
from pathlib import Path
from streamid import Recognizer
from streamid.cli.main import run
Recognizer(sys.argv[-1]).warm_up()
used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + (500 << 20),) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (int(time.process_time()) + 15,) * 2)
sys.exit(run(sys.argv[1:]))
"""


def crc(data, bits, polynomial):
    value = 0
    for byte in data:
        value ^= byte << bits - 8
        for _ in range(8):
            value = value << 1 ^ (polynomial if value >> bits - 1 else 0)
    return value.to_bytes(bits // 8)


@cache
def silent_frame(number):
    header = b"\xff\xf8\x70\x08" + chr(number).encode() + (FRAME - 1).to_bytes(2)
    frame = header + crc(header, 8, 0x107) + bytes(3)
    return frame + crc(frame, 16, 0x18005)


def silent_flac(hours, stated_hours, rate=8000):
    facts = rate << 44 | 15 << 36 | int(stated_hours * 3600 * rate)
    header = b"fLaC\x80\0\0\x22" + FRAME.to_bytes(2) * 2 + bytes(6) + facts.to_bytes(8) + bytes(16)
    return header + b"".join(map(silent_frame, range(int(hours * 3600 * rate) // FRAME)))


def float_wav(samples, rate=16_000, channels=1):
    data = np.asarray(samples, "<f4").tobytes()
    layout = struct.pack("<IHHIIHH", 16, 3, channels, rate, 4 * channels * rate % 2**32, 4 * channels, 32)
    return b"RIFF" + struct.pack("<I", 36 + len(data)) + b"WAVEfmt " + layout + b"data" + b"\xff" * 4 + data


@linux_only
def test_each_absurd_file_gets_one_line_under_a_cap_on_memory_and_time(store, tmp_path):
    voice = speech("bo", "turn1")
    absurd = {
        "days.flac": (silent_flac(48, 48), "longer than 24 hours"),
        "days-unstated.flac": (silent_flac(48, 0), "longer than 24 hours"),
        "days-understated.flac": (silent_flac(48, 23), "longer than 24 hours"),
        "nan.wav": (float_wav([*voice, np.nan]), "NaN"),
        "infinite.wav": (float_wav([np.inf, -np.inf] * 8000, channels=2), "infinite"),
        "huge.wav": (float_wav(voice * 1e38), "absurdly large"),
        "slow.wav": (float_wav(voice[:80_000], 1), "1 Hz"),
        "fast.wav": (float_wav(voice, 2_000_000_000), "2000000000 Hz"),
        "wide.wav": (float_wav(voice, channels=100), "100 channels"),
    }
    for name, (data, _) in absurd.items():
        (tmp_path / name).write_bytes(data)
    done = run([sys.executable, "-c", UNDER_LIMITS, "identify", *absurd, "--store", store], cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    for line, (name, (_, cause)) in zip(done.stderr.splitlines(), absurd.items(), strict=True):
        assert line.startswith(f"streamid: {name}: ") and cause in line


def test_a_long_silence_is_streamed_but_not_taken_into_memory(tmp_path):
    (path := tmp_path / "a.flac").write_bytes(silent_flac(0.2, 0))
    assert len(files.read(path, 8000)) == 87 * FRAME
    path.write_bytes(silent_flac(23, 0))
    assert AudioSource.of(path).open().format.sample_rate == 8000
    with pytest.raises(AudioError, match=r"longer than 4\.7 hours"):
        files.read(path, 16_000)


@pytest.mark.parametrize(("hours", "rate"), [(48, 8000), (40, 1)])
def test_an_imported_clip_is_bounded_too(hours, rate):
    with pytest.raises(AudioError, match="damaged"):
        Clip.from_flac(silent_flac(hours, 0, rate))
