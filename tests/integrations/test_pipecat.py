"""The processor in a running pipecat pipeline, behind a speech-to-text service."""

import asyncio
from contextlib import suppress

import pytest

pytest.importorskip("pipecat", minversion="1.15", reason="needs the extra `pipecat`")

from pipecat.frames.frames import (
    EagerTranscriptionFrame,
    EndFrame,
    InputAudioRawFrame,
    InterimTranscriptionFrame,
    InterruptionFrame,
    TextFrame,
    TranscriptionFrame,
    VADUserStartedSpeakingFrame,
    VADUserStoppedSpeakingFrame,
)
from pipecat.pipeline.pipeline import Pipeline
from pipecat.pipeline.worker import PipelineWorker
from pipecat.processors.frame_processor import FrameProcessor
from pipecat.services.settings import STTSettings
from pipecat.services.stt_service import SegmentedSTTService
from pipecat.workers.runner import WorkerRunner

from streamid.integrations.pipecat import SpeakerTagger
from tests.support import pcm, phrase, pieces

VOICES = ["ana", "stranger", "bo"]


class Scripted(SegmentedSTTService):
    def __init__(self):
        super().__init__(settings=STTSettings(model="scripted", language="en"), ttfs_p99_latency=1.0)
        self.words = iter(VOICES)

    async def run_stt(self, audio):
        yield InterimTranscriptionFrame("from", "caller", "")
        yield EagerTranscriptionFrame("from", "caller", "")
        yield TranscriptionFrame(f"from {next(self.words)}", "caller", "")


class Collector(FrameProcessor):
    def __init__(self):
        super().__init__()
        self.frames = []

    async def process_frame(self, frame, direction):
        await super().process_frame(frame, direction)
        self.frames.append(frame)
        await self.push_frame(frame, direction)


async def converse(tagger):
    """The text frames that come out when each voice says a phrase. No audio may be lost."""
    collector, judged, sent = Collector(), asyncio.Semaphore(0), []
    worker = PipelineWorker(Pipeline([Scripted(), tagger, collector]), enable_rtvi=False)

    @tagger.event_handler("on_after_process_frame")
    async def count(_, frame):
        if isinstance(frame, TranscriptionFrame):
            judged.release()

    @worker.event_handler("on_pipeline_started")
    async def speak(*_):
        for voice in VOICES:
            sent.extend(chunks := pieces(bytes(16_000) + pcm(phrase(voice)) + bytes(9600), 3200))
            audio = [InputAudioRawFrame(chunk, 16_000, 1) for chunk in chunks]
            await worker.queue_frames([VADUserStartedSpeakingFrame(), *audio, VADUserStoppedSpeakingFrame()])
            with suppress(TimeoutError):  # the frames will show what was lost
                await asyncio.wait_for(judged.acquire(), 60)
        await worker.queue_frame(EndFrame())

    runner = WorkerRunner(handle_sigint=False)
    await runner.add_workers(worker)
    await runner.run()
    assert [frame.audio for frame in collector.frames if isinstance(frame, InputAudioRawFrame)] == sent
    return [frame for frame in collector.frames if isinstance(frame, TextFrame)]


async def test_final_transcriptions_are_tagged_and_everything_passes(recognizer):
    frames = await converse(SpeakerTagger(recognizer, template="[{speaker}] {text}"))
    assert [frame.text for frame in frames[::3] + frames[1::3]] == ["from"] * 6
    assert [(one.text, one.user_id, one.metadata["streamid"].speaker) for one in frames[2::3]] == [
        ("[ana] from ana", "ana", "ana"),
        ("[unknown] from stranger", "caller", None),
        ("[bo] from bo", "bo", "bo"),
    ]


async def test_only_one_persons_words_pass(recognizer):
    assert [frame.text for frame in await converse(SpeakerTagger(recognizer, only="bo"))] == ["from bo"]


async def test_an_interruption_while_a_transcription_is_judged_does_not_lose_it(recognizer, monkeypatch):
    tagger = SpeakerTagger(recognizer, only="bo")
    loop, identify = asyncio.get_running_loop(), recognizer.identify

    def interrupted(*arguments, **options):
        asyncio.run_coroutine_threadsafe(tagger.queue_frame(InterruptionFrame()), loop).result()
        return identify(*arguments, **options)

    monkeypatch.setattr(recognizer, "identify", interrupted)
    assert [frame.text for frame in await converse(tagger)] == ["from bo"]
