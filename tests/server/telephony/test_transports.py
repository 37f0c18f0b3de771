"""The shortcuts on a call's messages change nothing."""

import asyncio

import pytest
from hypothesis import given
from hypothesis import strategies as st
from websockets.frames import BINARY, CLOSE, CONT, PING, PONG, TEXT, Frame

from clients.replay.carriers import Twilio
from streamid.server.telephony.frames import Unframer
from streamid.service.sessions import admission
from tests.server.support import call, decisions, messages, read_all, send_all, talk, until, verdicts
from tests.support import pieces

BO = talk("bo")[: 6 * 8000]
MOST_BYTES = 300
PLAIN = st.one_of(
    st.text(max_size=70).map(lambda text: Frame(TEXT, text.encode())),
    st.sampled_from([0, 125, 126, MOST_BYTES]).map(lambda size: Frame(BINARY, bytes(size))),
    st.builds(Frame, st.sampled_from([PING, PONG]), st.binary(max_size=125)),
)
UNUSUAL = [
    *(
        frame.serialize(mask=True)
        for frame in (
            Frame(TEXT, b"\xff"), Frame(TEXT, b"half", fin=False), Frame(CONT, b""), Frame(CLOSE, b""),
            Frame(BINARY, bytes(MOST_BYTES + 1)), Frame(BINARY, bytes(1 << 16)),
        )
    ),
    Frame(TEXT, b"not masked").serialize(mask=False),
]  # fmt: skip


@pytest.mark.parametrize("unusual", UNUSUAL, ids=range(len(UNUSUAL)))
@given(frames=st.lists(PLAIN, max_size=8), size=st.integers(1, 400))
def test_frames_come_out_as_the_library_put_them_in_until_an_unusual_one(frames, unusual, size):
    framed, unframer = [frame.serialize(mask=True) for frame in frames], Unframer(MOST_BYTES)
    controls = b"".join(map(unframer.feed, pieces(b"".join(framed) + unusual, size)))
    data = [f.data.decode() if f.opcode is TEXT else f.data for f in frames if f.opcode in (TEXT, BINARY)]
    assert (unframer.messages, unframer.unparsed, unframer.stopped) == (data, unusual, True)
    assert controls == b"".join(
        raw for raw, f in zip(framed, frames, strict=True) if f.opcode in (PING, PONG)
    )


async def test_pings_and_fragments_in_mid_call_change_no_decision(server):
    whole = messages(Twilio(), BO)
    async with server.connect("/v1/events") as subscriber, server.connect("/v1/twilio") as line:
        await send_all(line, whole[:100])
        await asyncio.wait_for(await line.ping(), 60)
        await send_all(line, [*whole[100:150], pieces(whole[150], 50), *whole[151:]])
        events = await until(subscriber, "end")
    assert decisions(events) == decisions(await call(server, Twilio(), BO))


@pytest.mark.parametrize("hang_up", ["stop", "close", "abort"])
async def test_a_busy_server_that_reads_once_a_block_loses_nothing(server, monkeypatch, hang_up):
    carrier = Twilio({"dtmf_claim": "true"})
    whole = messages(carrier, BO)
    whole[-20:-20] = map(carrier.digit, "4711#")
    monkeypatch.setattr(admission, "_SURELY_ROOM", 0)
    monkeypatch.setattr(admission.Admission, "check", lambda *_, **__: None)
    async with server.connect("/v1/events") as subscriber, server.connect("/v1/twilio") as line:
        await send_all(line, whole[:-50])
        for message in whole[-50 : None if hang_up == "stop" else -1]:
            await asyncio.sleep(0.01)
            await line.send(message)
        if hang_up == "abort":
            line.transport.abort()
        await (line.close() if hang_up == "close" else read_all(line))
        events = await until(subscriber, "end")
    assert (events[-1]["time"], events[-1]["reason"], verdicts(events)) == (6, "hangup", ["not_enrolled"])
