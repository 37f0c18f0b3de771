"""Says who spoke each transcript of a LiveKit agent, from its `stt_node`."""

import asyncio
import dataclasses
from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator, Iterable
from contextlib import aclosing

from livekit import rtc
from livekit.agents import Agent, ModelSettings
from livekit.agents.stt import SpeechData, SpeechEvent, SpeechEventType

from streamid.integrations.attribution import Attributor, Template
from streamid.service.recognizer import Recognizer
from streamid.tasks.events import Identity

_PROVISIONAL = (SpeechEventType.INTERIM_TRANSCRIPT, SpeechEventType.PREFLIGHT_TRANSCRIPT)


class SpeakerTagger:
    """Return `tagger.stt_node(self, audio, model_settings)` from your agent's `stt_node`.

    A final transcript gets its `Identity` as `metadata["streamid"]`, and the name or None as `speaker_id`.
    With `only`, other people's transcripts lose their text, and all interim ones are dropped.
    """

    def __init__(
        self, recognizer: Recognizer, *, only: str | Iterable[str] | None = None, template: str = "{text}"
    ) -> None:
        self._recognizer, self._only = recognizer, Attributor(recognizer, only).only
        self._template = Template(template)

    async def stt_node(
        self, agent: Agent, audio: AsyncIterable[rtc.AudioFrame], model_settings: ModelSettings
    ) -> AsyncGenerator[SpeechEvent]:
        await asyncio.to_thread(self._recognizer.warm_up)
        attributor = Attributor(self._recognizer, self._only)

        async def overheard() -> AsyncIterator[rtc.AudioFrame]:
            async for frame in audio:
                attributor.hear(frame.data, frame.sample_rate, frame.num_channels)
                yield frame

        async with aclosing(Agent.default.stt_node(agent, overheard(), model_settings)) as events:
            async for event in events:
                if event.type == SpeechEventType.FINAL_TRANSCRIPT and any(
                    one.text.strip() for one in event.alternatives
                ):
                    identity = await attributor.attribute()
                    passes = attributor.lets_through(identity)
                    tagged = [self._tagged(one, identity, passes=passes) for one in event.alternatives]
                    yield dataclasses.replace(event, alternatives=tagged)
                elif self._only is None or event.type not in _PROVISIONAL:
                    yield event

    def _tagged(self, said: SpeechData, identity: Identity, *, passes: bool) -> SpeechData:
        """The session waits for a final transcript, so one that is held back is sent empty."""
        if not passes:
            return SpeechData(said.language, "")
        return dataclasses.replace(
            said,
            text=self._template(said.text, identity),
            speaker_id=identity.speaker,
            metadata=(said.metadata or {}) | {"streamid": identity},
        )
