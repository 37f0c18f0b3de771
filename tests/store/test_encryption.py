import sqlite3
from contextlib import closing

import pytest

from streamid import Recognizer, Store, StoreError, load_config
from streamid.service.transfer import export_speakers
from tests.support import recording

KEY, OTHER_KEY = "a key of sixteen characters", "quite another long key"


def keyed(key):
    return load_config(store={"key": key})


def traces(store):
    """Pieces of all that is kept of bo's voice."""
    (kept,) = (person := store.person("bo")).recordings
    blobs = [kept.flac, *(part.vector for part in kept.derived)]
    found = [blob[i : i + 24] for blob in blobs for i in range(200, len(blob) - 24, 1500)]
    return [person.attachments["question"].data, *(trace for trace in found if len(set(trace)) > 16)]


def test_an_existing_store_is_encrypted_rekeyed_and_decrypted(cli, store, monkeypatch, tmp_path):
    def heard():
        return cli("identify", recording("bo", "turn1"), "--json")

    with Store(store) as opened:
        opened.attach("bo", "question", b"First pet?")
        voice, before = traces(opened), heard().records
    monkeypatch.setenv("STREAMID_STORE_KEY", KEY)
    assert "run `streamid store encrypt`" in heard().err
    assert cli("store", "encrypt").status == cli("speakers", "export", tmp_path / "export").status == 0
    assert heard().records == before
    on_disk = b"".join(path.read_bytes() for path in tmp_path.iterdir())
    assert not any(trace in on_disk for trace in voice)

    monkeypatch.setenv("STREAMID_NEW_STORE_KEY", OTHER_KEY)
    assert cli("store", "change-key").status == 0
    assert (heard().status, "another key" in heard().err) == (2, True)
    monkeypatch.delenv("STREAMID_STORE_KEY")
    assert "no key is set; put it in STREAMID_STORE_KEY" in heard().err
    monkeypatch.setenv("STREAMID_STORE_KEY", OTHER_KEY)
    assert heard().records == before

    assert (
        "another key; put that one in STREAMID_EXPORT_KEY"
        in cli("speakers", "import", tmp_path / "export").err
    )
    monkeypatch.setenv("STREAMID_EXPORT_KEY", KEY)
    assert cli("speakers", "import", tmp_path / "export", "--replace").status == 0
    assert cli("store", "decrypt").status == 0
    monkeypatch.delenv("STREAMID_STORE_KEY")
    assert heard().records == before


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_a_new_store_is_encrypted_from_the_start(request, kind, recognizer, tmp_path):
    location = tmp_path / "new.db" if kind == "sqlite" else request.getfixturevalue("postgres").new_store()
    export_speakers(recognizer.store, tmp_path / "export")
    with Recognizer(location, keyed(KEY)) as new:
        new.import_speakers(tmp_path / "export")
        new.store.change_key(OTHER_KEY)
    with Recognizer(location, keyed(OTHER_KEY)) as new:
        assert new.identify(recording("bo", "turn1")) == recognizer.identify(recording("bo", "turn1"))
    with pytest.raises(StoreError, match="no key is set"):
        Store(location)


def test_a_program_that_is_running_writes_nothing_plain_and_still_sees_removals(recognizer, store):
    recognizer.refresh()
    with Store(store) as other:
        other.change_key(KEY)
        other.remove("ana")
    with pytest.raises(StoreError, match="key has been changed"):
        recognizer.enroll("cy", recording("stranger", "enroll"))
    assert recognizer.identify(recording("bo", "turn1")).scores.keys() == {"bo"}


def test_one_persons_voice_cannot_be_moved_under_anothers_name(store):
    with Store(store) as opened:
        opened.change_key(KEY)
    with closing(sqlite3.connect(store)) as database, database:
        database.execute("UPDATE streamid_recordings SET speaker = (SELECT min(id) FROM streamid_speakers)")
        (name,) = database.execute("SELECT name FROM streamid_speakers ORDER BY id").fetchone()
    with Store(store, keyed(KEY)) as opened, pytest.raises(StoreError, match="altered"):
        opened.person(name)


def test_a_short_key_is_refused(tmp_path):
    with pytest.raises(StoreError, match="16 characters"):
        Store(tmp_path / "a.db", keyed("short"))


@pytest.mark.parametrize("command", ["encrypt", "change-key", "decrypt"])
def test_a_mistyped_store_is_not_made_and_rekeyed(cli, monkeypatch, tmp_path, command):
    monkeypatch.setenv("STREAMID_STORE_KEY", KEY)
    monkeypatch.setenv("STREAMID_NEW_STORE_KEY", OTHER_KEY)
    assert "no such store" in cli("store", command, "--store", tmp_path / "typo.db").err
