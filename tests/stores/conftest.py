import pytest

from langchain_reach.core.secrets import Secrets
from langchain_reach.stores import open_store
from tests.support.redis import RedisServer
from tests.support.stores import SteppedClock


@pytest.fixture
def clock():
    return SteppedClock()


@pytest.fixture
def opened(tmp_path, clock):
    """Opens stores, and closes them after the test."""
    stores = []

    def open_(location=None):
        stores.append(open_store(location, tmp_path, clock, Secrets()))
        return stores[-1]

    yield open_
    for store in stores:
        store.close()


@pytest.fixture
def server():
    with RedisServer() as running:
        yield running


@pytest.fixture(params=["memory", "sqlite", "redis"])
def location(request):
    if request.param == "redis":
        return request.getfixturevalue("server").url
    return "memory://" if request.param == "memory" else ".reach"


@pytest.fixture
def store(location, opened):
    return opened(location)
