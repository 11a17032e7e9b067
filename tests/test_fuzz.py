"""The package's own parsers, on text made of the pieces that mean something to them.

Each may accept or give its own error, and do nothing else. FUZZ_EXAMPLES=20000 makes a longer run.
"""

import contextlib
import json
import math
import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from langchain_reach import ConfigError, PlanError, Reach, ToolFailure
from langchain_reach.config.placeholders import fill
from langchain_reach.connectors.rest.line import RequestLine
from langchain_reach.core.limits import Limits
from langchain_reach.core.policy import Rate
from langchain_reach.core.secrets import Secrets
from langchain_reach.core.templates import Unresolved, references, render
from langchain_reach.schemas.arguments import Arguments
from langchain_reach.schemas.encoding import as_text, dumps
from langchain_reach.schemas.loose_json import parse_arguments

fuzzed = settings(max_examples=int(os.environ.get("FUZZ_EXAMPLES", 150)))

ODD = [" ", "\n", "\x00", "é", "緑", "\ud800", "٣", "²", "İ", "0", "7", "-", ".", "9" * 400, "9" * 5000]
JSON = [*"{}[]:,'\"\\`", "```", '"a":', "'a':", "True", "None", "NaN", "e999", "e-999", "\\u", "\\x41", '{"a":']
REFERENCE = ["{{", "}}", "{", "}", "[", "]", "a", "b", "item", "{{a}}", "{{a.", "{{item}}", "{{s0}}", "{{s1.rows}}"]
PLACEHOLDER = ["$", "${", "$${", "}", "{", ":-", "A", "API_KEY", "MISSING"]
RATE = ["/", "per ", "s", "ms", "minute", "day", "1", "5/", "inf", "e"]
LINE = ["GET ", "post ", *"/?&=#%{}:@\\", "{a}", "{{args.a}}", "{{caller.id}}", "..", "%2e", "a"]
ERROR = ["://", ":", "@", "?", "&", "=", "key", "token", "Bearer ", "password", '"', "a", "http"]


def texts(pieces, most=10):
    return st.lists(st.sampled_from(pieces) | st.sampled_from(ODD), max_size=most).map("".join)


def data(leaves, keys=("a", "b", "c")):
    scalars = leaves | st.sampled_from([None, True, 0, -1, 2.5, 1e300, 10**30])
    return st.recursive(
        scalars, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(keys), inner), max_leaves=6
    )


MEMBERS = {
    "count": {"type": "integer", "minimum": 0},
    "price": {"type": "number", "multipleOf": 0.01},
    "flag": {"type": "boolean"},
    "name": {"type": "string", "maxLength": 20},
    "day": {"type": "string", "format": "date"},
    "size": {"enum": ["s", "M", 7]},
    "tags": {"type": "array", "items": {"type": ["integer", "null"]}, "uniqueItems": True},
    "either": {"anyOf": [{"type": "number"}, {"$ref": "#"}]},
}
ARGUMENTS = Arguments({"type": "object", "properties": MEMBERS}, Limits())
NAMES = [*MEMBERS, "Count", "arguments", "other"]
SCOPE = {"a": {"b": [1, "{{a}}"], "0": None}, "b": ["x"]}


def read_json(text):
    with contextlib.suppress(ValueError):
        return parse_arguments(text)[0]


def repair(args):
    with contextlib.suppress(ToolFailure):
        return ARGUMENTS.check(args)[0]


def fill_references(text):
    with contextlib.suppress(Unresolved):
        return render(text, SCOPE, as_text)


def fill_placeholders(text):
    with contextlib.suppress(ConfigError):
        return fill(text, {"A": "${A}", "API_KEY": "a-long-secret"}, "test")[0]


def read_rate(text):
    with contextlib.suppress(ValidationError):
        return Rate.model_validate(text)


def read_line(text):
    with contextlib.suppress(ValueError):
        return RequestLine(text)


def mask(text, secret="a-long-secret"):
    secrets = Secrets()
    secrets.add(secret)
    return secrets.clean_error(text)


@fuzzed
@given(texts(JSON, 14) | texts(JSON).map('{{"a":{}}}'.format))
def test_loose_json_reads_strict_json_as_it_is_and_its_own_output_alike(text):
    if (value := read_json(text)) is not None:
        assert parse_arguments(json.dumps(value, default=str))[1] == []
        with contextlib.suppress(json.JSONDecodeError):
            strict = json.loads(text)
            assert isinstance(strict, str) or strict.keys() == value.keys()


@fuzzed
@given(
    st.dictionaries(st.sampled_from(NAMES), data(texts([*JSON, "true", "2024-02-", "1e", "m"], 4), NAMES), max_size=2)
)
def test_repaired_arguments_need_no_second_repair(args):
    if (mended := repair(args)) is not None:
        assert ARGUMENTS.check(mended) == (mended, [])
        assert dumps(mended).encode()


@fuzzed
@given(texts(REFERENCE))
def test_text_changes_only_where_it_has_a_reference(text):
    filled = fill_references(text)
    assert filled == text or list(references(text))


@fuzzed
@given(texts(PLACEHOLDER))
def test_any_text_can_be_escaped_from_placeholders(text):
    fill_placeholders(text)
    assert fill_placeholders(text.replace("${", "$${")) == text


@fuzzed
@given(texts(RATE, 6) | st.builds("{}/{}s".format, texts(["1"], 3), texts(["1"], 3)))
def test_a_rate_is_two_positive_finite_numbers(text):
    if rate := read_rate(text):
        assert 0 < rate.amount < math.inf and 0 < rate.seconds < math.inf


@fuzzed
@given(texts(LINE).map("GET {}".format) | texts(LINE), texts(LINE, 3))
def test_a_value_stays_inside_its_place_in_a_request_line(text, value):
    if line := read_line(text):
        with contextlib.suppress(ToolFailure):
            plain, filled = (line.fill({"args": {"a": each}, "caller": {"id": each}}) for each in ("x", value))
            assert filled.isascii() and not set(filled) & set("?# \n\\")
            assert filled.count("/") == plain.count("/")


@fuzzed
@given(texts(ERROR), texts(ERROR, 3).map("s3cr3t-{}-k3y".format), texts(ERROR))
def test_a_secret_is_masked_wherever_it_stands(before, secret, after):
    assert secret not in mask(before + secret + after, secret)


def test_a_variable_that_is_not_utf8_does_not_break_every_error():
    assert Secrets({"API_KEY": "latin-\udce9-key"}).clean_error("No: latin-\udce9-key") == "No: [hidden]"


@pytest.mark.parametrize(
    ("parse", "starts", "pieces"),
    [
        (read_json, ["", '{"a":'], JSON),
        (fill_references, ["", "{{"], REFERENCE),
        (fill_placeholders, ["", "${A:-"], PLACEHOLDER),
        (read_rate, ["", "1", "1/", "1 per "], RATE),
        (read_line, ["GET ", "GET /?"], LINE),
        (mask, ["", "x://", "?", "Bearer ", "password"], ERROR),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_a_long_run_of_one_piece_does_not_make_a_pattern_backtrack(parse, starts, pieces):
    """In quadratic time, these would outlast the timeout of the test."""
    for start in starts:
        for piece in [" ", "1", *(each for each in pieces if len(each) == 1)]:
            parse(start + piece * 100_000 + "!")


@pytest.fixture(scope="module")
def reach():
    async def echo(a: object = None, b: int = 0) -> dict:
        """Give rows."""
        return {"rows": [1, "two", None], "a": a}

    with Reach([echo], defaults={"effect": "read"}, store="memory://", audit=False) as reach:
        yield reach


_values = data(st.sampled_from(["{{s0}}", "{{s0.rows}}", "{{s1.a}}", "{{item}}"]) | texts(REFERENCE, 3))
_operators = st.sampled_from(["==", "<", ">=", "in", "not in", "contains"])
_steps = st.fixed_dictionaries(
    {"tool": st.just("echo"), "args": st.dictionaries(st.sampled_from("aab"), _values, max_size=1)},
    optional={
        "for_each": st.just("{{s0.rows}}") | st.lists(_values, max_size=2),
        "when": st.fixed_dictionaries({"left": _values, "op": _operators, "right": _values}),
    },
)
_plans = st.lists(_steps, max_size=2).map(
    lambda steps: [{"id": f"s{n}", **step} for n, step in enumerate([{"tool": "echo"}, *steps])]
)
_KEYS = ["steps", "atomic", "id", "tool", "args", "when", "for_each", "judge", "expects", 1]


@fuzzed
@given(_plans | data(st.sampled_from(["echo", "s0", "{{s0}}"]), _KEYS))
def test_a_plan_is_refused_or_runs_to_an_outcome(reach, plan):
    with contextlib.suppress(PlanError):
        outcome = reach.run(plan)
        assert outcome.ok == all(result.ok for result in outcome.results.values())
