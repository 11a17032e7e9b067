"""What a schema says of one value once its references and combinations are followed, worked out on demand."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

from langchain_reach.schemas.names import aliases
from langchain_reach.schemas.references import References
from langchain_reach.schemas.wording import json_type

Schema = dict[str, Any]
# For each type that is allowed, its allowed values, or None for all. `number` stands for fractions here.
Allowed = dict[str, list[Any] | None]

ANYTHING: Allowed = dict.fromkeys(("string", "integer", "number", "boolean", "array", "object", "null"))


def shape_of(schema: Any) -> "Shape":
    """The shape of a whole schema."""
    return Shape(_Family(schema), [schema], nested=False)


class _Family:
    """The shapes of one schema. Each is made once, so shared and circular definitions cost nothing more."""

    def __init__(self, root: Any) -> None:
        self.references = References(root)
        self._shapes: dict[tuple[tuple[int, ...], ...], Shape] = {}

    def shape(self, every: list[Any], some: Iterable[Any] = ()) -> "Shape":
        some = list(some)
        key = (tuple(map(id, every)), tuple(map(id, some)))
        if key not in self._shapes:
            self._shapes[key] = Shape(self, [*every, {"anyOf": some}] if some else every)
        return self._shapes[key]


class Shape:
    """A value that must fit all the given schemas. It may allow more than they do, and never less."""

    def __init__(self, family: _Family, schemas: list[Any], *, nested: bool = True) -> None:
        self._family = family
        self._schemas = schemas
        self._allowed: Allowed | None = None
        self._children: dict[str, Shape] = {}
        self.nested = nested

    @cached_property
    def parts(self) -> list[Schema]:
        """The schemas that always apply."""
        return self._reach(optional=False)

    @cached_property
    def members(self) -> list[Schema]:
        """The schemas that apply always or in some alternative."""
        return self._reach(optional=True)

    @cached_property
    def choices(self) -> list[list["Shape"]]:
        """The alternatives of each `anyOf` and `oneOf`."""
        groups = (part[keyword] for part in self.parts for keyword in ("anyOf", "oneOf") if keyword in part)
        return [[self._family.shape([each]) for each in group] for group in groups]

    @property
    def allowed(self) -> Allowed:
        if self._allowed is None:
            self._allowed = ANYTHING  # what an alternative that leads back here sees
            allowed = {} if False in self._schemas else ANYTHING
            for part in self.parts:
                if "type" in part:
                    types = [part["type"]] if isinstance(part["type"], str) else list(part["type"])
                    allowed = _both(allowed, dict.fromkeys([*types, "integer"] if "number" in types else types))
                if "const" in part or "enum" in part:
                    values = [part["const"]] if "const" in part else part["enum"]
                    allowed = _both(allowed, _either({json_type(value): [value]} for value in values))
            for group in self.choices:
                allowed = _both(allowed, _either(each.allowed for each in group))
            self._allowed = {**allowed, "null": None} if self.get("nullable") is True else allowed
        return self._allowed

    @cached_property
    def properties(self) -> dict[str, list[Schema]]:
        """Each declared name, with the members that declare it."""
        found: dict[str, list[Schema]] = {}
        for member in self.members:
            for name in member.get("properties", ()):
                found.setdefault(name, []).append(member)
            for name in _required(member):
                found.setdefault(name, [])
        return found

    @cached_property
    def required(self) -> dict[str, None]:
        """The names that every alternative needs, in order."""
        names = dict.fromkeys(name for part in self.parts for name in _required(part))
        for group in self.choices:
            needs = [
                {name for part in each.parts for name in _required(part)} for each in group if "object" in each.allowed
            ]
            names |= dict.fromkeys(sorted(set.intersection(*needs)) if needs else ())
        return names

    @cached_property
    def aliases(self) -> dict[str, str]:
        return aliases(self.properties, nested=self.nested)

    @cached_property
    def real_names(self) -> dict[str, str]:
        return {alias: name for name, alias in self.aliases.items()}

    @cached_property
    def _folded(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for name in self.properties:
            for spelling in {_fold(name), _fold(self.aliases.get(name, name))}:
                found.setdefault(spelling, []).append(name)
        return found

    def spelt_like(self, key: str) -> list[str]:
        """The names that differ from a key only in case, as `orderId` does from `order_id`."""
        return self._folded.get(_fold(key), [])

    @cached_property
    def open(self) -> bool:
        """Whether the schema asks for keys beyond those that it declares."""
        keywords = ("additionalProperties", "unevaluatedProperties")
        if any(member.get(keyword, False) is not False for member in self.members for keyword in keywords):
            return True
        if any(part.get("properties") for part in self.parts):
            return False
        alternatives = (each for group in self.choices for each in group)
        return any(
            each.get("type") == "object" and each.get("properties") is None and not each.properties
            for each in alternatives
        )

    @cached_property
    def patterns(self) -> list[str]:
        return [pattern for member in self.members for pattern in member.get("patternProperties", ())]

    @cached_property
    def extras(self) -> "Shape":
        """The value of a key that is not declared."""
        return self._family.shape([]) if self.patterns else self._inner("additionalProperties")

    @cached_property
    def positions(self) -> list["Shape"]:
        """The leading items of a tuple."""
        old = self.get("items")
        return [
            self._family.shape([each]) for each in (old if isinstance(old, list) else self.get("prefixItems") or ())
        ]

    @cached_property
    def items(self) -> "Shape":
        return self._inner("items")

    def item(self, index: int) -> "Shape":
        return self.positions[index] if index < len(self.positions) else self.items

    def child(self, name: str) -> "Shape":
        if not self.properties.get(name):
            return self.extras
        if name not in self._children:
            self._children[name] = self._combine([(each, each["properties"][name]) for each in self.properties[name]])
        return self._children[name]

    def get(self, keyword: str) -> Any:
        """The nearest value of a keyword that always applies."""
        return next((part[keyword] for part in self.parts if keyword in part), None)

    def _inner(self, keyword: str) -> "Shape":
        return self._combine([(each, each[keyword]) for each in self.members if isinstance(each.get(keyword), dict)])

    @cached_property
    def _certain(self) -> set[int]:
        return set(map(id, self.parts))

    def _combine(self, found: list[tuple[Schema, Any]]) -> "Shape":
        every = [schema for owner, schema in found if id(owner) in self._certain]
        some = [schema for owner, schema in found if id(owner) not in self._certain]
        if len(found) == 1:
            return self._family.shape(every + some)
        return self._family.shape(every, [*some, True] if every and some else some)

    def _reach(self, *, optional: bool) -> list[Schema]:
        found: dict[int, Schema] = {}
        waiting = list(self._schemas)
        for schema in waiting:
            if not isinstance(schema, dict) or id(schema) in found:
                continue
            found[id(schema)] = schema
            if "$ref" in schema:
                waiting.append(self._family.references.target(schema["$ref"]))
            waiting += schema.get("allOf", ())
            if optional:
                waiting += [*schema.get("anyOf", ()), *schema.get("oneOf", ()), schema.get("then"), schema.get("else")]
                waiting += [*schema.get("dependentSchemas", {}).values(), *schema.get("dependencies", {}).values()]
        return list(found.values())


def _fold(name: str) -> str:
    # A leading mark is kept: `_id` and `id` are different fields in many systems.
    return (name[:1] + name[1:].replace("_", "").replace("-", "")).casefold()


def _required(schema: Schema) -> Iterable[str]:
    names = schema.get("required")
    return names if isinstance(names, list | tuple) else ()


def _both(first: Allowed, second: Allowed) -> Allowed:
    allowed: Allowed = {}
    for kind, values in second.items():
        if kind in first:
            others = first[kind]
            allowed[kind] = others if values is None else [v for v in values if others is None or v in others]
    return {kind: values for kind, values in allowed.items() if values != []}


def _either(options: Iterable[Allowed]) -> Allowed:
    merged: dict[str, dict[str, Any] | None] = {}
    for option in options:
        for kind, values in option.items():
            known = merged.setdefault(kind, {})
            if values is None or known is None:
                merged[kind] = None
            else:
                known.update((repr(value), value) for value in values)
    return {kind: None if values is None else list(values.values()) for kind, values in merged.items()}
