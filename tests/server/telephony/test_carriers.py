"""The adapters, which need no socket."""

import base64
import json
import random
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clients.replay import carriers as senders
from streamid import AudioFormat, StreamIdError
from streamid.config.server import ServerSettings
from streamid.server.telephony.carriers import WEBSOCKET_CARRIERS, ordering
from streamid.server.telephony.carriers.audiosocket import AudioSocket
from streamid.server.telephony.carriers.ordering import Sequencer
from tests.support import pcm, pieces, speech

ADAPTERS = {adapter.name: adapter for adapter in (*WEBSOCKET_CARRIERS.values(), AudioSocket)}
PACKETS = [bytes([number]) * 160 for number in range(1, 61)]
SILENCE = b"\xff" * 160


def fed(name, messages, query=None, **settings):
    adapter = ADAPTERS[name](ServerSettings(**settings), query or {})
    texts = (json.dumps(message) if isinstance(message, dict) else message for message in messages)
    return adapter, b"".join(map(adapter.feed, texts)) + adapter.flush()


def media(payload, **fields):
    return {"event": "media", "media": {"payload": base64.b64encode(payload).decode(), **fields}}


def telnyx_start(encoding, rate=8000, **fields):
    return {
        "event": "start",
        "start": {"media_format": {"encoding": encoding, "sample_rate": rate}, **fields},
    }


def sequenced(numbers, start_ms=lambda number: 20 * number):
    sequencer = Sequencer(AudioFormat(8000, "mulaw"))
    audio = b"".join(sequencer.push(n, start_ms(n), PACKETS[n - 1]) for n in numbers) + sequencer.flush()
    return pieces(audio, 160), round(sequencer.lost_seconds, 3)


@given(st.integers(0, 10**6))
def test_shuffled_and_repeated_packets_are_put_in_order(seed):
    chance = random.Random(seed)
    numbers = [*range(1, 61), *chance.sample(range(1, 61), 10)]
    assert sequenced(sorted(numbers, key=lambda n: n + chance.uniform(0, 8))) == (PACKETS, 0)


@pytest.mark.parametrize("start_ms", [lambda n: 20 * n, lambda n: None, lambda n: 160 * n])
def test_lost_and_late_packets_become_silence(start_ms):
    numbers = [1, 2, *range(5, 61), 3]
    assert sequenced(numbers, start_ms) == ([*PACKETS[:2], SILENCE, SILENCE, *PACKETS[4:]], 0.04)


def test_a_pause_becomes_silence_but_jitter_does_not():
    starts = {1: 20, 2: 95, 3: 96, 4: 1116}
    assert sequenced(starts, starts.get) == ([*PACKETS[:3], *[SILENCE] * 50, PACKETS[3]], 0)


@pytest.mark.parametrize("step", [1, 100_000])
def test_silence_cannot_outrun_the_clock(monkeypatch, step):
    monkeypatch.setattr(ordering, "time", clock := SimpleNamespace(monotonic=lambda: 0))
    sequencer = Sequencer(AudioFormat(8000, "mulaw"))
    audio = [sequencer.push(step * n, 100_000 * n, b"a") for n in range(1, 201)] + [sequencer.flush()]
    assert sum(map(len, audio)) == 60 * 8000 + 200
    clock.monotonic = lambda: 30
    assert len(sequencer.push(step * 200 + 1, 10**9, b"a")) == 30 * 8000 + 1


@pytest.mark.parametrize("shared_counter", [False, True])
@pytest.mark.parametrize("track", ["inbound", "outbound"])
def test_only_the_callers_track_is_heard(track, shared_counter):
    both = [
        media(
            packet if name == track else bytes(160),
            track=name,
            chunk=str(2 * number + side + 1 if shared_counter else number + 1),
            timestamp=str(20 * number),
        )
        for number, packet in enumerate(PACKETS)
        for side, name in enumerate(("inbound", "outbound"))
    ]
    start = telnyx_start("PCMA", custom_parameters=[{"name": "track", "value": track}])
    adapter, audio = fed("telnyx", [start, *both])
    assert (audio, adapter.lost_seconds, adapter.facts.format.encoding) == (b"".join(PACKETS), 0, "alaw")


@pytest.mark.parametrize("order", ["<i2", ">i2"])
def test_the_byte_order_of_l16_is_found(order):
    audio = pcm(speech("bo", "turn1"))
    sent = pieces(np.frombuffer(audio, "<i2").astype(order).tobytes(), 640)
    assert fed("telnyx", [telnyx_start("L16", 16_000), *map(media, sent)])[1] == audio


@pytest.mark.parametrize(("track", "first"), [("inbound", 0), ("outbound", 1)])
def test_stereo_is_split_wherever_messages_are_cut(track, first):
    samples = np.arange(1000, dtype="<i2")
    adapter, audio = fed(
        "freeswitch", pieces(samples.tobytes(), 333), {"mix": "stereo", "rate": "16k", "track": track}
    )
    assert (audio, adapter.facts.format) == (samples[first::2].tobytes(), AudioFormat(16_000))


def test_asterisk_takes_json_and_only_its_own_channel_variables():
    variables = {"CLAIM": "ana", "MODE": "night", "ENROLL": "", "STREAMID_DTMF_CLAIM": "true"}
    start = {"event": "MEDIA_START", "channel_id": "17.4", "format": "slin16", "channel_variables": variables}
    adapter, _ = fed("asterisk", [start, {"event": "MEDIA_XOFF"}])
    facts = adapter.facts
    assert (adapter.labels["call"], facts.format) == ("17.4", AudioFormat(16_000))
    assert (facts.parameters.claim, facts.parameters.mode, facts.parameters.dtmf_claim) == (
        "ana",
        "verify",
        True,
    )


def test_audiosocket_takes_its_rate_from_the_type_or_the_settings():
    call = [*senders.AudioSocket().opening(), b"\x12\x00\x02ab"]
    assert fed("audiosocket", call)[0].facts.format == AudioFormat(16_000)
    assert (
        fed("audiosocket", call, audiosocket={"port": 0, "format": "ulaw"})[0].facts.format.encoding
        == "mulaw"
    )


@pytest.mark.parametrize("name", sorted(set(ADAPTERS) - {"freeswitch"}))
@pytest.mark.parametrize(("query", "claims"), [({"dtmf_claim": "true"}, ["42"]), ({}, [])])
def test_digits_claim_only_when_the_call_asks(name, query, claims):
    sender = senders.CARRIERS[name](query)
    call = [*sender.opening(), sender.audio(1, bytes(160)), *map(sender.digit, "9*42##7")]
    assert fed(name, call, query if name == "audiosocket" else {})[0].claims == claims


def test_telnyx_digits_are_put_in_order_and_freeswitch_text_claims():
    presses = [{"event": "dtmf", "occurred_at": at, "dtmf": {"digit": key}} for at, key in ("b2", "a4", "c#")]
    assert fed("telnyx", [telnyx_start("PCMU"), *presses], {"dtmf_claim": "1"})[0].claims == ["42"]
    assert fed("freeswitch", ["free text", b"ab", {"claim": 42}])[0].claims == ["42"]


@pytest.mark.parametrize(
    ("name", "messages", "codec"),
    [
        ("twilio", [senders.Twilio().opening()[1].replace("x-mulaw", "opus")], "audio/opus"),
        ("telnyx", [telnyx_start("G722")], "G722"),
        ("vonage", [{"content-type": "audio/amr;rate=8000"}], "audio/amr"),
        ("asterisk", ["MEDIA_START connection_id:c1 format:g729"], "g729"),
        ("freeswitch", [{"encoding": "speex"}], "speex"),
        ("audiosocket", [*senders.AudioSocket().opening(), b"\x20\x00\x01a"], "0x20"),
    ],
)
def test_an_unsupported_codec_is_named(name, messages, codec):
    with pytest.raises(StreamIdError, match=codec) as raised:
        fed(name, messages)
    assert raised.value.code == "unsupported_codec"


def spoiled(value, chance):
    if isinstance(value, dict) and value and chance.random() < 0.9:
        key = chance.choice(list(value))
        return value | {key: spoiled(value[key], chance)}
    return chance.choice([None, True, -1, 1e308, "", "nan", "9" * 400, "é\n", [], [1], {}, {"a": 1}])


@pytest.mark.parametrize("name", ADAPTERS)
def test_any_message_gives_bounded_audio_or_a_clear_error(name):
    sender, chance, errors = senders.CARRIERS[name]({"dtmf_claim": "1", "mix": "mono"}), random.Random(0), 0
    for _ in range(500):
        call = [*sender.opening(), *(sender.audio(n, bytes(160)) for n in (1, 2, 3)), *sender.closing()]
        position = chance.randrange(len(call))
        if call[position][:1] == "{":
            call[position] = json.dumps(spoiled(json.loads(call[position]), chance))
        else:
            call[position] = chance.choice([chance.randbytes(chance.randrange(6)), "", "{", "[1]", "x y"])
        try:
            assert len(fed(name, call)[1]) < 61 * 8000
        except StreamIdError as error:
            errors += 1
            assert "\n" not in str(error)
    assert errors
