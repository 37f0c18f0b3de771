"""A pipecat frame processor that says who spoke each transcription."""

import asyncio
from collections.abc import Iterable

from pipecat.frames.frames import (
    EagerTranscriptionFrame,
    Frame,
    InputAudioRawFrame,
    InterimTranscriptionFrame,
    StartFrame,
    TranscriptionFrame,
    TranslationFrame,
)
from pipecat.processors.frame_processor import FrameDirection, FrameProcessor

from streamid.integrations.attribution import Attributor, Template
from streamid.service.recognizer import Recognizer


class SpeakerTagger(FrameProcessor):
    """Goes right after the speech-to-text service, which passes the audio on.

    A final transcription gets its `Identity` as `metadata["streamid"]`, and any name as `user_id`.
    With `only`, other people's transcriptions are dropped, as are all provisional or translated ones.
    """

    def __init__(
        self, recognizer: Recognizer, *, only: str | Iterable[str] | None = None, template: str = "{text}"
    ) -> None:
        super().__init__()
        self._recognizer, self._attributor = recognizer, Attributor(recognizer, only)
        self._template = Template(template)

    async def process_frame(self, frame: Frame, direction: FrameDirection) -> None:
        await super().process_frame(frame, direction)
        passes = True
        if isinstance(frame, StartFrame):
            await asyncio.to_thread(self._recognizer.warm_up)
        elif isinstance(frame, InputAudioRawFrame):
            self._attributor.hear(frame.audio, frame.sample_rate, frame.num_channels)
        elif isinstance(frame, (InterimTranscriptionFrame, EagerTranscriptionFrame, TranslationFrame)):
            passes = self._attributor.only is None
        elif isinstance(frame, TranscriptionFrame) and frame.text.strip():
            passes = await self._tag(frame)
        if passes:
            await self.push_frame(frame, direction)

    async def _tag(self, frame: TranscriptionFrame) -> bool:
        """Whether it may pass."""
        # An interruption cancels the frame that a processor is waiting with, and the words would be lost.
        interruptible, frame.interruptible = frame.interruptible, False
        identity = await self._attributor.attribute()
        frame.interruptible = interruptible
        frame.metadata["streamid"] = identity
        frame.user_id = identity.speaker or frame.user_id
        frame.text = self._template(frame.text, identity)
        return self._attributor.lets_through(identity)
