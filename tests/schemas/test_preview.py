import json
from functools import reduce

import pytest
from hypothesis import given
from hypothesis import strategies as st

from langchain_reach.schemas.expressions import evaluate
from langchain_reach.schemas.preview import preview
from tests.support.json_data import json_data, seeded, texts

HANDLE = "r_" + "0" * 32
ROWS = [{"id": n, "city": ["Łódź", "東京"][n % 2], "paid": n < 5, "note": f"n{n}" if n else None} for n in range(2000)]


def test_rows_are_counted_summed_up_and_begun():
    text = preview(ROWS, HANDLE, 10_000)
    view = json.loads(text)
    assert (view["total_rows"], view["handle"], view["first_rows"]) == (2000, HANDLE, ROWS[:20])
    assert view["columns"] == {
        "id": {"type": "number", "min": 0, "max": 1999},
        "city": {"type": "string", "counts": {"Łódź": 1000, "東京": 1000}},
        "paid": {"type": "boolean", "counts": {"false": 1995, "true": 5}},
        "note": {"type": "string", "null_or_missing": 1, "distinct": 1999, "min": "n1", "max": "n999"},
    }
    assert "東京" in text


@pytest.mark.parametrize(
    "data", [{"errors": [], "data": ROWS, "total": 9001}, {"total": 9001, "results": [{"the rows": ROWS}]}]
)
def test_rows_are_found_in_an_envelope_and_the_example_works(data):
    view = json.loads(preview(data, HANDLE, 2000))
    assert evaluate(view["rows_at"], data) == ROWS
    assert view["envelope"]["total"] == 9001
    assert evaluate(view["note"].rpartition(" or ")[2].removesuffix("."), data) == ROWS[:1]


def test_without_a_handle_it_says_that_the_rest_is_gone():
    for max_chars in (200, 10_000):
        text = preview(ROWS, None, max_chars)
        assert "not kept" in text
        assert "reach_read" not in text


def test_a_long_text_shows_its_start():
    view = json.loads(preview("line\n" * 10_000, HANDLE, 1000))
    assert view["total_characters"] == 50_000
    assert view["start"].startswith("line\n" * 100)


def test_small_fields_stay_whole_beside_a_huge_one():
    record = {"body": "x" * 50_000, "tags": ["a"], "status": "paid"}
    start = json.loads(preview(record, HANDLE, 1000))["start"]
    row = json.loads(preview([record] * 9, HANDLE, 1000))["first_rows"][0]
    for shown in (start, row):
        assert (shown["tags"], shown["status"]) == (["a"], "paid")
        assert shown["body"].endswith("more characters")


@pytest.mark.parametrize("max_chars", [200, 333, 10_000])
@pytest.mark.parametrize(
    "data",
    [
        {f"key{n}": n for n in range(5000)},
        [{f"key{n}": n for n in range(5000)}] * 3,
        [{f"key{n}": n} for n in range(5000)],
        reduce(lambda inner, _: {"a": [inner, "x" * 200]}, range(90), None),
        {"k" * 20_000: ROWS},
        {"a_rather_long_key_1234": ROWS},
        [[1, 2.5, "a", None]] * 5000,
    ],
    ids=["wide", "wide rows", "sparse", "deep", "huge key", "long key", "tuples"],
)
def test_awkward_shapes_fit_and_keep_the_way_to_the_rest(data, max_chars):
    text = preview(data, HANDLE, max_chars)
    assert len(text) <= max_chars
    assert json.loads(text)["handle"] == HANDLE
    assert "reach_read" in text


@seeded
@given(json_data, st.integers(1, 40), texts, st.none() | texts, st.integers(200, 1500))
def test_no_preview_passes_max_chars(data, copies, key, handle, max_chars):
    for shape in (data, [data] * copies, {key: [{key: data, "n": 1}] * copies, "rest": data}):
        text = preview(shape, handle, max_chars)
        assert len(text) <= max_chars
        assert json.loads(text.encode())["truncated"] is True
