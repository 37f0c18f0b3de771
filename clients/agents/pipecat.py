"""A pipecat pipeline that prints who said what in some recordings.

python -m clients.agents.pipecat ana.wav guest.wav ...

In a real agent, a transport takes the place of the recordings, and a language model that of `Printer`.
"""

import asyncio
import sys

from loguru import logger
from pipecat.audio.vad.silero import SileroVADAnalyzer
from pipecat.frames.frames import EndFrame, InputAudioRawFrame, TranscriptionFrame
from pipecat.pipeline.pipeline import Pipeline
from pipecat.pipeline.worker import PipelineWorker
from pipecat.processors.audio.vad_processor import VADProcessor
from pipecat.processors.frame_processor import FrameProcessor
from pipecat.services.settings import STTSettings
from pipecat.services.stt_service import SegmentedSTTService
from pipecat.utils.time import time_now_iso8601
from pipecat.workers.runner import WorkerRunner

from clients.agents.stand_ins import live, words_in
from clients.recordings import RATE
from streamid import Recognizer
from streamid.integrations.pipecat import SpeakerTagger


class SphinxSTT(SegmentedSTTService):
    wants_wav_segments = False

    async def run_stt(self, audio):
        yield TranscriptionFrame(await asyncio.to_thread(words_in, audio), "", time_now_iso8601())


class Printer(FrameProcessor):
    async def process_frame(self, frame, direction):
        await super().process_frame(frame, direction)
        if isinstance(frame, TranscriptionFrame):
            print(frame.text)
        await self.push_frame(frame, direction)


async def main(paths):
    with Recognizer() as recognizer:
        stt = SphinxSTT(settings=STTSettings(model="en-us", language="en"), ttfs_p99_latency=2.0)
        tagger = SpeakerTagger(recognizer, template="[{speaker}] {text}")  # add only="ana" to hear only her
        worker = PipelineWorker(
            Pipeline([VADProcessor(vad_analyzer=SileroVADAnalyzer()), stt, tagger, Printer()])
        )

        @worker.event_handler("on_pipeline_started")
        async def play(*_):
            async for chunk in live(paths):
                await worker.queue_frame(InputAudioRawFrame(chunk, RATE, 1))
            await worker.queue_frame(EndFrame())

        runner = WorkerRunner()
        await runner.add_workers(worker)
        await runner.run()


if __name__ == "__main__":
    logger.remove()
    logger.add(sys.stderr, level="WARNING")
    asyncio.run(main(sys.argv[1:]))
