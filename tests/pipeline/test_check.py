import pytest

from langchain_reach import Reach

ORDER = {"shipped": None, "customer": None, "lines": [{"note": None}], "address": {"flat": None}}


def selected(select):
    with Reach(store="memory://") as reach:
        reach.add(lambda: ORDER, name="order", effect="read", select=select)
        return reach.call("order")


@pytest.mark.parametrize("select", ["shipped", "address.flat", "lines[0].note"])
def test_selecting_a_field_that_is_null_gives_null(select):
    result = selected(select)
    assert (result.ok, result.value, result.text) == (True, None, "null")


@pytest.mark.parametrize("select", ["shiped", "address.street", "lines[1].note", "customer.name"])
def test_selecting_a_field_that_is_missing_is_an_invalid_result(select):
    assert selected(select).error.kind == "invalid_result"
