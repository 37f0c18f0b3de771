"""`streamid demo`."""

import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from streamid.cli.options import ConfigOption, JsonOption, ModelOption, StoreOption, open_recognizer
from streamid.cli.output import note, say, say_json

if TYPE_CHECKING:
    from streamid.service.recognizer import Recognizer

_ENROLLED = ("ana", "bo")
_CONVERSATION = (("ana", 1), ("bo", 1), ("stranger", 1), ("ana", 2), ("bo", 2))


def register(app: typer.Typer) -> None:
    app.command()(demo)


def demo(
    as_json: JsonOption = False,
    store: StoreOption = None,
    config: ConfigOption = "default",
    model: ModelOption = None,
) -> None:
    """Follow a conversation of bundled synthetic voices. It uses a temporary store, never yours."""
    import asyncio

    from streamid.engine.warmup import DEMO_VOICES

    note("The first run compiles the kernels, which takes some seconds.")
    with (
        tempfile.TemporaryDirectory() as folder,
        open_recognizer(str(Path(folder, "demo.db")), config, model) as recognizer,
    ):
        for name in _ENROLLED:
            enrolled = recognizer.enroll(name, DEMO_VOICES / name / "enroll.opus")
            note(f"Enrolled {name}, a synthetic voice, on {enrolled.speech_seconds:.0f} s of speech.")
        asyncio.run(_run(recognizer, as_json))
        for voice in ("ana", "stranger"):
            result = recognizer.verify("ana", DEMO_VOICES / voice / "turn3.opus")
            if as_json:
                say_json(result.to_dict())
            else:
                say(
                    f"{voice} claims to be ana: {result.decision} at {result.time:.1f} s, "
                    f"llr {result.llr:+.1f}"
                )
    note("Next: `streamid enroll YOUR_NAME`, then `streamid monitor`.")


async def _run(recognizer: Recognizer, as_json: bool) -> None:
    import asyncio
    from itertools import accumulate

    from streamid.audio import files
    from streamid.audio.formats import AudioFormat
    from streamid.cli.live import ChangeLines
    from streamid.engine.engine import Engine
    from streamid.engine.warmup import DEMO_VOICES
    from streamid.tasks.identify import Identify

    audio_format = AudioFormat(encoding="f32le")
    rate = audio_format.sample_rate
    turns = [files.read(DEMO_VOICES / voice / f"turn{number}.opus", rate) for voice, number in _CONVERSATION]
    starts = accumulate((len(turn) / rate for turn in turns), initial=0.0)
    script = [(start, voice) for start, (voice, _) in zip(starts, _CONVERSATION, strict=False)]

    async with Engine(recognizer) as engine, await engine.open(Identify(), audio_format) as stream:

        async def speak() -> None:
            for turn in turns:
                await stream.send(turn)
            stream.finish()

        speaking = asyncio.create_task(speak())
        lines = ChangeLines()
        async for event in stream:
            if as_json:
                say_json(event.to_dict())
                continue
            if script and script[0][0] < event.time:
                start, voice = script.pop(0)
                say(f"{start:7.2f} s  --- {voice} starts to speak ---")
            lines.show([event])
        await speaking
