"""A document's schemas as JSON Schemas that stand alone. Each is converted once, however many tools use it."""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import permutations
from typing import Any, Literal

from langchain_reach.connectors.openapi.document import Document, Node, Unusable, mapping, sequence
from langchain_reach.connectors.openapi.keywords import or_null, plain_keywords

_ONE = frozenset({"items", "additionalProperties", "contains", "propertyNames", "not", "if", "then", "else"})
_ONE |= {"unevaluatedItems", "unevaluatedProperties"}
_LISTS = frozenset({"allOf", "anyOf", "oneOf", "prefixItems"})
_MAPS = frozenset({"patternProperties", "dependentSchemas"})
_NESTING = _ONE | _LISTS | _MAPS
_NOTES = ("description", "default")
# A tool that needs more gets the whole table, so that the work does not grow with tools times definitions.
_MOST_OWN = 100


class Schemas:
    """The schemas of one direction.

    Args:
        without: The mark of the properties that do not travel this way.
    """

    def __init__(self, document: Document, without: Literal["readOnly", "writeOnly"]) -> None:
        self._document, self._without = document, without
        self._definitions: Node = {}
        self._names: dict[tuple[int, bool], str] = {}
        self._waiting: list[tuple[str, Any, bool]] = []
        self._uses: dict[str, set[str]] = {}
        self._users: defaultdict[str, list[str]] = defaultdict(list)
        self._broken: dict[str, str] = {}
        self._converted: dict[int, tuple[Any, Node, set[str]]] = {}
        self._absent: dict[int, set[str]] = {}

    def convert(self, schema: Any, uses: set[str]) -> Node:
        """A schema that is shared and must not be changed. The definitions that it names are added to `uses`."""
        if id(schema) not in self._converted:
            own: set[str] = set()
            self._converted[id(schema)] = (schema, mapping(self._convert(schema, own)), own)
        _, converted, own = self._converted[id(schema)]
        uses |= own
        return converted

    def standalone(self, schema: Node, uses: set[str]) -> Node:
        """The schema with the definitions that it needs. Raises `Unusable` if one of them is."""
        self._define_waiting()
        if broken := sorted(uses & self._broken.keys()):
            raise Unusable(self._broken[broken[0]])
        needed, seen = list(uses), set(uses)
        for name in needed:
            if len(needed) > _MOST_OWN:
                return {**schema, "$defs": self._definitions}
            needed += self._uses[name] - seen
            seen |= self._uses[name]
        return {**schema, "$defs": {name: self._definitions[name] for name in sorted(needed)}} if needed else schema

    def _define_waiting(self) -> None:
        while self._waiting:  # a queue, since chains of references run deeper than Python's stack
            name, schema, opened = self._waiting.pop()
            uses = self._uses[name] = set()
            try:
                self._definitions[name] = self._convert(schema, uses, opened=opened)
            except Unusable as error:
                self._spoil(name, str(error))
            for used in uses:
                self._users[used].append(name)
                if used in self._broken:
                    self._spoil(name, self._broken[used])

    def _spoil(self, name: str, reason: str) -> None:
        names = [name]
        for each in names:
            if each not in self._broken:
                self._broken[each], self._definitions[each] = reason, {}
                names += self._users[each]

    def _reference(self, reference: str, uses: set[str], opened: bool) -> str:
        target = self._document.target(reference)
        if (name := self._names.get((id(target), opened))) is None:
            name = re.sub(r"[^\w.-]", "_", reference.rpartition("/")[2], flags=re.ASCII)
            name = name or "root"
            while name in self._definitions:
                name += f"-{len(self._names)}"
            self._names[id(target), opened], self._definitions[name] = name, {}
            self._waiting.append((name, target, opened))
        uses.add(name)
        return f"#/$defs/{name}"

    def _convert(self, schema: Any, uses: set[str], absent: Iterable[str] = (), opened: bool = False) -> Any:
        """
        Args:
            absent: The properties that a schema around this one, for the same value, has left out.
            opened: Whether it is one part of a whole, whose other fields it must let pass.
        """
        if not isinstance(schema, dict):
            return False if schema is False else {}
        reference = schema.get("$ref")
        if isinstance(reference, str) and (len(schema) == 1 or self._document.ignores_siblings):
            new = plain_keywords({key: schema[key] for key in _NOTES if key in schema}) if len(schema) > 1 else {}
        else:
            new = plain_keywords(schema)
            opened = opened or ("allOf" in schema and self._shuts_out_its_own(schema))
            if "properties" in schema or "required" in schema or "allOf" in schema:
                absent = self._left_out(schema).union(absent)
                self._add_properties(new, schema, uses, absent)
            if not _NESTING.isdisjoint(schema):
                self._add_nested(new, schema, uses, absent, opened)
            if opened and new.get("additionalProperties") is False:
                del new["additionalProperties"]
            if needs := mapping(schema.get("dependentRequired")):
                new["dependentRequired"] = {str(name): _names(names) for name, names in needs.items()}
            if new.get("type") == "array" and not any(isinstance(each, list) for each in new.get("enum", [[]])):
                new["items"] = {**mapping(new.get("items")), "enum": new.pop("enum")}  # meant for the items
        if isinstance(reference, str):
            new["$ref"] = self._reference(reference, uses, opened)
        return or_null(new) if schema.get("nullable") is True or schema.get("x-nullable") is True else new

    def _add_properties(self, new: Node, schema: Node, uses: set[str], absent: set[str]) -> None:
        required = _names(schema.get("required"))
        if isinstance(schema.get("properties"), dict):
            new["properties"] = {}
            for name, member in schema["properties"].items():
                if name not in absent:
                    new["properties"][str(name)] = self._convert(member, uses)
                    if isinstance(member, dict) and member.get("required") is True and name not in required:
                        required.append(str(name))
        if required := [name for name in required if name not in absent]:
            new["required"] = required

    def _add_nested(self, new: Node, schema: Node, uses: set[str], absent: Iterable[str], opened: bool) -> None:
        for keyword, value in schema.items():
            if keyword == "items" and isinstance(value, list):  # no version has tuples of this form: it is a choice
                new["items"] = self._convert({"anyOf": value}, uses) if value else {}
            elif keyword in _ONE and isinstance(value, dict | bool):
                new[keyword] = self._convert(value, uses)
            elif keyword in _LISTS and sequence(value):
                inherited = () if keyword == "prefixItems" else absent
                loose = keyword == "oneOf" and "anyOf" not in schema and not self._is_exclusive(value)
                part = opened and keyword == "allOf"
                new["anyOf" if loose else keyword] = [self._convert(each, uses, inherited, part) for each in value]
            elif keyword in _MAPS and isinstance(value, dict):
                new[keyword] = {str(key): self._convert(each, uses) for key, each in value.items()}

    def _shuts_out_its_own(self, schema: Node) -> bool:
        """Generators close a class and each class that it extends. To the letter, each forbids the other's fields."""
        parts = self._parts(schema)
        names = {name for part in parts for name in mapping(part.get("properties"))}
        closed = (part for part in parts if part.get("additionalProperties") is False)
        return any(names.difference(mapping(part.get("properties"))) for part in closed)

    def _is_exclusive(self, alternatives: list[Any]) -> bool:
        """Whether each alternative needs a field of its own. Others often overlap, and then no value would pass."""
        needs = [set(_names(self._document.resolved(each).get("required"))) for each in alternatives]
        return all(needs) and not any(one <= other for one, other in permutations(needs, 2))

    def _left_out(self, schema: Node) -> set[str]:
        """The marked properties of a schema and of those that it extends."""
        names: set[str] = set()
        for part in self._parts(schema):
            if isinstance(members := part.get("properties"), dict):
                if id(members) not in self._absent:
                    self._absent[id(members)] = {name for name in members if self._is_marked(members[name])}
                names |= self._absent[id(members)]
        return names

    def _is_marked(self, schema: Any) -> bool:
        if not isinstance(schema, dict):
            return False
        if self._without in schema or ("$ref" not in schema and "allOf" not in schema):
            return schema.get(self._without) is True
        return any(part.get(self._without) is True for part in self._parts(schema))

    def _parts(self, schema: Node) -> list[Node]:
        parts, seen = [schema], {id(schema)}
        for part in parts:
            reference = part.get("$ref")
            for each in (
                [self._document.target(reference)] if isinstance(reference, str) else sequence(part.get("allOf"))
            ):
                if isinstance(each, dict) and id(each) not in seen:
                    seen.add(id(each))
                    parts.append(each)
        return parts


def _names(value: Any) -> list[str]:
    return list(dict.fromkeys(str(name) for name in sequence(value) if isinstance(name, str | int)))
