import asyncio
import sqlite3
from contextlib import closing

import pytest

from clients.replay.carriers import Twilio
from streamid.config.calls import CallSettings
from streamid.errors import LockedError
from streamid.service import journal
from streamid.service.journal import Journal
from streamid.service.lockout import Lockout
from tests.server.support import call, eventually, talk, verdicts


async def test_failures_expire_and_claims_at_once_are_bounded(recognizer):
    ana, bo = (speaker.id for speaker in recognizer.store.speakers())
    async with Journal(recognizer.store.database) as writes:
        lockout = Lockout(CallSettings(max_failed_claims=1), writes)
        for _ in range(4):
            await lockout.begin(ana)
        with pytest.raises(LockedError):
            await lockout.begin(ana)
        await lockout.settle(await lockout.begin(bo), failed=True)
        with pytest.raises(LockedError):
            await lockout.begin(bo)
        await asyncio.sleep(0.02)
        assert await Lockout(CallSettings(max_failed_claims=1, failed_claim_seconds=0.01), writes).begin(bo)


async def test_a_lock_outlives_its_server_and_a_rename_until_it_is_lifted(start_server, cli):
    first = await start_server(calls={"max_failed_claims": 1})
    assert verdicts(await call(first, Twilio({"claim": "bo"}), talk("stranger"))) == ["reject"]
    cli("speakers", "rename", "bo", "Bob")
    second = await start_server(calls={"max_failed_claims": 1})
    assert verdicts(await call(second, Twilio({"claim": "Bob"}), talk("bo"))) == ["locked"]
    assert cli("speakers", "unlock", "Bob").status == 0
    assert verdicts(await call(second, Twilio({"claim": "Bob"}), talk("bo"))) == ["accept"]


async def test_claims_go_on_while_the_store_is_locked_and_are_counted_after(start_server, store, monkeypatch):
    monkeypatch.setattr(journal, "_PATIENCE_SECONDS", 0.2)
    server = await start_server(calls={"max_failed_claims": 1})
    with closing(sqlite3.connect(store, isolation_level=None, timeout=60)) as holder:
        holder.execute("BEGIN IMMEDIATE")
        for voice, outcome in (("stranger", "reject"), ("bo", "locked")):
            assert verdicts(await call(server, Twilio({"claim": "bo"}), talk(voice))) == [outcome]
    await eventually(lambda: server.running.services.recognizer.store.speaker("bo").locked)


async def test_a_write_that_cannot_succeed_holds_up_no_other(recognizer):
    async with Journal(recognizer.store.database) as writes:
        futures = [writes.submit(change) for change in (lambda _: 1, lambda _: 1 / 0, lambda _: 2)]
        assert await asyncio.gather(*map(asyncio.wrap_future, futures)) == [1, None, 2]
