"""A person's record, and the record of changes."""

import sqlite3
from contextlib import closing
from datetime import timedelta

import pytest

from clients.replay.carriers import Twilio
from streamid import Consent, EnrollmentError, NotEnrolledError, Recognizer, Store, UsageError, load_config
from streamid.consent import now
from streamid.errors import ForbiddenError
from streamid.service.grants import Grant
from tests.server.support import call, script
from tests.support import recording, speech


def names(store, state=None):
    return [speaker.name for speaker in store.speakers(state)]


def test_a_person_keeps_their_id_and_dates_and_is_dated_when_heard(recognizer):
    before = recognizer.store.speaker("bo")
    recognizer.store.rename("bo", "Bob")
    recognizer.identify(recording("stranger", "turn1"))
    assert recognizer.store.speaker("Bob").last_used_at is None
    recognizer.identify(recording("bo", "turn1"))
    after = recognizer.store.speaker("Bob")
    assert (after.id, after.enrolled_at) == (before.id, before.enrolled_at)
    assert now() - after.last_used_at < timedelta(minutes=1)


def test_a_recording_is_removed_alone(cli, recognizer):
    before = recognizer.identify(recording("bo", "turn1"))
    assert cli("enroll", "bo", recording("bo", "turn2"), "--consent", "signed form").status == 0
    assert recognizer.identify(recording("bo", "turn1")) != before
    (shown,) = cli("speakers", "show", "bo", "--json").records
    first, second = shown["recordings"]
    assert (second["source"], shown["consent"]["method"]) == ("cli turn2.opus", "signed form")
    assert "signed form" in cli("speakers", "show", "bo").out
    assert cli("speakers", "remove", "ana", "--recording", second["id"]).status == 2
    assert cli("speakers", "remove", "bo", "--recording", second["id"]).status == 0
    assert recognizer.identify(recording("bo", "turn1")) == before
    assert "only recording" in cli("speakers", "remove", "bo", "--recording", first["id"]).err


def test_opting_out_erases_the_voice_and_holds_until_it_is_lifted(cli, recognizer, store):
    assert cli("speakers", "opt-out", "bo").status == 0
    assert (names(recognizer.store), names(recognizer.store, "opted_out")) == (["ana"], ["bo"])
    assert store.read_bytes().count(b"fLaC") == 1
    for words in (["speakers", "remove", "bo"], ["speakers", "rename", "ana", "bo"]):
        assert "opted out" in cli(*words).err
    with pytest.raises(EnrollmentError, match="opted out"):
        recognizer.enroll("bo", recording("bo", "enroll"), replace=True, insist=True)
    assert cli("speakers", "opt-out", "bo", "--lift").status == 0
    assert recognizer.enroll("bo", recording("bo", "enroll")).added_seconds


def test_retention_expires_those_not_heard_but_not_the_watchlist(recognizer, store):
    recognizer.enroll("watchlist-1", recording("stranger", "enroll"))
    recognizer.store.opt_out("cy")
    with closing(sqlite3.connect(store)) as database, database:
        database.execute("UPDATE streamid_speakers SET enrolled_at = datetime('now', '-31 days')")
        database.execute("UPDATE streamid_speakers SET last_used_at = NULL")
    recognizer.verify("bo", recording("bo", "turn1"))
    assert names(recognizer.store) == ["ana", "bo", "watchlist-1"]
    with Store(store, load_config(store={"retention_days": 30})) as opened:
        assert (names(opened), names(opened, "opted_out")) == (["bo", "watchlist-1"], ["cy"])
        assert opened.changes(limit=1)[0].action == "expired"


async def test_every_interface_records_its_changes_and_erasure_takes_the_name_out(
    start_server, cli, recognizer, store
):
    server = await start_server(tokens=[{"name": "ivr", "secret": "s", "scopes": ["enroll", "events"]}])
    start = {"mode": "enroll", "name": "Cyril", "consent": "Cyril ticked a box"}
    await server.exchange(script("stranger", "enroll", **start), token="s")
    await call(server, Twilio({"enroll": "Cyril"}), speech("stranger", "turn1", 8000), token="s")
    cli("speakers", "rename", "Cyril", "Cyrano")
    recognizer.store.set_watchlisted("Cyrano")
    assert recognizer.store.speaker("Cyrano").consent.by == "ivr"
    assert [(c.action, c.interface) for c in reversed(recognizer.store.changes("Cyrano"))] == [
        ("enrolled", "websocket"), ("consented", "websocket"), ("added", "call"), ("renamed", "cli"),
        ("watchlisted", "library"),
    ]  # fmt: skip
    assert "from Cyril" in cli("speakers", "changes").out
    recognizer.store.remove("Cyrano")
    assert len(cli("speakers", "changes", "--json").records) == 2 + 6
    assert b"Cyril" not in store.read_bytes() and b"Cyrano" not in store.read_bytes()


@pytest.mark.parametrize(
    "change",
    [
        lambda store: store.remove("bo"),
        lambda store: store.rename("bo", "Bob"),
        lambda store: store.opt_out("bo"),
        lambda store: store.set_watchlisted("bo"),
        lambda store: store.unlock("bo"),
        lambda store: store.record_consent("bo", Consent("a nod")),
        lambda store: store.speakers(),
    ],
)
def test_managing_takes_its_scope(store, change):
    grant = Grant("ivr", frozenset({"identify", "verify", "enroll", "events"}), "http")
    with Store(store, grant=grant) as opened, pytest.raises(ForbiddenError, match="manage"):
        change(opened)


def test_the_watchlist_is_a_state_or_a_name(recognizer):
    store = recognizer.store
    store.set_watchlisted("ana")
    store.rename("bo", "watchlist-7")
    assert (names(store, "watchlisted"), names(store, "active")) == (["ana", "watchlist-7"], [])
    store.set_watchlisted("ana", False)
    with pytest.raises(UsageError, match="rename"):
        store.set_watchlisted("watchlist-7", False)
    recognizer.refresh()
    assert [recognizer.gallery.names[position] for position in recognizer.gallery.watchlist] == [
        "watchlist-7"
    ]


def test_swapped_names_follow_their_voices(recognizer, store):
    recognizer.refresh()
    with Recognizer(store) as other:
        for name, new_name in (("ana", "x"), ("bo", "ana"), ("x", "bo")):
            other.store.rename(name, new_name)
    assert recognizer.identify(recording("bo", "turn1")).speaker == "ana"
    with pytest.raises(NotEnrolledError):
        recognizer.verify("x", recording("ana", "turn1"))


async def test_a_denial_is_no_consent(server, cli, recognizer):
    assert "agreed" in cli("enroll", "cy", recording("stranger", "enroll"), "--consent", "No").err
    events = await call(
        server, Twilio({"enroll": "cy", "consent": "false"}), speech("stranger", "enroll", 8000)
    )
    assert "agreed" in events[0]["message"] and names(recognizer.store) == ["ana", "bo"]
