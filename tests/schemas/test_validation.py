import pytest

from langchain_reach.schemas.validation import Validator, schema_problem


@pytest.mark.parametrize(
    ("schema", "cause"),
    [
        ({"properties": {"a": {"type": "dict"}}}, "dict"),
        ({"$ref": "#/$defs/gone"}, "points to nothing"),
        ({"required": "a"}, "array"),
        ({"properties": {"a": "string"}}, "object"),
        ([], "mapping"),
    ],
)
def test_an_unusable_schema_names_its_cause(schema, cause):
    assert cause in schema_problem(schema)


def test_nothing_remote_is_fetched(service):
    assert "nothing remote" in schema_problem({"$ref": f"{service.url}/a.json"})
    assert schema_problem({"$schema": f"{service.url}/meta.json"}) is None
    assert not service.requests


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"type": "string", "pattern": "(["}, "x", 1),
        ({"type": "object", "patternProperties": {"([": {}}, "additionalProperties": False}, {"a": 1}, 1),
        ({"minimum": 1, "exclusiveMinimum": True}, 2, 1),
        ({"items": [{"type": "string"}], "additionalItems": False}, ["a"], ["a", "b"]),
        ({"type": "string", "nullable": True}, None, 1),
        ({"dependencies": {"a": ["b"]}}, {"a": 1, "b": 1}, {"a": 1}),
        ({"$ref": "#n", "$defs": {"x": {"$anchor": "n", "type": "integer"}}}, 1, "a"),
        ({"type": "array", "items": {"$ref": "#"}}, [[[]]], [[1]]),
        ({"multipleOf": 0.01}, 19.99, 19.999),
        ({"not": {"const": 1}}, 2, 1),
        ({"propertyNames": {"maxLength": 1}}, {"a": 1}, {"ab": 1}),
        ({"oneOf": [{"type": "integer"}, {"minimum": 0}]}, -1, 1),
        ({"type": "string"}, "a", "\ud800"),
    ],
)
def test_schemas_of_every_draft_are_enforced(schema, good, bad):
    assert Validator(schema).problems(good) == []
    assert Validator(schema).problems(bad)


def test_problems_name_the_field_and_never_quote_the_value():
    card = {"properties": {"kind": {"const": "card"}, "pin": {"maxLength": 4}}}
    cash = {"properties": {"kind": {"const": "cash"}}}
    validator = Validator({"properties": {"pay": {"items": {"anyOf": [card, cash, {"type": "null"}]}}}})
    problems = validator.problems({"pay": [{"kind": "card", "pin": "secret"}]})
    assert problems == ["pay[0].pin: must have at most 4 characters"]


def test_problems_are_bounded():
    problems = Validator({"items": {"enum": list(range(1000))}}).problems(["x" * 1000] * 100)
    assert len(problems) == 21
    assert max(map(len, problems)) <= 600


def test_an_error_deep_in_a_recursive_union_is_found():
    branches = [
        {"type": "object", "properties": {"op": {"const": op}, "arg": {"$ref": "#"}}} for op in ("abs", "neg", "not")
    ]
    value = "x"
    for _ in range(12):
        value = {"op": "not", "arg": value}
    problems = Validator({"anyOf": [*branches, {"type": "integer"}]}).problems(value)
    assert problems == [".".join(["arg"] * 12) + ": expected object or integer, got string"]
