import pytest

from langchain_reach import Reach


@pytest.fixture
def reach():
    with Reach(defaults={"retries": 0, "breaker": False}, store="memory://") as made:
        yield made
