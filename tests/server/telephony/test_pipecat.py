"""Audio encoded and framed by someone else's implementation of the carriers' formats."""

import json

import pytest

from clients.replay.carriers import Telnyx, Twilio
from tests.server.support import events_of, talk, verdicts
from tests.support import pcm, pieces

REASON = "needs the extra `pipecat`"
frames = pytest.importorskip("pipecat.frames.frames", reason=REASON, exc_type=ImportError)
twilio = pytest.importorskip("pipecat.serializers.twilio", reason=REASON, exc_type=ImportError)
telnyx = pytest.importorskip("pipecat.serializers.telnyx", reason=REASON, exc_type=ImportError)


@pytest.mark.parametrize("codec", ["audio/x-mulaw", "PCMU", "PCMA"])
async def test_audio_framed_by_pipecat_is_verified(server, codec):
    if codec == "audio/x-mulaw":
        carrier, kind = Twilio({"claim": "bo"}), twilio.TwilioFrameSerializer
        serializer = kind("MZ1", params=kind.InputParams(auto_hang_up=False))
    else:
        carrier, kind = Telnyx({"claim": "bo"}), telnyx.TelnyxFrameSerializer
        serializer = kind("s1", codec, codec, params=kind.InputParams(auto_hang_up=False))
    audio = pieces(pcm(talk("bo")[: 8 * 8000]), 320)
    framed = [await serializer.serialize(frames.OutputAudioRawFrame(piece, 8000, 1)) for piece in audio]
    assert {json.loads(message)["event"] for message in framed} == {"media"}
    opening = [message.replace("PCMU", codec) for message in carrier.opening()]
    events = await events_of(server, carrier.path(), [*opening, *framed])
    assert (verdicts(events), events[-1]["time"]) == (["accept"], 8)
