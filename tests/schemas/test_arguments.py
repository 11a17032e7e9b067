import json
from collections import Counter
from copy import deepcopy
from datetime import date, datetime
from decimal import Decimal
from enum import Enum
from uuid import UUID

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import BaseModel, Field

from benchmarks.repair import gold_calls, tally
from langchain_reach.core.errors import ToolFailure
from langchain_reach.core.limits import Limits
from langchain_reach.schemas.arguments import Arguments
from langchain_reach.schemas.validation import Validator
from tests.support import needs

INT, NUM, STR, BOOL = ({"type": name} for name in ("integer", "number", "string", "boolean"))
DATE, MOMENT, TIME, ID = ({"type": "string", "format": name} for name in ("date", "date-time", "time", "uuid"))
BOX = {"type": "object", "properties": {"width": INT, "note": STR}}


def many(item):
    return {"type": "array", "items": item}


def check(properties, args, limits=None, **keywords):
    return Arguments({"type": "object", "properties": properties, **keywords}, limits or Limits()).check(args)


def refusal(*args, **keywords):
    with pytest.raises(ToolFailure) as caught:
        check(*args, **keywords)
    assert (caught.value.kind, caught.value.sent) == ("invalid_arguments", False)
    return caught.value.message


REPAIRED = [
    (BOX, '{"width":3}', {"width": 3}),
    (BOX, {"Width": "3", "note": None}, {"width": 3}),
    (INT, "12", 12),
    (INT, "1e3", 1000),
    (INT, "5.0", 5),
    (INT, "202402011730001234", 202402011730001234),
    (NUM, "0.12345678901234567890", Decimal("0.12345678901234567890")),
    (BOOL, "False", False),
    (STR, 7, "7"),
    (many(STR), "a b", ["a b"]),
    (many(STR), "['a', 'b',]", ["a", "b"]),
    (many(INT), "3", [3]),
    (many(BOX), '{"width":3}', [{"width": 3}]),
    ({"enum": ["Open", "shut"]}, "OPEN", "Open"),
    ({"enum": [10, 20]}, "10", 10),
    ({"anyOf": [INT, {"enum": [""]}]}, "5", 5),
    (DATE, "March 4th, 2025", "2025-03-04"),
    (DATE, "25/12/2025", "2025-12-25"),
    (DATE, "2025年3月4日", "2025-03-04"),
    ({"anyOf": [DATE, {"type": "null"}]}, "2025/3/4", "2025-03-04"),
    (MOMENT, "2025-03-04 10:30+01:00", "2025-03-04T10:30:00+01:00"),
]
REFUSED = [
    (INT, "007", "leading zeros"),
    (NUM, "1,234", "two readings"),
    (INT, "1.000", "two readings"),
    (INT, "1.5", "expected integer"),
    (INT, True, "expected integer"),
    (BOOL, 1, "expected boolean"),
    (STR, 1.5, "expected string"),
    (STR, True, "expected string"),
    (NUM, "NaN", "expected number"),
    (NUM, float("inf"), "finite"),
    ({}, [Decimal("NaN")], "x[0]: must be a finite"),
    ({}, object(), "cannot be sent"),
    (STR, "\ud800", "surrogate"),
    (DATE, "03/04/2025", "day first or month first"),
    (DATE, "2025-02-30", "YYYY-MM-DD"),
    (DATE, "2025-03-04T10:00:00Z", "YYYY-MM-DD"),
    (MOMENT, "2025-03-04", "HH:MM:SS"),
    (TIME, "25:00", "24-hour"),
    (ID, "7", "UUID"),
    ({"enum": ["mw", "MW"]}, "Mw", "more than one reading"),
    ({"anyOf": [INT, many(STR)]}, "5", "more than one reading"),
    (many(STR), "a, b", "one item or several"),
    (many(STR), '["a", "b', "cut off"),
    (many(STR), "", "expected array"),
    (many(many(INT)), [1, 2], "expected array"),
    (many(BOX), {"items": [{"width": 1}]}, "expected array"),
    (BOX, {"widht": 3}, "x.widht: is not a known field. Did you mean 'width'?"),
    (BOX, {"Width": 3, "WIDTH": 4}, "twice"),
]


@pytest.mark.parametrize(("schema", "written", "meant"), REPAIRED)
def test_a_value_with_one_reading_is_repaired_and_recorded(schema, written, meant):
    args, repairs = check({"x": schema}, {"x": written})
    assert repr(args) == repr({"x": meant})
    assert repairs[0].startswith("x")


@pytest.mark.parametrize(("schema", "written", "cause"), REFUSED, ids=range(len(REFUSED)))
def test_any_other_value_is_refused_with_its_cause(schema, written, cause):
    assert cause in refusal({"x": schema}, {"x": written})


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        ({"type": ["integer", "string"]}, "007"),
        ({"type": ["string", "null"]}, None),
        (STR, '{"a": 1}'),
        (MOMENT, "2025-03-04T10:00:00"),
        (TIME, "14:30"),
        (BOX, {"colour": "red"}),
        ({**BOX, "additionalProperties": True}, {"Width": "3"}),
        ({"anyOf": [BOX, {"type": "object"}]}, {"Width": "3"}),
    ],
)
def test_a_valid_value_is_left_alone_even_beside_a_repair(schema, value):
    assert check({"x": schema, "n": INT}, {"x": value}) == ({"x": value}, [])
    assert check({"x": schema, "n": INT}, {"x": value, "n": "1"})[0] == {"x": value, "n": 1}


def test_null_is_left_out_only_where_the_argument_is_optional():
    assert check({"x": INT}, {"x": None})[0] == check({"x": INT}, None)[0] == {}
    assert "x: expected integer, got null" in refusal({"x": INT}, {"x": None}, required=["x"])


def test_names_that_frameworks_reserve_all_arrive():
    args = dict.fromkeys(["config", "self", "run_manager", "callbacks", "id", "type"], "a")
    assert check(dict.fromkeys(args, STR), args) == (args, [])


def test_aliases_are_no_repair_and_errors_use_them():
    properties = dict.fromkeys(["$top", "page[size]", "class", "X-Shop-Id"], INT)
    real = dict.fromkeys(properties, 1)
    assert check(properties, {"top": 1, "page_size": 1, "class": 1, "X_Shop_Id": 1}) == (real, [])
    assert check(properties, real) == (real, [])
    assert "- page_size: expected integer" in refusal(properties, {"page_size": "x"})
    assert "twice" in refusal(properties, {"top": 1, "$top": 2})


def test_an_unknown_argument_is_an_error_unless_extras_are_asked_for():
    assert "Did you mean 'order_id'?" in refusal({"order_id": STR}, {"ordr_id": "7"})
    assert check({}, {"a": 1}, additionalProperties=True) == ({"a": 1}, [])
    assert check({}, {"x_a": 1}, patternProperties={"^x_": INT}) == ({"x_a": 1}, [])
    assert "a: is not a known" in refusal({}, {"a": 1}, patternProperties={"^x_": INT})


def test_a_root_of_alternatives_is_still_checked():
    either = [{"properties": {name: STR}, "required": [name]} for name in ("sku", "barcode")]
    assert check({}, {"sku": 7, "barcode": None}, oneOf=either)[0] == {"sku": "7"}
    assert "exactly one" in refusal({}, {"sku": "a", "barcode": "b"}, oneOf=either)
    assert "sku is required; or barcode is required" in refusal({}, {}, oneOf=either)


def test_raw_text_is_read_but_never_completed():
    assert check({"cents": INT}, "```json\n{'cents': 12,}\n```")[0] == {"cents": 12}
    assert "cut off" in refusal({"cents": INT}, '{"cents":12')


def test_python_values_become_json_with_nothing_lost():
    class Line(BaseModel):
        price: Decimal = Field(alias="unitPrice")

    exact = Decimal("0.12345678901234567890")
    values = (date(2025, 3, 4), datetime(2025, 3, 4, 1), UUID(int=0), Enum("E", {"A": "a"}).A, Line(unitPrice=exact))
    data = ["2025-03-04", "2025-03-04T01:00:00", str(UUID(int=0)), "a", {"unitPrice": exact}]
    assert check({"x": {}}, {"x": values}) == ({"x": data}, [])


def test_limits_are_exact_and_hold_for_json_in_a_string():
    limits = Limits(argument_bytes=20, argument_depth=3)
    assert check({"x": STR}, {"x": "é" * 6}, limits)[1] == []
    assert "argument_bytes" in refusal({"x": STR}, {"x": "é" * 6 + "a"}, limits)
    assert check({"x": many({})}, {"x": [[]]}, limits)[1] == []
    assert "argument_depth" in refusal({"x": many({})}, {"x": "[[[]]]"}, limits)
    circle = []
    circle.append(circle)
    assert "argument_depth" in refusal({"x": {}}, {"x": circle})


SCHEMAS = st.recursive(
    st.sampled_from([INT, NUM, STR, BOOL, DATE, {}, {"type": "null"}, {"enum": ["a", "B", 1]}]),
    lambda inner: (
        inner.map(many)
        | st.builds(lambda k, a, b: {k: [a, b]}, st.sampled_from(["anyOf", "oneOf", "allOf"]), inner, inner)
        | inner.map(lambda each: {"type": "object", "properties": {"k": each}})
    ),
    max_leaves=4,
)
LEAVES = [None, True, 1, 1.5, "1", "1.5", "true", "null", "a", "b", "2025-03-04", "2025/3/4"]
VALUES = [new for leaf in LEAVES for each in (leaf, [leaf], {"k": leaf}) for new in (each, [each], json.dumps(each))]


@settings(derandomize=True, deadline=None, max_examples=150)
@given(SCHEMAS)
def test_valid_arguments_never_change_and_a_repaired_call_is_valid(inner):
    schema = {"type": "object", "properties": {"x": inner}}
    arguments, validator = Arguments(schema, Limits()), Validator(schema, formats=True)
    for value in VALUES:
        given = {"x": deepcopy(value)}
        try:
            args, repairs = arguments.check(given)
        except ToolFailure:
            assert validator.problems(given)
        else:
            assert validator.problems(args) == []
            assert bool(repairs) == bool(validator.problems(given)) == (args is not given)
        assert repr(given) == repr({"x": value})


def test_damaged_gold_calls_come_back_exactly_and_never_as_another_call():
    total = sum(tally(gold_calls(needs.data("bfcl"))).values(), Counter())
    assert total["wrong"] == 0
    assert total["exact"] >= 0.99 * (total["exact"] + total["refused"]) > 3000
