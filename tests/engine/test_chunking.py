"""Any cutting of the same audio, alone or beside other streams, gives the same events."""

import asyncio
import itertools
from functools import cache

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from streamid import AudioFormat, Engine, Identify, Verify
from tests.support import converse, g711, pcm, speech

FORMATS = [
    AudioFormat(8000, "mulaw"),
    AudioFormat(8000, "alaw"),
    AudioFormat(16_000, "s16le"),
    AudioFormat(11_025, "f32le"),
    AudioFormat(44_100, "s16le", 2),
    AudioFormat(96_000, "f32le", 3),
]
TASKS = [Identify, lambda: Verify("ana"), lambda: Verify("bo")]
cuttings = st.lists(st.sampled_from([1, 2, 333, 8000, 70_001]) | st.integers(0, 5000), min_size=1, max_size=6)
streams = st.tuples(st.sampled_from(FORMATS), st.sampled_from(TASKS), cuttings)


@cache
def audio(audio_format):
    rate = audio_format.sample_rate
    samples = np.concatenate([speech(voice, "turn2", rate)[: 3 * rate + 7] for voice in ("ana", "bo")])
    samples = samples.repeat(audio_format.channels)
    if audio_format.encoding in ("mulaw", "alaw"):
        return g711(samples, audio_format.encoding)
    return pcm(samples) if audio_format.encoding == "s16le" else samples.tobytes()


def cut(data, sizes):
    """The sizes in turn; after 3,000 pieces, the rest at once."""
    ends = [0, *itertools.accumulate(itertools.islice(itertools.cycle(sizes), 3000))]
    return [data[start:end] for start, end in itertools.pairwise([*(e for e in ends if e < len(data)), None])]


@cache
def expected(recognizer, audio_format, task):
    events = recognizer.stream(task(), audio_format).play([audio(audio_format)])
    assert len(events) > 3
    return events


@given(streams)
def test_any_cutting(each_preset, stream):
    audio_format, task, sizes = stream
    events = each_preset.stream(task(), audio_format).play(cut(audio(audio_format), sizes))
    assert events == expected(each_preset, audio_format, task)


@given(st.lists(streams, min_size=2, max_size=6))
def test_any_company(each_preset, company):
    async def run_all():
        async with Engine(each_preset) as engine:
            opened = [await engine.open(task(), audio_format) for audio_format, task, _ in company]
            chunks = [cut(audio(audio_format), sizes) for audio_format, _, sizes in company]
            return await asyncio.gather(*map(converse, opened, chunks, strict=True))

    assert asyncio.run(run_all()) == [expected(each_preset, fmt, task) for fmt, task, _ in company]
