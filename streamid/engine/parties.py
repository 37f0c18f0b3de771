"""Which of a recording's channels have speech of their own."""

from streamid.audio.channels import SECONDS_OF_A_PARTY
from streamid.audio.formats import AudioFormat
from streamid.audio.separation import separate
from streamid.audio.source import AudioSource
from streamid.engine.loading import shipped_pipeline
from streamid.engine.stream import Stream
from streamid.errors import AudioError, ChannelsDifferError
from streamid.tasks.task import Block, Steps, Task


class _AwaitSpeech(Task):
    bands = ()
    _seconds = 0.0

    def hear(self, block: Block) -> Steps:
        self._seconds += block.statistics.seconds
        self.done = self._seconds >= SECONDS_OF_A_PARTY
        yield from ()
        return []


def parties_in(source: AudioSource) -> list[AudioSource]:
    """One source for each group of channels with speech of its own; never none."""
    scenes = separate(source)
    return scenes if len(scenes) == 1 else list(filter(_speaks, scenes)) or [source]


def only_party(source: AudioSource) -> AudioSource:
    """Refuses channels that hold different people, but not speech beside music or noise."""
    parties = parties_in(source)
    require_one_party(len(parties), source)
    return parties[0]


def require_one_party(count: int, source: AudioSource) -> None:
    if count > 1:
        with AudioError.about(source.name):
            raise ChannelsDifferError


def _speaks(party: AudioSource) -> bool:
    rate, pieces = party.open_mono()
    Stream(shipped_pipeline(), task := _AwaitSpeech(), AudioFormat(rate, "f32le")).play(pieces)
    return task.done
