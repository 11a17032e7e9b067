import pytest

from tests.support.serving import Bank, Served


@pytest.fixture
def bank():
    return Bank()


@pytest.fixture
def served(bank):
    with Served(bank.reach) as running:
        yield running
        bank.gate.set()
