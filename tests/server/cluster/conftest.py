from contextlib import AsyncExitStack

import pytest

from streamid import Recognizer, Store, load_config
from streamid.server.app import running
from streamid.service.peers import Peers
from streamid.store.database import postgresql_options
from tests.server.support import Address, eventually


@pytest.fixture
def shared_store(postgres, master_store):
    """The URL of a new database that holds ana and bo."""
    with Store(master_store) as source, Store(url := postgres.new_store()) as store:
        store.merge(map(source.person, ("ana", "bo")), replace=False)
    return url


@pytest.fixture
async def start_peer(shared_store):
    """Starts a server of `shared_store` in this process. `others` is how many processes run elsewhere."""
    from streamid.server.cluster.postgres import PostgresLink

    everyone = []
    async with AsyncExitStack() as stack:

        async def start(others=0, **settings):
            recognizer = stack.enter_context(Recognizer(shared_store, load_config(server=settings)))
            everyone.append(peers := Peers(PostgresLink(postgresql_options(shared_store))))
            started = await stack.enter_async_context(running(recognizer, "127.0.0.1", 0, peers))
            await eventually(lambda: all(one.count == len(everyone) - 1 + others for one in everyone))
            return Address(started.port, started)

        yield start
