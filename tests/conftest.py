import os

import pytest
from hypothesis import HealthCheck, settings

from tests.support.service import Service
from tests.support.traffic import on_each_store, on_redis, redis, world  # noqa: F401
from tests.support.ways import GRAPHS, WAYS, ways

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    """Each test has its own working directory, and so its own default store, and none of the user's settings."""
    monkeypatch.chdir(tmp_path)
    for name in list(os.environ):
        if name in {"REACH_STORE", "REACH_ENV"} or name.lower().endswith("_proxy") or name.startswith("LANGSMITH_"):
            monkeypatch.delenv(name)


@pytest.fixture
def service():
    with Service() as running:
        yield running


@pytest.fixture(params=ways(WAYS), ids=str)
def way(request):
    """Each way in, sync and async."""
    return request.param


@pytest.fixture(params=ways(GRAPHS), ids=str)
def graph_way(request):
    """Each kind of graph in which a model calls tools, sync and async."""
    return request.param
