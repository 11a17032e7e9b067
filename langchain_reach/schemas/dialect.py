"""Any draft of JSON Schema, and OpenAPI's, rewritten as the 2020-12 schema that is compiled."""

import re
from collections.abc import Collection
from functools import lru_cache
from typing import Any

import jsonschema_rs

from langchain_reach.schemas.references import References

_ONE = {"items", "additionalProperties", "contains", "propertyNames", "not", "if", "then", "else"}
_ONE |= {"unevaluatedItems", "unevaluatedProperties"}
_LIST = {"allOf", "anyOf", "oneOf", "prefixItems"}
_MAP = {"properties", "patternProperties", "dependentSchemas"}
_INWARD = {"properties", "patternProperties", "additionalProperties", "items", "prefixItems"}
_PLAIN = {"type", "enum", "const", "required", "dependentRequired", "multipleOf", "uniqueItems"}
_PLAIN |= {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"}
_PLAIN |= {end + what for end in ("min", "max") for what in ("Length", "Items", "Properties", "Contains")}


def modern(schema: Any, formats: Collection[str], *, stepwise: bool = False) -> Any:
    """A copy with only the keywords that assert, the given formats, and the definitions that are used.

    Listing every error of a recursive union takes time exponential in the value's depth. With `stepwise`, a field of
    a definition that leads to another is put behind `not: {not: {$ref: ...}}`, where the listing stops.
    """
    rewriter = _Rewriter(schema, formats)
    root = rewriter.rewrite(schema)
    rewriter.stepwise = stepwise
    definitions = rewriter.definitions
    while rewriter.waiting:  # a queue, since chains of references run deeper than Python's stack
        name, target = rewriter.waiting.pop()
        definitions[name] = rewriter.rewrite(target)
    return {**root, "$defs": definitions} if definitions else root


@lru_cache(maxsize=1024)
def compiles(pattern: str) -> bool:
    """Whether the validator can use this regular expression."""
    try:
        jsonschema_rs.Draft202012Validator({"pattern": pattern})
    except ValueError:
        return False
    return True


class _Rewriter:
    def __init__(self, root: Any, formats: Collection[str]) -> None:
        self._references = References(root)
        self._formats = formats
        self._names: dict[str, str] = {}
        self._references_seen = 0
        self.stepwise = False
        self.definitions: dict[str, Any] = {}
        self.waiting: list[tuple[str, Any]] = []

    def rewrite(self, schema: Any) -> Any:
        if not isinstance(schema, dict):
            return schema
        new: dict[str, Any] = {}
        for keyword, value in _upgraded(schema).items():
            if keyword in _PLAIN:
                new[keyword] = value
            elif keyword in _ONE:
                new[keyword] = self._child(keyword, value)
            elif keyword in _LIST:
                new[keyword] = (
                    [self._child(keyword, each) for each in value] if isinstance(value, list | tuple) else value
                )
            elif keyword in _MAP:
                new[keyword] = (
                    {k: self._child(keyword, v) for k, v in value.items()} if isinstance(value, dict) else value
                )
            elif keyword in ("$ref", "$dynamicRef", "$recursiveRef"):
                new["$ref"] = self._reference(value) if isinstance(value, str) else value
            elif isinstance(value, str) and self._asserts(keyword, value):
                new[keyword] = value
        patterns = new.get("patternProperties")
        if isinstance(patterns, dict) and not all(map(compiles, patterns)):
            # The keys that such a pattern allows cannot be told from others, so all are allowed.
            new["patternProperties"] = {".*": True} | {k: v for k, v in patterns.items() if compiles(k)}
        return {"anyOf": [new, {"type": "null"}]} if schema.get("nullable") is True else new

    def _child(self, keyword: str, schema: Any) -> Any:
        before = self._references_seen
        new = self.rewrite(schema)
        leads_on = self.stepwise and keyword in _INWARD and self._references_seen > before
        if not leads_on or "enum" in new or "const" in new:
            return new
        name = f"step-{len(self.definitions)}"
        self.definitions[name] = new
        return {"not": {"not": {"$ref": f"#/$defs/{name}"}}}

    def _asserts(self, keyword: str, value: str) -> bool:
        return (keyword == "format" and value in self._formats) or (keyword == "pattern" and compiles(value))

    def _reference(self, reference: str) -> str:
        self._references_seen += 1
        if reference not in self._names:
            name = re.sub(r"[^a-zA-Z0-9]", "_", reference.rpartition("/")[2]) + f".{len(self._names)}"
            self._names[reference] = name
            self.waiting.append((name, self._references.target(reference)))
        return f"#/$defs/{self._names[reference]}"


def _upgraded(schema: dict[str, Any]) -> dict[str, Any]:
    new = dict(schema)
    for exclusive, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if isinstance(new.get(exclusive), bool) and new.pop(exclusive) and bound in new:
            new[exclusive] = new.pop(bound)
    if isinstance(new.get("items"), list):
        new["prefixItems"], new["items"] = new["items"], new.get("additionalItems", True)
    if isinstance(needs := new.get("dependencies"), dict):
        new["dependentRequired"] = {name: need for name, need in needs.items() if isinstance(need, list)}
        new["dependentSchemas"] = {name: need for name, need in needs.items() if not isinstance(need, list)}
    if isinstance(names := new.get("required"), list):
        new["required"] = list(dict.fromkeys(names))
    return new
