"""Runs real speech through every kernel once."""

from streamid.audio import files
from streamid.audio.formats import AudioFormat
from streamid.config import Config
from streamid.config.places import SHIPPED_MODELS
from streamid.engine.pipeline import Pipeline
from streamid.engine.stream import Stream
from streamid.frontend.spectra import WIDE_RATE
from streamid.scoring.gallery import Gallery
from streamid.tasks.identify import Identify
from streamid.tasks.task import Listen

DEMO_VOICES = SHIPPED_MODELS / "demo"


def warm_up(pipeline: Pipeline, gallery: Gallery | None, config: Config) -> None:
    speech = files.read(files.find(DEMO_VOICES)[0], WIDE_RATE)[: 3 * WIDE_RATE]
    audio_format = AudioFormat(WIDE_RATE, "f32le")
    Stream(pipeline, listen := Listen(), audio_format).play([speech])
    Stream(pipeline, Listen(), AudioFormat(channels=2)).play([bytes(WIDE_RATE)])
    if gallery is not None:
        one_voice = gallery.of_voices({"voice": listen.statistics})
        (identify := Identify()).start(one_voice, config)
        Stream(pipeline, identify, audio_format, lambda: one_voice).play([speech])
