import os
import signal
import subprocess
import sys

import msgpack
import pytest

from streamid import CapacityError, Consent, Recognizer, StoreError, UsageError, load_config
from streamid.service.transfer import export_speakers
from streamid.store.exchange import LARGEST_IMPORT, MOST_IMPORTED
from tests.store.formats.make import ATTACHMENTS, FOLDER
from tests.support import recording


@pytest.fixture
def export(recognizer, tmp_path):
    export_speakers(recognizer.store, tmp_path / "people.export")
    return tmp_path / "people.export"


@pytest.mark.parametrize("keep_audio", [True, False])
def test_an_import_recognises_exactly_as_the_original(recognizer, export, tmp_path, keep_audio):
    assert export.stat().st_mode & 0o077 == 0
    with Recognizer(tmp_path / "new.db", load_config(enrollment={"keep_audio": keep_audio})) as other:
        assert other.import_speakers(export) == other.import_speakers(export) == 2
        assert [(s.recordings, s.audio_kept) for s in other.store.speakers()] == [(1, keep_audio)] * 2
        assert other.identify(recording("bo", "turn1")) == recognizer.identify(recording("bo", "turn1"))


def test_a_namesake_is_neither_merged_nor_overwritten_unasked(export, tmp_path):
    with Recognizer(tmp_path / "new.db") as other:
        other.enroll("bo", recording("stranger", "enroll"))
        with pytest.raises(UsageError, match="'bo' is already enrolled"):
            other.import_speakers(export)
        assert len(other.store.speakers()) == 1
        other.import_speakers(export, replace=True)
        assert other.identify(recording("bo", "turn1")).speaker == "bo"


@pytest.mark.parametrize(
    "damage",
    [lambda d: b"", lambda d: d[:-9], lambda d: d[1:], lambda d: d[:9000] + bytes(500) + d[9500:]],
    ids=["empty", "cut short", "no header", "holed"],
)
def test_a_damaged_export_imports_nobody(export, tmp_path, damage):
    export.write_bytes(damage(export.read_bytes()))
    with Recognizer(tmp_path / "new.db") as other:
        with pytest.raises(StoreError, match="damaged"):
            other.import_speakers(export)
        assert other.store.speakers() == []


def test_an_export_overwrites_nothing(recognizer, store):
    with pytest.raises(StoreError, match="already exists"):
        export_speakers(recognizer.store, store)


@pytest.mark.parametrize("newer", [b"second", None], ids=["changed", "removed"])
def test_the_newer_question_stands_whichever_way_it_travels(recognizer, tmp_path, newer):
    expected = {"question": newer} if newer else {}
    for name, data in (("old", b"first"), ("new", newer)):
        recognizer.store.attach("bo", "question", data)
        export_speakers(recognizer.store, tmp_path / name)
    with Recognizer(tmp_path / "copy.db") as other:
        other.import_speakers(tmp_path / "old")
        for name in ("new", "old"):
            other.import_speakers(tmp_path / name)
            assert other.store.attachments("bo") == expected


def test_questions_of_unknown_age_conflict(tmp_path):
    with Recognizer(tmp_path / "a.db") as recognizer:
        recognizer.import_speakers(FOLDER / "people-1.export")
        recognizer.store.attach("bo", "note", b"other")
        with pytest.raises(UsageError, match="note record of 'bo' differs"):
            recognizer.import_speakers(FOLDER / "people-1.export")
        recognizer.import_speakers(FOLDER / "people-1.export", replace=True)
        assert recognizer.store.attachments("bo") == ATTACHMENTS


def test_the_whole_record_travels(recognizer, tmp_path):
    store = recognizer.store
    store.record_consent("ana", Consent("signed form", "Kim"))
    store.set_watchlisted("bo")
    store.opt_out("cy")
    export_speakers(store, tmp_path / "export")
    with Recognizer(tmp_path / "copy.db") as other:
        other.import_speakers(tmp_path / "export")
        assert [other.store.person(name) for name in ("ana", "bo", "cy")] == [
            store.person(name) for name in ("ana", "bo", "cy")
        ]


@pytest.mark.parametrize("replace", [False, True])
def test_no_import_brings_back_someone_who_opted_out(recognizer, export, replace):
    recognizer.store.rename("bo", "Bob")
    recognizer.store.opt_out("Bob")
    assert recognizer.import_speakers(export, replace=replace) == 1
    assert [speaker.name for speaker in recognizer.store.speakers()] == ["ana"]


def test_an_import_past_the_limits_is_refused_at_once(recognizer, export, tmp_path):
    header = {"format": "streamid speakers", "version": 2, "speakers": MOST_IMPORTED + 1}
    (many := tmp_path / "many").write_bytes(msgpack.packb(header))
    os.truncate(export, LARGEST_IMPORT + 1)
    for path in (many, export):
        with pytest.raises(CapacityError, match="200 GiB and 1,000,000 people"):
            recognizer.import_speakers(path)
    export.unlink()


KILLED_EXPORT = """
import os, signal
from streamid.cli.main import main
os.fsync = lambda _: os.kill(os.getpid(), signal.SIGKILL)
main()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs files without a name")
def test_a_killed_export_leaves_nothing(store, tmp_path):
    words = ["speakers", "export", tmp_path / "people.export", "--store", store]
    done = subprocess.run(
        [sys.executable, "-c", KILLED_EXPORT, *words], env=os.environ | {"TMPDIR": tmp_path}
    )
    assert done.returncode == -signal.SIGKILL and list(tmp_path.iterdir()) == [store]
