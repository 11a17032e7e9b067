import json
from functools import reduce

import pytest
from hypothesis import given
from hypothesis import strategies as st

from langchain_reach.schemas.encoding import canonical, loads
from langchain_reach.schemas.paging import page
from tests.support.json_data import json_data, seeded

ROWS = [{"id": n, "sku": f"K{n}"} for n in range(50_000)]


def read(data, select=None, offset=0, limit=None, max_chars=1000):
    text = page(data, "h1", select, offset, limit, max_chars)
    assert len(text) <= max_chars
    return loads(text.encode())


def read_all(data, select, max_chars):
    """Rebuilds a value from its pages alone, following what they say."""
    parts, offset = [], 0
    while offset is not None:
        got = read(data, select, offset, None, max_chars)
        if "value" in got:
            return got["value"]
        if "read_with_select" in got or "add_to_select" in got:
            inner = read_all(data, got.get("read_with_select") or select + got["add_to_select"], max_chars)
            at = f"{select or '@'} | "
            if read(data, at + "type(@)")["text"] == "array":
                got["rows"] = [inner]
            else:
                got["entries"] = {read_all(data, f"{at}keys(@)[{offset}]", max_chars): inner}
        parts.append(got)
        assert got.get("next_offset", offset + 1) > offset
        offset = got.get("next_offset")
    if "rows" in got:
        return [row for part in parts for row in part["rows"]]
    if "entries" in got:
        return {key: value for part in parts for key, value in part["entries"].items()}
    return loads("".join(p["digits"] for p in parts)) if "digits" in got else "".join(p["text"] for p in parts)


def test_one_row_in_fifty_thousand_is_found():
    got = read({"data": ROWS}, "data[?sku=='K41207']")
    assert (got["rows"], got["remaining"]) == ([ROWS[41_207]], 0)
    assert "next_offset" not in got


@pytest.mark.parametrize(
    ("data", "part"),
    [
        ([1, 2, 3, 4], {"rows": [2, 3]}),
        ("緑茶です", {"text": "茶で"}),
        (dict.fromkeys("abcd", 0), {"entries": {"b": 0, "c": 0}}),
    ],
)
def test_a_page_says_what_is_left(data, part):
    assert read(data, None, 1, 2) == {"handle": "h1", "total": 4, "offset": 1, **part, "remaining": 1, "next_offset": 3}


def test_a_page_is_filled():
    assert len(page(ROWS, "h1", None, 0, None, 10_000)) > 9_950


def test_past_the_end_is_an_empty_page():
    assert read([1], offset=10**300) == {"handle": "h1", "total": 1, "offset": 1, "rows": [], "remaining": 0}


def test_a_select_that_finds_nothing_says_how_to_spell_one():
    assert "'abc'" in read(ROWS[:9], '[?sku=="K1"]', max_chars=200)["note"]


def test_a_single_value_is_given_as_it_is():
    assert json.loads(page(ROWS, None, "length(@)", 0, None, 200)) == {"value": 50_000}


def test_a_huge_entry_names_the_select_that_opens_it():
    got = read({"data": ROWS, "total": 7})
    assert (got["read_with_select"], got["next_offset"]) == ("data", 1)
    assert got["shortened"]["data"][0] == ROWS[0]


@pytest.mark.parametrize(
    ("bad", "cause"), [({"select": "[?id=7]"}, "JMESPath"), ({"offset": -1}, "offset"), ({"limit": 0}, "limit")]
)
def test_a_bad_request_is_a_value_error(bad, cause):
    with pytest.raises(ValueError, match=cause):
        read(ROWS, **bad)


def test_the_bottom_of_deep_data_is_reached():
    data = reduce(lambda inner, _: [inner], range(190), "x" * 500)
    assert read_all(data, None, 200) == data


@seeded
@given(json_data, st.integers(200, 600))
def test_every_part_is_reached_and_no_page_passes_max_chars(data, max_chars):
    assert canonical(read_all(data, None, max_chars)) == canonical(data)
