"""The microphone, through PortAudio."""

import logging
import queue
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import soxr

from streamid.audio.clips import Clip
from streamid.audio.feeds import Feed
from streamid.audio.formats import AudioFormat
from streamid.errors import DeviceError

_log = logging.getLogger(__name__)

_CHUNKS_A_SECOND = 25
_BACKLOG_SECONDS = 60  # outlasts the first run's compilation
_SILENT_DEVICE_SECONDS = 4
_MOST_CHANNELS = 2  # sound servers offer dozens, all copies of one or two


@dataclass(frozen=True)
class Device:
    number: int
    name: str
    sample_rate: int
    default: bool


def _portaudio() -> Any:
    try:
        import sounddevice
    except OSError as error:
        raise DeviceError(
            "PortAudio is not installed, so there is no microphone; install it "
            "(Debian and Ubuntu: apt install libportaudio2; Fedora: dnf install portaudio)"
        ) from error
    except Exception as error:  # its own error class is out of reach when the import fails
        raise DeviceError(f"PortAudio cannot start: {error}") from error
    return sounddevice


def input_devices() -> list[Device]:
    sounddevice = _portaudio()
    devices = [
        Device(
            number, found["name"], int(found["default_samplerate"]), number == sounddevice.default.device[0]
        )
        for number, found in enumerate(sounddevice.query_devices())
        if found["max_input_channels"]
    ]
    if not devices:
        raise DeviceError("no microphone found; connect one, or give a recording")
    return devices


@contextmanager
def open_microphone(device: str | None = None, channel: int | None = None) -> Iterator[Feed]:
    """`device` is a number or part of a name. It opens at its own rate, which none refuses."""
    sounddevice = _portaudio()
    input_devices()
    chunks: queue.Queue[bytes] = queue.Queue(_BACKLOG_SECONDS * _CHUNKS_A_SECOND)
    lost = threading.Event()

    def on_audio(data: Any, frames: int, time: object, status: Any) -> None:
        if status.input_overflow or chunks.full():
            lost.set()
        if not chunks.full():
            chunks.put_nowait(bytes(data))

    def received() -> Iterator[bytes]:
        while True:
            try:
                yield chunks.get(timeout=_SILENT_DEVICE_SECONDS)
            except queue.Empty:
                raise DeviceError(
                    f"the microphone {name!r} stopped sending audio; was it unplugged?"
                ) from None
            if lost.is_set():
                lost.clear()
                _log.warning("some microphone audio was lost: this machine is not keeping up")

    try:
        found = sounddevice.query_devices(int(device) if device and device.isdecimal() else device, "input")
        name, rate = found["name"], int(found["default_samplerate"])
        channels = min(found["max_input_channels"], max(_MOST_CHANNELS, channel or 0))
        audio_format = AudioFormat(rate, "f32le", channels, channel)
        stream = sounddevice.RawInputStream(
            rate,
            rate // _CHUNKS_A_SECOND,
            found["index"],
            audio_format.channels,
            "float32",
            callback=on_audio,
        )
        stream.start()
    except (ValueError, sounddevice.PortAudioError) as error:
        cause = " ".join(str(error).split())
        raise DeviceError(
            f"cannot open the microphone: {cause}; see `streamid monitor --list-devices`"
        ) from error
    try:
        yield Feed(name, audio_format, received())
    finally:
        stream.close()


def play(clip: Clip) -> None:
    """On the default output, at its own rate, to the end."""
    sounddevice = _portaudio()
    try:
        rate = sounddevice.query_devices(kind="output")["default_samplerate"]
        sounddevice.play(soxr.resample(clip.samples // 2, clip.rate, rate), rate, blocking=True)
    except (ValueError, sounddevice.PortAudioError) as error:
        raise DeviceError(f"cannot play the sample: {' '.join(str(error).split())}") from error
