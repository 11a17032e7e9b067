import tracemalloc
from decimal import Decimal

import jmespath
import pytest
from hypothesis import given
from hypothesis import strategies as st

from langchain_reach.schemas.expressions import evaluate, holds, step
from tests.support.json_data import json_data, seeded, texts

ROWS = [{"id": 1, "p": 0.1, "s": "a`b"}, {"id": 2, "p": Decimal("0.20"), "s": "c"}, {"id": 3, "p": 5, "s": None}]


@pytest.mark.parametrize(
    ("expression", "data", "expected"),
    [
        ("sum(@)", [0.1, 0.2], 0.3),
        ("sum(@)", [Decimal("1" + "0" * 30), 0.01], Decimal("1" + "0" * 30 + ".01")),
        ("sum(@)", [], 0),
        ("avg(@)", [0.1, 0.2], 0.15),
        ("sum([].to_number(@))", ["12345678901234567.01", "0.02"], Decimal("12345678901234567.03")),
        ("[].to_number(@)", ["nan", "1_0", "7", True], [7]),
        ("sum([].p)", ROWS, Decimal("5.30")),
        ("[?p==`0.2`].id", ROWS, [2]),
        ("[?p>=`0.2`].id", ROWS, [2, 3]),
        ("[?s=='a`b'].id", ROWS, [1]),
        ("[?s==`c`].id", ROWS, [2]),
        ('[?s==`"c"`].id', ROWS, [2]),
        ("reverse(sort_by(@, &p))[].id", ROWS, [3, 2, 1]),
        ("contains([].p, `0.2`)", ROWS, True),
        ("[1].[type(p), to_string(@)]", ROWS, ["number", '{"id":2,"p":0.20,"s":"c"}']),
        ("@==`12345678901234567.01`", Decimal("12345678901234567.01"), True),
        ("@==`12345678901234567.02`", Decimal("12345678901234567.01"), False),
        ("@==`[1]`", [True], False),
        ("abs(@)", Decimal("-0." + "1" * 40), Decimal("0." + "1" * 40)),
    ],
)
def test_numbers_are_exact(expression, data, expected):
    result = evaluate(expression, data)
    assert (result, type(result)) == (expected, type(expected))


@pytest.mark.parametrize(
    "expression",
    ["a[].b[]", "a[?n>`1`].{x: n}", "a[::-1].n", "a[0].*", "max_by(a,&n).n", "map(&n,a)", "z||!a", "merge(a[0],a[1])"],
)
def test_plain_data_gives_what_jmespath_gives(expression):
    data = {"a": [{"n": 1, "b": [1, [2]]}, {"n": 2, "b": None}]}
    assert evaluate(expression, data) == jmespath.search(expression, data)


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("[?id==7]", "numbers in backticks"),
        ("", "empty"),
        ("total(@)", "Unknown function"),
        ("sum([].s)", 'needs array of number but met "a`b"'),
        ("abs(@)", "needs number"),
        ("[?s>`1`]", "compares text with a number"),
        ("[::0]", "step cannot be zero"),
        ("&id", "belongs only"),
        ("map(&id, &id)", "needs array"),
        ("(" * 4000 + "a" + ")" * 4000, "too deeply"),
        ("a" * 20_000, "longer than"),
        ("ceil(`1e999999999`)", "too large"),
        ("sum([`1e999999999`,`1`])", "too large"),
    ],
    ids=lambda value: value[:20],
)
def test_an_error_names_its_cause_and_stays_short(expression, cause):
    with pytest.raises(ValueError, match=cause) as caught:
        evaluate(expression, ROWS * 1000)
    assert len(str(caught.value)) < 600


DOUBLED = "|".join(["[@,@]"] * 60)


@pytest.mark.parametrize(
    "expression",
    [
        DOUBLED,
        DOUBLED + "|to_string(@)",
        DOUBLED + "[]" * 60,
        DOUBLED + "|" + "[*]" * 60,
        f"({DOUBLED})==({DOUBLED})",
        "to_string(@)" + "|join(@,[@,@])" * 60,
        "to_string(@)" + "|join('',[@,@])" * 10 + "|[@]" + "|[@,@][]" * 10 + "|length(sort_by(@,&@))",
    ],
    ids=range(7),
)
def test_an_expression_that_multiplies_its_data_is_stopped(expression):
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match="too much work"):
            evaluate(expression, ROWS)
        assert tracemalloc.get_traced_memory()[1] < 30_000_000
    finally:
        tracemalloc.stop()


def test_honest_work_on_large_data_is_not_stopped():
    assert len(evaluate("[?@>`1` && @<`999999`].{n: @}", list(range(100_000)))) == 99_998


@pytest.mark.parametrize("value", [False, None, "", [], {}, 0, 0.0, Decimal("0.00")])
def test_nothing_found_does_not_pass_a_test(value):
    assert not holds("@", value)
    assert holds("@", [value])


def test_zero_can_be_asked_for():
    assert holds("code == `0`", {"code": 0})


@seeded
@given(texts)
def test_a_step_picks_any_key(key):
    assert evaluate(step(key), {key: 7}) == 7


PIECES = [
    "@",
    "a",
    "[]",
    "[*]",
    "[0]",
    ".",
    "*",
    "|",
    "[?@",
    "]",
    "<",
    "==",
    "`1`",
    "'x'",
    "(",
    ")",
    ",",
    "&",
    ":",
    "[",
]
FUNCTIONS = ["sum", "avg", "max", "sort", "join", "merge", "contains", "max_by", "to_number", "floor", "keys"]


@seeded
@given(st.lists(st.sampled_from(PIECES), max_size=5), st.sampled_from(["", *FUNCTIONS]), json_data)
def test_any_expression_gives_data_or_a_value_error(pieces, function, data):
    try:
        result = evaluate(f"{function}(@{''.join(pieces)})", data)
    except ValueError as error:
        assert str(error).startswith("The expression")
    else:
        assert isinstance(result, dict | list | str | int | float | Decimal | None)
