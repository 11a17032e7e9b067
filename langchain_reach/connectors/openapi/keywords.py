"""The keywords of one schema that hold no other schema, as JSON Schema 2020-12 has them.

Published documents break the rules in many small ways. A slip with one reading is mended, and any other keyword that
cannot be used is dropped, which leaves that check to the server.
"""

import contextlib
import re
from math import isfinite
from typing import Any

from langchain_reach.connectors.openapi.document import Node
from langchain_reach.schemas.encoding import as_text, loads

_TYPES = {name: name for name in ("string", "integer", "number", "boolean", "array", "object", "null")} | {
    **dict.fromkeys(("file", "str", "text", "date", "datetime", "date-time", "uuid"), "string"),
    **dict.fromkeys(("int", "long", "int32", "int64"), "integer"),
    **dict.fromkeys(("float", "double", "decimal"), "number"),
    "bool": "boolean",
}
_TEXTS = frozenset({"description", "format", "pattern", "contentEncoding", "contentMediaType"})
_BOUNDS = frozenset({"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"})
_COUNTS = frozenset(end + what for end in ("min", "max") for what in ("Length", "Items", "Properties", "Contains"))
_JAVASCRIPT_LITERAL = re.compile(r"/(?:\^.*|.*\$)/[a-z]*", re.DOTALL)


def plain_keywords(schema: Node) -> Node:
    new: Node = {}
    for keyword, value in schema.items():
        if keyword in _TEXTS:
            if isinstance(value, str) and value:
                new[keyword] = value
        elif keyword == "type":
            if kinds := _types(value):
                new["type"] = kinds
            if value == "file":
                new["format"] = "binary"
        elif keyword in _BOUNDS:
            if (number := _number(value)) is not None and (keyword != "multipleOf" or number > 0):
                new[keyword] = number
        elif keyword in _COUNTS:
            if (number := _number(value)) is not None and 0 <= number < 2**63 and number == int(number):
                new[keyword] = int(number)
        elif (keyword in {"default", "const"} and _is_data(value)) or (keyword == "uniqueItems" and value is True):
            new[keyword] = value
    for exclusive, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if bound in new and schema.get(exclusive) is True:
            new[exclusive] = new.pop(bound)
    if "pattern" in new and _JAVASCRIPT_LITERAL.fullmatch(new["pattern"]):
        del new["pattern"]
    if isinstance(values := schema.get("enum"), list) and (values := [each for each in values if _is_data(each)]):
        new["enum"] = [_as_type(value, new.get("type")) for value in values]
    if "default" in new:
        new["default"] = _as_type(new["default"], new.get("type"))
    return new


def or_null(schema: Node) -> Node:
    """What `nullable: true` means."""
    if "type" not in schema or not schema.keys().isdisjoint(("$ref", "allOf", "anyOf", "oneOf", "not", "const")):
        notes: Node = {key: schema.pop(key) for key in ("description", "default") if key in schema}
        return {**notes, "anyOf": [schema, {"type": "null"}]} if schema else notes
    schema["type"] = _types([*schema["type"], None] if isinstance(schema["type"], list) else [schema["type"], None])
    if "enum" in schema and None not in schema["enum"]:
        schema["enum"] = [*schema["enum"], None]
    return schema


def _types(value: Any) -> str | list[str] | None:
    if not isinstance(value, list):
        return _TYPES.get(value.lower()) if isinstance(value, str) else None
    kinds = ["null" if each is None else _TYPES.get(str(each).lower(), "") for each in value]
    return list(dict.fromkeys(kinds)) if all(kinds) else None


def _number(value: Any) -> int | float | None:
    value = _as_type(value, "number")
    return value if type(value) in (int, float) and abs(value) < 1e308 else None


def _is_data(value: Any) -> bool:
    if isinstance(value, dict | list):
        return all(map(_is_data, value.values() if isinstance(value, dict) else value))
    return isfinite(value) if isinstance(value, float) else isinstance(value, str | int | None)


def _as_type(value: Any, kind: Any) -> Any:
    """`enum: [1, 2]` of a string means "1" and "2", and the other way round."""
    if kind == "string" and type(value) in (int, float, bool):
        return as_text(value)
    if kind in ("integer", "number", "boolean") and isinstance(value, str):
        with contextlib.suppress(ValueError):
            if type(read := loads(value)) in ((bool,) if kind == "boolean" else (int, float)):
                return read
    return value
