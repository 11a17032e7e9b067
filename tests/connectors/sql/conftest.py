from contextlib import ExitStack

import pytest

from langchain_reach import Reach
from tests.support.peers.sql import PEERS


@pytest.fixture(scope="session")
def started():
    """Each database starts once, when a test first needs it."""
    with ExitStack() as stack:
        running = {}

        def get(peer):
            if peer not in running:
                running[peer] = stack.enter_context(peer())
                running[peer].ask("CREATE TABLE bins (id int PRIMARY KEY, label varchar(200), qty int NOT NULL)")
            return running[peer]

        yield get


@pytest.fixture(params=PEERS, ids=lambda peer: peer.__name__)
def db(request, started):
    peer = started(request.param)
    peer.ask("DELETE FROM effects", "DELETE FROM bins", "INSERT INTO bins VALUES (1,'a',10), (2,'b',20), (3,NULL,30)")
    return peer


@pytest.fixture
def connect(db):
    """Makes a `Reach` with the target `db`. A tool may be given as its statement alone."""
    with ExitStack() as stack:

        def make(endpoint=None, tools=(), **keys):
            reach = stack.enter_context(Reach(defaults={"retries": 0, "breaker": False}, store="memory://"))
            tools = {name: {"sql": tool} if isinstance(tool, str) else tool for name, tool in dict(tools).items()}
            reach.add_target("db", protocol="sql", endpoint=endpoint or db.url, query=True, tools=tools, **keys)
            return reach

        yield make
