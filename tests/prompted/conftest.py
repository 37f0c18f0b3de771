import shutil

import pytest

from streamid import Recognizer
from streamid.prompted import Prompter
from tests.prompted.support import DIGITS, takes_of


@pytest.fixture(scope="session")
def digit_store(master_store, tmp_path_factory):
    """ana has digits and a question; bo has only a voice."""
    path = shutil.copy(master_store, tmp_path_factory.mktemp("digits") / "speakers.db")
    with Recognizer(path) as recognizer:
        Prompter(recognizer).enroll("ana", takes_of("ana"))
        Prompter(recognizer).set_question("ana", "First pet?", "Señor Whiskers")
    return path


@pytest.fixture
def store(digit_store, tmp_path):
    return shutil.copy(digit_store, tmp_path / "speakers.db")


@pytest.fixture
def prompter(recognizer):
    return Prompter(recognizer)


@pytest.fixture
def known_prompt(monkeypatch):
    monkeypatch.setattr("streamid.prompted.challenge.random_digits", lambda count: DIGITS[:count])


@pytest.fixture
def inconclusive(monkeypatch, known_prompt):
    """No ratio is high enough to accept, and any leads to the question."""
    monkeypatch.setattr("streamid.prompted.challenge._threshold", lambda _, rate: 1e9 * (0.02 - rate))
