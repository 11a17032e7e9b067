import re

from hypothesis import given, settings
from hypothesis import strategies as st

from langchain_reach.schemas.names import aliases, distinct_name, legal_name

LEGAL = re.compile(r"[a-zA-Z][a-zA-Z0-9_]{0,63}")


def test_plain_names_stay_readable():
    names = ["get_order", "get-order", "$top", "page[size]", "X-Shop-Id", "3d scan"]
    assert list(map(legal_name, names)) == ["get_order", "get_order", "top", "page_size", "X_Shop_Id", "n_3d_scan"]


def test_names_that_would_collide_are_distinct_and_stable():
    names = [legal_name(name) for name in ("查询订单", "取消订单", "a" * 89 + "1", "a" * 89 + "2")]
    names += [distinct_name("depot:list"), distinct_name("depot.list")]
    assert len(set(names)) == 6
    assert distinct_name("abc") == "abc_ba7816bf"


def test_an_alias_never_takes_a_real_name():
    assert aliases(["top", "$top"]) == {"$top": distinct_name("$top")}


@settings(derandomize=True)
@given(st.text(max_size=100))
def test_every_name_becomes_legal(name):
    assert LEGAL.fullmatch(legal_name(name))
    assert LEGAL.fullmatch(distinct_name(name))
