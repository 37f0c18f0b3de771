import json
import os
import select
import shutil
import subprocess
import sys
import time
from ctypes.util import find_library
from types import SimpleNamespace

import pytest
from rich.console import Console

from streamid import AudioFormat, Identity, Verification
from streamid.audio.feeds import Feed
from streamid.cli.view import View
from tests.support import STREAMID, g711, pcm, process, recording, speech, tones, write_wav

PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
needs_pulse = pytest.mark.skipif(
    not (find_library("portaudio") and shutil.which("pulseaudio") and shutil.which("paplay")),
    reason="needs libportaudio2, libasound2-plugins, pulseaudio and pulseaudio-utils",
)


def test_a_file_gives_identities_and_a_verdict(cli):
    records = cli("monitor", "--input", recording("bo", "turn1"), "--claim", "bo", "--json").records
    assert [r["decision"] for r in records if r["type"] == "verification"][-1] == "accept"
    assert records[-1]["speaker"] == "bo"


@pytest.mark.parametrize("kind", ["raw", "mulaw", "wav"])
def test_standard_input(store, tmp_path, kind):
    data, options = {
        "raw": (pcm(speech("bo", "turn1")), []),
        "mulaw": (g711(speech("bo", "turn1", 8000)), ["--rate", "8000", "--encoding", "mulaw"]),
        "wav": (write_wav(tmp_path / "a.wav", speech("bo", "turn1", 44_100), 44_100).read_bytes(), []),
    }[kind]
    command = [*STREAMID, "monitor", "--input", "-", "--store", store, *options]
    assert b"s  bo  llr" in subprocess.run(command, input=data, capture_output=True, check=True).stdout


def test_a_live_wav_is_followed_without_waiting_for_more(store, tmp_path):
    wav = write_wav(tmp_path / "a.wav", speech("bo", "turn1")).read_bytes()
    command = [*STREAMID, "monitor", "--input", "-", "--json", "--store", store]
    with process(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as monitor:
        monitor.stdin.write(wav[:32_000])
        monitor.stdin.flush()
        assert select.select([monitor.stdout], [], [], 60)[0]
        assert json.loads(monitor.stdout.readline())["time"] < 1


def test_the_view_shows_everything_and_reads_no_markup():
    view = View(Feed("[bold]mic", AudioFormat(), []))
    events = [
        Identity(2, "identified", "[red]ana", 2, {"[red]ana": 7.1, "bo": -9}),
        Verification(2, "bo", "reject", -9, 2),
    ]
    view.update(pcm(tones(440, seconds=1)), True, events)
    console = Console(width=80, record=True)
    console.print(view)
    text = console.export_text()
    for expected in ("[bold]mic", "-23 dB", "yes", "[red]ana", "+7.1", "bo: reject"):
        assert expected in text


def test_without_portaudio_the_message_says_what_to_install(cli, monkeypatch):
    monkeypatch.delitem(sys.modules, "sounddevice", raising=False)
    monkeypatch.setattr("ctypes.util.find_library", lambda name: None)
    monkeypatch.setattr("platform.system", lambda: "Linux")
    result = cli("monitor")
    assert result.status == 2 and "libportaudio2" in result.err


@pytest.fixture
def pulse(tmp_path_factory, store):
    """A sound server of our own, whose only microphone hears what is played."""
    folder = tmp_path_factory.mktemp("pulse")
    (folder / "alsa.conf").write_text("pcm.!default { type pulse }\nctl.!default { type pulse }\n")
    env = os.environ | {
        "PULSE_SERVER": f"unix:{folder}/socket",
        "XDG_RUNTIME_DIR": str(folder),
        "DBUS_SESSION_BUS_ADDRESS": f"unix:path={folder}/none",
        "ALSA_CONFIG_PATH": str(folder / "alsa.conf"),
        "STREAMID_STORE": str(store),
    }
    modules = [
        f"module-native-protocol-unix socket={folder}/socket auth-anonymous=1",
        "module-null-sink norewinds=1",
    ]
    command = [
        "pulseaudio",
        "-n",
        "--exit-idle-time=-1",
        "--use-pid-file=no",
        *(f"--load={m}" for m in modules),
    ]
    with process(command, env=env, stderr=subprocess.DEVNULL) as server:
        for _ in range(200):
            if (
                b"null"
                in subprocess.run(["pactl", "list", "short", "sources"], env=env, capture_output=True).stdout
            ):
                break
            time.sleep(0.05)
        yield SimpleNamespace(server=server, env=env)


@needs_pulse
def test_through_portaudio_until_the_device_vanishes(pulse, tmp_path):
    listed = subprocess.run([*STREAMID, "monitor", "--list-devices"], env=pulse.env, **PIPES)
    assert "default" in listed.stdout
    sound = write_wav(tmp_path / "bo.wav", speech("bo", "enroll"))
    with process([*STREAMID, "monitor", "--json"], env=pulse.env, **PIPES) as monitor:
        assert json.loads(monitor.stdout.readline())["status"] == "no_speech"
        with process(["paplay", sound], env=pulse.env):
            for _, line in zip(range(40), monitor.stdout, strict=False):
                if speaker := json.loads(line)["speaker"]:
                    break
        assert speaker == "bo"
        pulse.server.kill()
        _, complaint = monitor.communicate(timeout=60)
    assert monitor.returncode == 2 and "stopped sending audio" in complaint

    gone = subprocess.run([*STREAMID, "monitor"], env=pulse.env, **PIPES)
    assert gone.returncode == 2 and "no microphone" in gone.stderr


@needs_pulse
def test_enrolment_from_the_microphone(pulse, tmp_path, recognizer):
    sound = write_wav(tmp_path / "cy.wav", speech("stranger", "enroll"))
    with process([*STREAMID, "enroll", "cy", "--seconds", 7], env=pulse.env, **PIPES) as enroll:
        assert "Listening" in enroll.stderr.readline()
        with process(["paplay", sound], env=pulse.env):
            assert enroll.wait(60) == 0
    assert recognizer.identify(recording("stranger", "turn1")).speaker == "cy"
