import pytest

from streamid import AudioFormat, Recognizer, ServerError, connect, load_config
from streamid.server.app import running
from tests.support import converse, g711, pcm, speech


@pytest.fixture
async def url(store):
    with Recognizer(
        store, load_config(server={"token": "right", "max_message_bytes": 300_000})
    ) as recognizer:
        async with running(recognizer, "127.0.0.1", 0) as server:
            yield f"ws://127.0.0.1:{server.port}/v1/stream"


async def test_audio_larger_than_a_message_is_identified(url):
    async with connect(url, token="right") as stream:
        events = await converse(stream, [pcm(speech("bo", "turn1")) * 4])
    assert events[-1]["stream"] == stream.id
    assert {event.get("speaker") for event in events} - {None} == {"bo"}


async def test_the_format_and_keywords_reach_the_server(url):
    async with connect(url, "verify", AudioFormat(8000, "mulaw"), token="right", claim="bo") as stream:
        events = await converse(stream, [g711(speech("bo", "turn1", 8000))])
    assert events[-1]["result"]["decision"] == "accept"


@pytest.mark.parametrize(
    ("suffix", "options", "code"),
    [
        ("", {"token": "wrong"}, "unauthorized"),
        ("", {}, "unauthorized"),
        ("", {"token": "right", "mode": "verify", "claim": "nobody"}, "not_enrolled"),
        ("s", {"token": "right"}, "connection"),
    ],
)
async def test_a_refusal_is_raised_with_its_code(url, suffix, options, code):
    with pytest.raises(ServerError) as raised:
        async with connect(url + suffix, **options):
            pass
    assert raised.value.code == code


async def test_a_refused_enrolment_says_why_and_whom_the_voice_resembles(url):
    async with connect(url, "enroll", token="right", name="cy") as stream:
        with pytest.raises(ServerError) as raised:
            await converse(stream, [pcm(speech("bo", "enroll"))])
    assert (raised.value.reason, raised.value.resembles) == ("double", "bo")


async def test_a_fault_in_mid_stream_is_raised_by_iteration(url):
    async with connect(url, token="right") as stream:
        await stream.command("dance")
        with pytest.raises(ServerError, match="dance"):
            await converse(stream, [bytes(100_000)])
