import json
import logging
from itertools import groupby

import pytest

from tests.meeting.support import Meeting
from tests.server.support import eventually, of_type, until
from tests.service.events.test_webhook import receiving
from tests.support import pcm, write_wav

START, STOP = {"type": "start", "mode": "label"}, {"type": "stop"}
MEETING = Meeting("ana:turn1:4", "bo:turn1:4")
AUDIO = {"type": "audio", "data": pcm(MEETING.samples)}


def words(*some):
    return {"type": "words", "words": list(some)}


@pytest.mark.parametrize("as_json", [False, True])
async def test_words_come_back_in_order_with_their_speakers(server, as_json):
    first = {"word": " Grüß", "start": 2, "end": 2.3, "probability": 0.9}
    many = [{"text": f"<{n}>", "start": 6 + n / 1000, "end": 7.0} for n in range(1000)]
    script = [START, words(first), AUDIO, words(*many), STOP]
    if as_json:
        script = [message["data"] if message is AUDIO else json.dumps(message) for message in script]
    events, code = await server.exchange(script)
    early, late = of_type(events, "words")
    assert early["words"] == [{"word": " Grüß", "start": 2, "end": 2.3, "speaker": "ana", "enrolled": True}]
    assert [(one["word"], one["speaker"]) for one in late["words"]] == [(one["text"], "bo") for one in many]
    assert code == 1000


async def test_words_reach_no_subscriber_webhook_or_log(start_server, tmp_path, store, caplog):
    caplog.set_level(logging.DEBUG, "streamid")
    good = {"word": "aardvark", "start": 2, "end": 2.3}
    refused = [words(good | {"end": 1}), words(good | {"word": "aardvark" * 200})]
    malformed = words(good | {"start": "aardvark", "aardvark": 1})
    async with receiving() as application:
        server = await start_server(webhook=application.settings, audit_log=(audit := tmp_path / "audit"))
        async with server.connect("/v1/events") as subscriber:
            events, _ = await server.exchange([START, AUDIO, words(good), *refused, STOP])
            await server.exchange([START, malformed])
            fed = await until(subscriber, "end", reason="bad_request")
        await eventually(lambda: application.types().count("end") == audit.read_text().count('"end"') == 2)
    assert of_type(events, "words")[0]["words"][0]["word"] == "aardvark"
    assert (len(of_type(fed, "refused")), len(of_type(fed, "error"))) == (2, 1)
    logged = [vars(record) for record in caplog.records]
    assert "stream ended" in caplog.text and not of_type(fed, "words")
    # A journal can go at any moment, and holds only what the store held.
    stored = [path.read_bytes() for path in store.parent.glob(f"{store.name}*") if "journal" not in path.name]
    metrics = await server.request("/metrics")
    assert "aardvark" not in str([fed, application.tries, audit.read_text(), logged, stored, metrics])


async def test_the_example_captions_a_recording(server, tmp_path, capsys):
    pytest.importorskip("pocketsphinx", reason="needs the extra `recognition`")
    from clients.captions.__main__ import caption
    from clients.captions.recognisers import Listener, sphinx

    file = write_wav(tmp_path / "two.wav", Meeting("ana:turn1:3", 0.5, "bo:turn1:3").samples)
    await caption(server.url("/v1/stream"), str(file), Listener(sphinx()))
    lines = [line.split(": ") for line in capsys.readouterr().out.splitlines()]
    assert [name for name, _ in groupby(name for name, _ in lines if name != "?")] == ["ana", "bo"]
    assert sum(len(text.split()) for _, text in lines) > 10
