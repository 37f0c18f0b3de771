"""Crashes, full and read-only disks, and damage."""

import asyncio
import json
import os
import random
import signal
import sys
from contextlib import suppress
from itertools import count
from pathlib import Path

import pytest
from websockets.exceptions import InvalidHandshake

import streamid
from clients.replay.carriers import Twilio
from streamid import Recognizer, Store
from tests.faults.support import linux_only, run, with_own_mounts
from tests.server.support import call, eventually, metric, of_type, script, serving, talk, verdicts
from tests.support import STREAMID, recording

# A tiny cache makes SQLite write to the file before the commit, as it does in a large change.
DIE_BEFORE_THE_COMMIT = """
import os, signal, sqlalchemy
from streamid.cli.main import main
for pragma in ("PRAGMA cache_size=1", "PRAGMA cache_spill=1"):
    sqlalchemy.event.listen(sqlalchemy.Engine, "checkout", lambda raw, *_, p=pragma: raw.execute(p))

@sqlalchemy.event.listens_for(sqlalchemy.Engine, "after_cursor_execute")
def die(connection, cursor, statement, *_):
    if statement.startswith("INSERT INTO streamid_statistics"):
        os.kill(os.getpid(), signal.SIGKILL)
main()
"""


def people(path):
    with Store(path) as store:
        return [store.person(speaker.name) for speaker in store.speakers()]


@linux_only
def test_a_replacement_killed_halfway_leaves_the_old_enrolment(store):
    before, data = people(store), store.read_bytes()
    words = ["enroll", "bo", recording("stranger", "enroll"), "--replace", "--store", store]
    assert run([sys.executable, "-c", DIE_BEFORE_THE_COMMIT, *words]).returncode == -signal.SIGKILL
    assert store.read_bytes() != data
    assert people(store) == before


@pytest.mark.long
@pytest.mark.parametrize("seed", range(5))
async def test_a_server_killed_among_enrolments_keeps_all_that_it_acknowledged(store, seed):
    acknowledged, enough = [], random.Random(seed).randrange(1, 6)
    async with serving("--store", store) as server:

        async def keep_enrolling(client):
            with suppress(OSError, InvalidHandshake):
                for number in count():
                    stream = script(
                        "stranger", "enroll", 64_000, mode="enroll", name=f"{client} {number}", insist=True
                    )
                    events, _ = await server.exchange(stream)
                    acknowledged.extend(event["name"] for event in of_type(events, "enrollment"))
                    if len(acknowledged) >= enough:
                        asyncio.get_running_loop().call_later(0.05 * seed, server.running.kill)

        await asyncio.gather(*map(keep_enrolling, "abc"))
    with Recognizer(store) as recognizer:
        names = {speaker.name for speaker in recognizer.store.speakers()} - {"ana", "bo"}
        assert set(acknowledged) <= names and len(acknowledged) >= enough
        assert {recognizer.verify(name, recording("stranger", "enroll")).decision for name in names} == {
            "accept"
        }


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["enroll", "bo", recording("stranger", "enroll"), "--replace"], "disk is full"),
        (["speakers", "export", "people.export"], "No space left"),
    ],
    ids=["enroll", "export"],
)
def test_a_full_disk_is_named_and_loses_nothing(store, tmp_path, words, cause):
    (disk := tmp_path / "disk").mkdir()
    before, size = people(store), store.stat().st_size + 32_768
    shell = f"""mount -t tmpfs -o size={size} disk "$1"; cd "$1"; shift; cp ../speakers.db .
        "$@" || status=$?; ls -A; cp speakers.db* ..; exit $status"""
    done = run(with_own_mounts(shell, disk, *STREAMID, *words, "--store", "speakers.db"))
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "speakers.db\n", 1)
    assert cause in done.stderr
    assert people(store) == before


@linux_only
async def test_a_full_disk_under_the_audit_log_is_counted_and_stops_no_call(start_server, tmp_path):
    (log := tmp_path / "audit.jsonl").symlink_to("/dev/full")
    server = await start_server(audit_log=log)
    assert verdicts(await call(server, Twilio({"claim": "bo"}), talk("bo")[:64_000])) == ["accept"]
    await eventually(lambda: metric(server, "streamid_audit_failures_total", above=2))


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[: len(data) // 2],
        lambda data: bytes(100) + data[100:],
        lambda data: data[:4096] + bytes(4096) + data[8192:],
        lambda data: data[: len(data) // 2] + bytes(40_960) + data[len(data) // 2 + 40_960 :],
    ],
    ids=["cut short", "no header", "a table zeroed", "speech zeroed"],
)
def test_a_damaged_store_is_refused_and_left_untouched(cli, store, damage):
    store.write_bytes(damaged := damage(store.read_bytes()))
    for words in (["speakers", "remove", "ana"], ["enroll", "cy", recording("stranger", "enroll")]):
        outcome = cli(*words)
        assert (outcome.status, outcome.err.count("\n")) == (2, 1) and str(store) in outcome.err
    assert [path.read_bytes() for path in store.parent.iterdir()] == [damaged]


def read_only(*folders):
    """The start of a command line that cannot write to the installation or to these folders."""
    installed = [Path(streamid.__file__).parent, sys.prefix]
    shell = 'while [ "$1" != -- ]; do mount --bind -o ro "$1" "$1"; shift; done; shift; exec "$@"'
    return with_own_mounts(shell, *installed, *folders, "--", *STREAMID)


def test_a_read_only_home_is_named_if_the_store_would_be_there(tmp_path):
    environment = os.environ | {"STREAMID_STORE": "", "XDG_DATA_HOME": str(tmp_path)}
    done = run([*read_only(tmp_path), "speakers", "list"], env=environment)
    assert (done.returncode, done.stderr) == (
        2,
        f"streamid: {tmp_path}/streamid/speakers.db: Read-only file system\n",
    )


@pytest.mark.long
async def test_with_everything_read_only_the_server_still_recognises(store, tmp_path):
    """Long, since no kernel can be cached."""
    unwritable = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME", "NUMBA_CACHE_DIR"], str(tmp_path))
    async with serving("--store", store, command=read_only(tmp_path), **unwritable) as server:
        assert verdicts(await call(server, Twilio({"claim": "bo"}), talk("bo"))) == ["accept"]
        events, _ = await server.exchange(script("stranger", "enroll", mode="enroll", name="cy"))
        assert events[-1]["code"] == "store" and "readonly" in json.dumps(events[-1])
