import os
import sqlite3
from contextlib import closing

import pytest

from streamid import NotEnrolledError, Recognizer, Store, StoreError, UsageError
from tests.support import recording


@pytest.mark.skipif(os.name != "posix", reason="checks POSIX permissions")
def test_created_for_its_owner_only(tmp_path):
    Store(tmp_path / "new" / "a?b#c.db").close()
    assert (tmp_path / "new").stat().st_mode & 0o777 == 0o700
    assert [(p.name, p.stat().st_mode & 0o777) for p in (tmp_path / "new").iterdir()] == [("a?b#c.db", 0o600)]


def test_removal_leaves_no_trace_on_disk(recognizer, store):
    recognizer.store.rename("bo", "Bartholomew")
    (kept,) = recognizer.store.person("Bartholomew").recordings
    blobs = [kept.flac, *(part.vector for part in kept.derived)]
    traces = [blob[i : i + 24] for blob in blobs for i in range(200, len(blob) - 24, 1500)]
    traces = [b"Bartholomew", kept.digest.encode(), *(trace for trace in traces if len(set(trace)) > 16)]
    assert sum(trace in store.read_bytes() for trace in traces) > 0.9 * len(traces)
    recognizer.store.remove("Bartholomew")
    on_disk = b"".join(path.read_bytes() for path in store.parent.iterdir())
    assert not any(trace in on_disk for trace in traces)
    assert recognizer.identify(recording("bo", "turn1")).scores.keys() == {"ana"}


def test_a_failed_change_changes_nothing(recognizer):
    with pytest.raises(NotEnrolledError):
        recognizer.store.remove("ana", "nobody")
    with pytest.raises(UsageError, match="already enrolled"):
        recognizer.store.rename("ana", "bo")
    assert [speaker.name for speaker in recognizer.store.speakers()] == ["ana", "bo"]


@pytest.mark.parametrize("name", ["O'Neil; DROP TABLE x", "../a/b", "=1+1", "two\nlines", "李雷", "%"])
def test_names_are_text(recognizer, name):
    recognizer.store.rename("bo", name)
    assert recognizer.identify(recording("bo", "turn1")).speaker == name


def test_composed_and_decomposed_names_are_one(recognizer):
    recognizer.store.rename("bo", "Jose\u0301")
    assert recognizer.verify("Jos\u00e9", recording("bo", "turn1")).decision == "accept"


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("UPDATE streamid_state SET format_version = 99", "upgrade"),
        ("DROP TABLE streamid_state", "not a streamid store"),
    ],
)
def test_a_newer_or_foreign_database_is_refused_untouched(store, statement, cause):
    with closing(sqlite3.connect(store)) as connection, connection:
        connection.execute(statement)
    before = store.read_bytes()
    with pytest.raises(StoreError, match=cause):
        Store(store)
    assert store.read_bytes() == before


def test_a_file_that_is_no_database_is_refused_untouched(tmp_path):
    (path := tmp_path / "notes.txt").write_text("shopping list\n" * 50)
    with pytest.raises(StoreError, match=r"notes\.txt"):
        Recognizer(path)
    assert path.read_text() == "shopping list\n" * 50


def test_attachments_follow_their_person(recognizer):
    store = recognizer.store
    store.attach("bo", "note", b"1")
    store.rename("bo", "Bob")
    assert store.attachments("Bob") == {"note": b"1"}
    recognizer.enroll("Bob", recording("bo", "enroll"), replace=True)
    assert store.attachments("Bob") == {}
    with pytest.raises(NotEnrolledError):
        store.attach("bo", "note", b"1")


def test_a_damaged_saved_profile_is_made_again(recognizer, store):
    before = recognizer.identify(recording("bo", "turn1"))
    with closing(sqlite3.connect(store)) as database, database:
        assert database.execute("UPDATE streamid_profiles SET data = substr(data, 1, 900)").rowcount >= 2
    with Recognizer(store) as reopened:
        assert reopened.identify(recording("bo", "turn1")) == before
