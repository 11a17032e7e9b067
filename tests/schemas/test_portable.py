import gzip
import json
import re

import pytest
from langchain_core.tools import StructuredTool
from langchain_core.utils.function_calling import convert_to_openai_tool

from langchain_reach.core.limits import Limits
from langchain_reach.schemas.arguments import Arguments
from langchain_reach.schemas.portable import portable_description, portable_schema
from tests.support import needs

STR = {"type": "string"}


def assert_portable(node):
    assert not node.keys() & {"$ref", "$schema", "$defs", "const", "additionalProperties", "oneOf", "allOf"}
    assert all(isinstance(member, str) for member in node.get("enum", ()))
    assert set(node.get("required", ())) <= node.get("properties", {}).keys()
    items = [node["items"]] if node.get("type") == "array" else []
    for inner in [*node.get("properties", {}).values(), *node.get("anyOf", ()), *items]:
        assert_portable(inner)


def view_of(schema):
    view = portable_schema(schema)
    assert_portable(view)
    assert view.keys() <= {"type", "properties", "required"}
    assert all(re.fullmatch(r"[a-zA-Z][a-zA-Z0-9_]{0,63}", name) for name in view["properties"])
    tool = StructuredTool(name="t" * 64, description=portable_description('"' * 5000), args_schema=view, func=print)
    converted = convert_to_openai_tool(tool)
    assert converted["function"]["parameters"] == view
    assert len(json.dumps(converted, ensure_ascii=False)) <= 16_000
    return view


def test_a_description_has_1_to_1024_characters():
    assert [len(portable_description(text)) for text in ("a", "a" * 1024, "a" * 9999)] == [1, 1024, 1024]
    assert portable_description(" ").strip()


def test_arguments_get_legal_aliases():
    view = view_of({"properties": dict.fromkeys(["$top", "page[size]", "class"], STR), "required": ["$top"]})
    assert (list(view["properties"]), view["required"]) == (["top", "page_size", "class"], ["top"])


def test_root_alternatives_become_one_object_with_the_rule_in_words():
    either = [{"properties": {name: STR}, "required": [name, "shop"]} for name in ("sku", "barcode")]
    view = view_of({"allOf": [{"properties": {"shop": STR}}], "oneOf": either})
    assert view["required"] == ["shop"]
    assert view["properties"]["barcode"] == {"type": "string", "description": "Give one of: sku | barcode."}


def test_enums_keep_their_real_type():
    assert view_of({"properties": {"tier": {"enum": [10, 20]}, "title": {"const": "x"}}})["properties"] == {
        "tier": {"type": "integer", "description": "One of: 10, 20."},
        "title": {"type": "string", "enum": ["x"]},
    }


def test_fields_named_like_keywords_survive_at_any_depth():
    inner = {"type": "object", "properties": dict.fromkeys(["title", "type", "properties", "$ref"], STR)}
    schema = {"properties": {"properties": inner}}
    sent = dict.fromkeys(view_of(schema)["properties"]["properties"]["properties"], "a")
    args, repairs = Arguments(schema, Limits()).check({"properties": sent})
    assert (args["properties"].keys(), repairs) == (inner["properties"].keys(), [])


def test_a_huge_circular_schema_is_bounded_and_can_still_be_sent():
    def links(number):
        return {f"f{step}": {"$ref": f"#/$defs/d{(number + step) % 200}"} for step in range(20)}

    definitions = {f"d{n}": {"type": "object", "description": "x" * 500, "properties": links(n)} for n in range(200)}
    properties = {f"optional_{n}": {"$ref": "#/$defs/d0"} for n in range(2000)} | {"last": STR}
    schema = {"properties": properties, "required": ["last"], "$defs": definitions}
    shown = view_of(schema)["properties"]
    assert "last" in shown
    assert "optional_1999" not in shown
    args = {"last": "a", "optional_1999": {"f1": {"f2": {}}}}
    assert Arguments(schema, Limits()).check(args) == (args, [])


@pytest.mark.parametrize("name", ["stripe", "kubernetes", "discord", "box"])
def test_real_definitions_are_portable(name):
    document = json.loads(gzip.decompress(needs.data("openapi", f"{name}.json.gz").read_bytes()))
    place = "definitions" if "definitions" in document else "components/schemas"
    names = list(document.get("definitions") or document["components"]["schemas"])
    for each in names[::25]:
        schema = {**document, "properties": {"body": {"$ref": f"#/{place}/{each}"}}, "required": ["body"]}
        assert view_of(schema)["required"] == ["body"]
