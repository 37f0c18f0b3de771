import json
import shutil
from contextlib import AsyncExitStack
from dataclasses import dataclass

import pytest
from hypothesis import settings

from streamid import Recognizer, load_config
from streamid.cli.main import run
from streamid.server.app import running
from tests.server.cluster.programs import postgres_running
from tests.server.support import Address
from tests.support import recording

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def private_home(tmp_path_factory):
    """No test may read or write the user's own store, token or calibration."""
    with pytest.MonkeyPatch.context() as patch:
        home = tmp_path_factory.mktemp("home")
        for name in ("HOME", "XDG_DATA_HOME", "WIN_PD_OVERRIDE_LOCAL_APPDATA"):
            patch.setenv(name, str(home))
        patch.setenv("STREAMID_STORE", str(home / "speakers.db"))
        for secret in ("STREAMID_TOKEN", "STREAMID_STORE_KEY", "STREAMID_EXPORT_KEY"):
            patch.delenv(secret, raising=False)
        yield home


@pytest.fixture(scope="session")
def master_store(tmp_path_factory, private_home):
    """Holds ana and bo. Tests that change a store take `store` instead."""
    path = tmp_path_factory.mktemp("master") / "speakers.db"
    with Recognizer(path) as recognizer:
        for name in ("ana", "bo"):
            recognizer.enroll(name, recording(name, "enroll"))
    return path


@pytest.fixture
def store(master_store, tmp_path):
    return shutil.copy(master_store, tmp_path / "speakers.db")


@pytest.fixture
def recognizer(store):
    with Recognizer(store) as opened:
        yield opened


@pytest.fixture(scope="session", params=["default", "gmm"])
def each_preset(request, master_store, tmp_path_factory):
    """A recognizer that knows ana and bo, and must not be changed."""
    own = shutil.copy(master_store, tmp_path_factory.mktemp("preset"))  # recognising someone dates them
    with Recognizer(own, request.param) as opened:
        yield opened


@pytest.fixture(scope="session")
def postgres():
    with postgres_running() as instance:
        yield instance


@pytest.fixture
async def start_server(store):
    """Starts a server that knows ana and bo, with these `[server]` settings and any other `sections`."""
    async with AsyncExitStack() as stack:

        async def start(sections=None, **settings):
            recognizer = stack.enter_context(
                Recognizer(store, load_config(server=settings, **sections or {}))
            )
            started = await stack.enter_async_context(running(recognizer, "127.0.0.1", 0))
            return Address(started.port, started)

        yield start


@pytest.fixture
async def server(start_server):
    return await start_server()


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def records(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def cli(store, capsys, monkeypatch):
    """Runs a command line in this process, on `store`."""
    monkeypatch.setenv("STREAMID_STORE", str(store))

    def call(*words):
        status = run([str(word) for word in words])
        return Outcome(status, *capsys.readouterr())

    return call
