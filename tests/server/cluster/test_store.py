"""The store in PostgreSQL."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from streamid import Recognizer, Store, StoreError
from streamid.service.transfer import export_speakers
from streamid.tasks.enroll import EnrollmentRequest
from tests.support import recording


def test_it_does_all_that_a_file_does(postgres, recognizer, tmp_path):
    name, url = "O'Neil/\n=李雷 %s", postgres.new_store()
    export_speakers(recognizer.store, tmp_path / "export")
    with Recognizer(url) as one, Recognizer(url.replace("postgresql:", "postgres:")) as other:
        assert one.import_speakers(tmp_path / "export") == 2
        assert other.store.speakers() == recognizer.store.speakers()
        assert other.identify(recording("bo", "turn1")) == recognizer.identify(recording("bo", "turn1"))
        one.store.attach("bo", "kind", b"\0data")
        one.store.rename("bo", name)
        assert other.identify(recording("bo", "turn1")).speaker == name
        assert other.store.attachments(name) == {"kind": b"\0data"}
        one.store.remove(name)
        assert other.identify(recording("bo", "turn1")).scores.keys() == {"ana"}


def test_writers_at_once_on_a_new_database_lose_nothing(postgres, recognizer):
    url, person = postgres.new_store(), recognizer.store.person("bo")

    def write(name):
        with Store(url) as store:
            return store.add(EnrollmentRequest(name), person.recordings, expected=[])

    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(write, "aabbccdd")) == 4
    with Store(url) as store:
        assert [(s.name, s.recordings) for s in store.speakers()] == [(name, 1) for name in "abcd"]


def test_one_from_a_newer_release_is_refused(postgres, shared_store):
    with postgres.connect(shared_store) as connection:
        connection.execute("UPDATE streamid_state SET format_version = 99")
    with pytest.raises(StoreError, match="upgrade"):
        Store(shared_store)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("sesame", "sesame2", "password authentication failed"),
        ("/postgres", "/absent", "does not exist"),
        ("/postgres", "x/postgres", "bad port"),
        ("postgresql:", "mysql:", "a file or a postgresql:// URL"),
    ],
)
def test_a_bad_url_gets_one_line_without_the_password(postgres, cli, old, new, cause):
    outcome = cli("speakers", "list", "--store", postgres.url().replace(old, new))
    assert (outcome.status, outcome.err.count("\n")) == (2, 1)
    assert cause in outcome.err and "sesame" not in outcome.err
