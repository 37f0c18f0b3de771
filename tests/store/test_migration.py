"""Format 1 becomes today's, whole, in either database."""

import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from streamid import Recognizer, Store, StoreError
from tests.store.formats.make import ATTACHMENTS, FOLDER, VOICES
from tests.support import recording

TABLES = {
    "state": "format_version integer NOT NULL, revision integer NOT NULL",
    "recordings": "id serial PRIMARY KEY, name text NOT NULL, digest text NOT NULL,"
    "speech_seconds float NOT NULL, band text NOT NULL, adapted boolean NOT NULL, flac bytea",
    "evidence": "recording integer REFERENCES streamid_recordings ON DELETE CASCADE, model text, band text,"
    "seconds float NOT NULL, vector bytea NOT NULL, PRIMARY KEY (recording, model, band)",
    "profiles": "recording integer REFERENCES streamid_recordings ON DELETE CASCADE, models text,"
    "data bytea NOT NULL, PRIMARY KEY (recording, models)",
    "attachments": "name text, kind text, data bytea NOT NULL, PRIMARY KEY (name, kind)",
}
KILLED = """
import os, signal, sys, sqlalchemy
from streamid import Store
@sqlalchemy.event.listens_for(sqlalchemy.Engine, "after_cursor_execute")
def die(connection, cursor, statement, *_):
    if connection.dialect.name == "sqlite":  # so that it writes to the file before the commit
        connection.connection.driver_connection.execute("PRAGMA cache_spill=1")
        connection.connection.driver_connection.execute("PRAGMA cache_size=1")
    if "DROP TABLE streamid_recordings_1" in statement:
        os.kill(os.getpid(), signal.SIGKILL)
Store(sys.argv[1])
"""


@pytest.fixture(params=["sqlite", "postgresql"])
def old_store(request, tmp_path):
    """Written by the release of format 1, with bo as a profile alone."""
    path = shutil.copyfile(FOLDER / "profiles-1.sqlite", tmp_path / "old.db")
    with closing(sqlite3.connect(path)) as old, old:
        rows = {table: old.execute(f"SELECT * FROM streamid_{table}").fetchall() for table in TABLES}
    if request.param == "sqlite":
        return path
    postgres = request.getfixturevalue("postgres")
    rows["recordings"] = [(*row[:5], bool(row[5]), row[6]) for row in rows["recordings"]]
    with postgres.connect(url := postgres.new_store()) as connection:
        for table, columns in TABLES.items():
            connection.execute(f"CREATE TABLE streamid_{table} ({columns})")
            for row in rows[table]:
                connection.execute(
                    f"INSERT INTO streamid_{table} VALUES ({', '.join(['%s'] * len(row))})", row
                )
        connection.execute("CREATE INDEX ix_streamid_recordings_name ON streamid_recordings (name)")
    return url


def require_whole(recognizer):
    assert {s.name: s.audio_kept for s in recognizer.store.speakers()} == {
        name: name != "bo" for name in VOICES
    }
    assert recognizer.store.attachments("bo") == ATTACHMENTS
    for name, voice in VOICES.items():
        assert next(iter(recognizer.identify(recording(voice, "turn1")).scores)) == name


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_a_migration_that_is_killed_loses_nothing_and_the_next_is_whole(old_store):
    assert subprocess.run([sys.executable, "-c", KILLED, old_store]).returncode == -signal.SIGKILL
    with Recognizer(old_store) as recognizer:
        require_whole(recognizer)
        recognizer.enroll("cy", recording("stranger", "enroll"))
        assert [change.action for change in recognizer.store.changes()] == [
            "enrolled",
            "migrated",
            "migrated",
        ]


def test_erasure_after_a_migration_leaves_no_old_copy(tmp_path):
    with Store(path := shutil.copyfile(FOLDER / "store-1.sqlite", tmp_path / "old.db")) as store:
        store.remove(*VOICES)
    assert b"Neil" not in path.read_bytes() and b"fLaC" not in path.read_bytes()


@pytest.mark.parametrize("old_store", ["sqlite"], indirect=True)
def test_a_read_only_file_is_served_as_it_is(old_store, monkeypatch):
    before = old_store.read_bytes()
    monkeypatch.setattr(os, "access", lambda path, mode, **_: str(path) != str(old_store))  # root can write
    with Recognizer(old_store) as recognizer:
        require_whole(recognizer)
        with pytest.raises(StoreError, match="readonly"):
            recognizer.store.remove("bo")
    assert old_store.read_bytes() == before
