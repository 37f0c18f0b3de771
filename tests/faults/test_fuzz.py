"""Spoiled input is taken, or refused in one line. No input runs code."""

import json
import pickle
import random
from collections import Counter
from contextlib import contextmanager

import msgpack
import numpy as np
import pytest

from clients.replay.carriers import CARRIERS
from streamid import ConfigError, Recognizer, StoreError, StreamIdError, load_config
from streamid.cli.batch import Batch
from streamid.cli.trials import read_trials
from streamid.compute.arrays import load_arrays
from streamid.evaluation.corpus import read_kaldi
from streamid.evaluation.references import read_rttm, read_uem
from streamid.evaluation.trial_lists import listed_trials
from streamid.service.transfer import export_speakers
from tests.server.support import messages, of_type, send_all, until
from tests.support import pcm, recording, speech

ODD_VALUES = [
    None,
    True,
    -1,
    0,
    2**63,
    1e308,
    "",
    " ",
    "nan",
    "9" * 400,
    "é\n\0",
    [],
    [[]],
    [1],
    {},
    {"a": 1},
]
ODD_BYTES = [
    b"",
    b"\0",
    b"\xff",
    b"\r",
    b"\n",
    b" ",
    b'"',
    b",",
    b"-",
    b"1e999",
    b"\xef\xbb\xbf",
    b"x" * 5000,
]


@pytest.fixture(params=[60, pytest.param(3000, marks=pytest.mark.long)])
def chances(request):
    return map(random.Random, range(request.param))


def with_odd_value(value, chance):
    if isinstance(value, dict) and value and chance.random() < 0.95:
        key = chance.choice(list(value))
        if chance.random() < 0.1:
            return {other: value[other] for other in value if other != key}
        return value | {key: with_odd_value(value[key], chance)}
    if isinstance(value, list) and value and chance.random() < 0.9:
        return [with_odd_value(value[0], chance), *value[1:]]
    if isinstance(value, bytes) and chance.random() < 0.7:
        return with_odd_bytes(value, chance)
    return chance.choice(ODD_VALUES)


def with_odd_bytes(data, chance):
    for _ in range(chance.randint(1, 3)):
        at = chance.randrange(min(len(data), chance.choice([100, 1 << 30])) + 1)
        data = data[:at] + chance.choice([*ODD_BYTES, chance.randbytes(2)]) + data[at + chance.randrange(4) :]
    return data


@contextmanager
def tallied(outcomes):
    try:
        yield
    except StreamIdError as error:
        assert "\n" not in str(error)
        outcomes["refused"] += 1
    else:
        outcomes["taken"] += 1


async def test_native_messages(server, chances):
    audio = {"type": "audio", "data": pcm(speech("bo", "turn1")[:8000])}
    start = {"type": "start", "sample_rate": 16_000, "encoding": "s16le", "channels": 1, "token": "t"}
    commands = [
        {"type": "name", "speaker": "a", "name": "b", "enroll": True},
        {"type": "merge", "speaker": "a", "into": "b"},
    ]
    streams = [
        [start | {"mode": "identify", "candidates": ["bo"]}, audio],
        [start | {"mode": "verify", "claim": "bo"}, audio],
        [start | {"mode": "enroll", "name": "cy", "replace": False}, audio],
        [start | {"mode": "label", "candidates": ["bo"]}, audio, *commands],
    ]
    endings = Counter()
    for chance in chances:
        stream = list(chance.choice(streams))
        at = chance.choice([0, chance.randrange(len(stream))])
        if chance.random() < 0.3:
            stream[at] = with_odd_bytes(msgpack.packb(stream[at]), chance)
        elif at == 0 and chance.random() < 0.5:
            stream[at] = json.dumps(with_odd_value(stream[at], chance))
        else:
            stream[at] = msgpack.packb(with_odd_value(stream[at], chance))
        events, _ = await server.exchange([*stream, '{"type": "stop"}'])
        assert events[-1]["type"] in ("end", "error") and "\n" not in events[-1].get("message", "")
        endings[events[-1].get("code")] += 1
    assert endings[None] and endings["bad_request"] and not endings["internal"]


async def test_carriers(server, chances):
    carriers = [carrier for name, carrier in CARRIERS.items() if name != "audiosocket"]
    reasons = Counter()
    async with server.connect("/v1/events") as subscriber:
        for chance in chances:
            carrier = chance.choice(carriers)({"claim": "bo", "mix": "mono"})
            call = messages(carrier, speech("bo", "turn1", 8000)[:640])
            message = call[at := chance.randrange(len(call))]
            if isinstance(message, bytes):
                call[at] = with_odd_bytes(message, chance)
            elif message.startswith("{") and chance.random() < 0.7:
                call[at] = json.dumps(with_odd_value(json.loads(message), chance))
            else:
                call[at] = with_odd_bytes(message.encode(), chance).decode(errors="replace")
            async with server.connect(carrier.path()) as line:
                await send_all(line, [*call, "{"])  # so that even a call that never starts has an end
            events = await until(subscriber, "end")
            assert not any("\n" in error["message"] for error in of_type(events, "error"))
            reasons[events[-1]["reason"]] += 1
    assert reasons["hangup"] and reasons["bad_request"] and not reasons["internal"]


LISTS = {
    "trials": b"ana a.wav target\n'bo' \"b c.wav\" nontarget\n",
    "claims": b"ana a.wav\n'bo' \"b c.wav\"\n",
    "wav.scp": b"one a.wav\ntwo b c.wav\n",
    "segments": b"ana one 0.5 2\n'bo' two 0 -1\n",
    "utt2spk": b"ana A\n'bo' B\n",
    "a.rttm": b"SPEAKER one 1 0.5 2.25 <NA> <NA> ana <NA> <NA>\n",
    "a.uem": b"one 1 0 12.5\n",
}


def test_lists(recognizer, tmp_path, monkeypatch, chances):
    recognizer.refresh()
    monkeypatch.chdir(tmp_path)
    readers = {
        "trials": lambda path: listed_trials(path, [tmp_path, tmp_path / "audio"], print),
        "claims": lambda path: read_trials(path, recognizer.gallery, Batch()),
        "a.rttm": read_rttm,
        "a.uem": read_uem,
    }
    (tmp_path / "audio").mkdir()
    for name in ("a.wav", "b c.wav"):
        (tmp_path / "audio" / name).touch()
    for name, data in LISTS.items():
        (tmp_path / name).write_bytes(data)
    outcomes = {name: Counter() for name in LISTS}
    for chance in chances:
        for name, data in LISTS.items():
            (path := tmp_path / name).write_bytes(with_odd_bytes(data, chance))
            with tallied(outcomes[name]):
                readers.get(name, lambda _: read_kaldi(tmp_path))(path)
            path.write_bytes(data)
    assert all(tally["taken"] and tally["refused"] for tally in outcomes.values())


def test_imports(tmp_path, store, chances):
    """Of profiles alone, which no digest guards. What is taken must not spoil anyone else's recognition."""
    settings = load_config(enrollment={"keep_audio": False})
    with Recognizer(tmp_path / "source.db", settings) as source:
        source.enroll("cy", recording("stranger", "enroll"))
        source.store.attach("cy", "kind", b"data")
        export_speakers(source.store, path := tmp_path / "people.export")
    data, outcomes = path.read_bytes(), Counter()
    with path.open("rb") as file:
        items = list(msgpack.Unpacker(file))
    with Recognizer(store) as recognizer:
        for chance in chances:
            spoiled = list(items)
            spoiled[at] = with_odd_value(items[at := int(chance.random() < 0.9)], chance)
            path.write_bytes(
                with_odd_bytes(data, chance)
                if chance.random() < 0.3
                else b"".join(map(msgpack.packb, spoiled))
            )
            with tallied(outcomes):
                recognizer.import_speakers(path)
            if added := {speaker.name for speaker in recognizer.store.speakers()} - {"ana", "bo"}:
                assert recognizer.identify(recording("bo", "turn1")).speaker == "bo"
                recognizer.store.remove(*added)
    assert outcomes["taken"] and outcomes["refused"]


class Trap:
    """Creates a file when it is unpickled."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_loading_an_import_or_a_model_runs_no_code(recognizer, tmp_path):
    trap = Trap(sprung := tmp_path / "sprung")
    (pickled := tmp_path / "pickled.onnx").write_bytes(pickle.dumps(trap))
    np.savez(archive := tmp_path / "network.npz", weights=np.array([trap]))
    np.save(bare := tmp_path / "bare.npy", np.zeros(3))
    for path in (pickled, archive, bare):
        with pytest.raises(StoreError, match="not a streamid export"):
            recognizer.import_speakers(path)
        with pytest.raises(ConfigError, match="cannot read this model file"):
            load_arrays(path)
    for model in ({"folder": tmp_path}, {"pretrained": str(pickled)}):
        with pytest.raises(ConfigError, match=r"network\.npz|pickled\.onnx|onnx"):
            Recognizer(tmp_path / "a.db", load_config(recognition=model))
    assert not sprung.exists()
    pickle.loads(pickled.read_bytes()).close()
    assert sprung.exists()
