import json
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from langchain_reach.schemas.loose_json import parse_arguments

# Python writes a text with an apostrophe in double quotes, where its own escapes are refused: they may be a path.
PLAIN = st.text(max_size=6).filter(lambda text: "'" not in text or text.isprintable())
TEXT = PLAIN | st.sampled_from(["it's", '"', ",}", "True", "```", "\\", "'\""])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=6,
)
OBJECTS = st.dictionaries(TEXT, VALUES, max_size=3)


@pytest.mark.parametrize(
    ("text", "value", "repairs"),
    [
        ('{"a": "x,}"}', {"a": "x,}"}, 0),
        ('{"a": 0.12345678901234567890}', {"a": Decimal("0.12345678901234567890")}, 0),
        ('```json\n{"a": [1,],}\n```', {"a": [1]}, 2),
        ("{'a': None, 'b': 'None'}", {"a": None, "b": "None"}, 2),
        ('"{\\"a\\": 1}"', {"a": 1}, 1),
    ],
)
def test_text_with_one_reading_is_read(text, value, repairs):
    found, lines = parse_arguments(text)
    assert (found, len(lines)) == (value, repairs)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"to":"A-1","cents":12', "cut off"),
        ("{'to': 'A-", "cut off"),
        ('```json\n{"a": 1}', "cut off"),
        ('{"sku": K2,,}', "character 9"),
        ('{"a": [,]}', "broken"),
        ('{"a": [1,,]}', "broken"),
        ('{"a": 1}{"a": 2}', "broken"),
        ("{'a': 'it's'}", "JSON is"),
        ('{"a": {"b": 1, "b": 2}}', "'b' is given twice"),
        ('{"a": NaN}', "NaN"),
        (r'{"a": "C:\xab"}', "escape"),
        ("[1]", "object"),
        pytest.param("[" * 100_000, "deeply", id="deep"),
    ],
)
def test_anything_else_is_refused_with_its_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        parse_arguments(text)


@settings(derandomize=True, deadline=None)
@given(OBJECTS)
def test_every_spelling_comes_back_and_no_prefix_does(value):
    for text in (json.dumps(value), repr(value), f"```json\n{value!r}\n```"):
        assert parse_arguments(text)[0] == value
        for end in range(len(text)):
            with pytest.raises(ValueError):
                parse_arguments(text[:end])


@settings(derandomize=True, deadline=None, max_examples=500)
@given(st.lists(st.sampled_from([*"{}[],:'\"\\ 1-.e`", '"a"', "'b'", "None", "\\x", '"c":1']), max_size=8))
def test_noise_gives_an_object_or_a_value_error(pieces):
    try:
        value, _ = parse_arguments("{" + "".join(pieces) + "}")
    except ValueError as error:
        assert "JSON" in str(error) or "twice" in str(error)
    else:
        assert isinstance(value, dict)
