"""One run of `streamid train`."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from streamid.audio.source import ReadOptions
from streamid.config.recognition import RecognitionSettings
from streamid.engine.loading import load_front_end
from streamid.errors import UsageError
from streamid.frontend.analysis import FrontEnd
from streamid.progress import Tracker
from streamid.training.bank import Bank, build_bank
from streamid.training.channels import Channels
from streamid.training.corpus import TrainingSpeaker, find_voices, read_channels

_FEWEST_VOICES = 8


@dataclass(frozen=True)
class TrainingRun:
    voices: list[TrainingSpeaker]
    channels: Channels
    folder: Path
    seed: int
    steps: int | None
    deadline: float
    """On the clock of `time.monotonic`."""
    track: Tracker

    @classmethod
    def prepare(
        cls, speech: Path, noise: Path | None, rooms: Path | None, folder: Path, *,
        seed: int, steps: int | None, deadline: float, track: Tracker, options: ReadOptions | None = None,
    ) -> TrainingRun:  # fmt: skip
        voices = [voice for voice in find_voices(speech, options) if not voice.held_out]
        if len(voices) < _FEWEST_VOICES:
            raise UsageError(
                f"{speech}: {len(voices)} speakers to train on; at least {_FEWEST_VOICES} are needed"
            )
        run = cls(voices, read_channels(rooms, noise), folder, seed, steps, deadline, track)
        try:
            run.work_folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise UsageError(f"{folder}: {error.strerror}") from error
        return run

    @property
    def work_folder(self) -> Path:
        """Spectra of the voices, and checkpoints. Private, and safe to delete afterwards."""
        return self.folder / "work"

    @property
    def config_path(self) -> Path:
        return self.folder / "streamid.toml"

    @cached_property
    def bank(self) -> Bank:
        return build_bank(self.voices, self.channels, self.work_folder / "bank", self.seed, self.track)

    def front_end(self) -> FrontEnd:
        """With this job's detector if it has trained one, else the shipped one."""
        return load_front_end(RecognitionSettings(models=("",), folder=self.folder))
