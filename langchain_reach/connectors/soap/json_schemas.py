"""JSON Schemas made from layouts."""

from math import inf
from typing import Any

from langchain_reach.connectors.soap.layouts import TYPE_KEY, Group, Layout, Layouts, Member
from langchain_reach.connectors.soap.parsing import local
from langchain_reach.connectors.soap.scalars import Scalar

Schema = dict[str, Any]


class Schemas:
    """Writes each type of one WSDL once. Every object below the root is under `$defs`."""

    def __init__(self, layouts: Layouts) -> None:
        self._layouts = layouts
        self._names: dict[Layout, str] = {}
        self._taken: set[str] = set()
        self._written: dict[Layout, tuple[Schema, list[Layout]]] = {}

    def root(self, layout: Layout) -> Schema:
        waiting: list[Layout] = []
        schema, definitions = self._object(layout, waiting), {}
        while waiting:
            used = waiting.pop()
            if self._names[used] not in definitions:
                if used not in self._written:
                    uses: list[Layout] = []
                    self._written[used] = self._definition(used, uses), uses
                definitions[self._names[used]] = self._written[used][0]
                waiting += self._written[used][1]
        return {**schema, "$defs": definitions} if definitions else schema

    def _definition(self, layout: Layout, uses: list[Layout]) -> Schema:
        if layout.item is not None:
            return {"type": "array", "items": self._one(Member("item", "item", layout.item), uses)}
        options = []
        for name, variant in self._layouts.variants(layout).items():
            option = self._object(variant, uses)
            option["properties"] = {TYPE_KEY: {"type": "string", "enum": [name]}, **option["properties"]}
            option["required"] += [TYPE_KEY] if variant.name != layout.name else []
            options.append(option)
        return {"anyOf": options} if options else self._object(layout, uses)

    def _object(self, layout: Layout, uses: list[Layout]) -> Schema:
        properties = {member.key: self._member(member, uses) for member in layout.members}
        required = [member.key for member in (layout.text, *layout.attributes) if member and member.least]
        rules: list[Schema] = []
        _constrain(layout.content, required, rules)
        schema: Schema = {"type": "object", "properties": properties, "required": required}
        schema["additionalProperties"] = layout.is_open
        return {**schema, "allOf": rules} if rules else schema

    def _member(self, member: Member, uses: list[Layout]) -> Schema:
        one = self._one(member, uses)
        if member.most == 1:
            return one
        bounds = {"minItems": member.least, "maxItems": member.most}
        return {"type": "array", "items": one, **{word: n for word, n in bounds.items() if 0 < n < inf}}

    def _one(self, member: Member, uses: list[Layout]) -> Schema:
        kind = self._layouts.of(member.kind)
        if kind is None:
            return {}
        if isinstance(kind, Scalar):
            schema = kind.schema()
            if member.nillable:
                schema["type"] = [schema["type"], "null"]
                schema.get("enum", []).append(None)
            return schema
        if kind not in self._names:
            name = local(kind.name or member.key).encode("ascii", "replace").decode().replace("?", "_")
            self._names[kind] = name if name not in self._taken else f"{name}-{len(self._names)}"
            self._taken.add(self._names[kind])
        uses.append(kind)
        reference = {"$ref": f"#/$defs/{self._names[kind]}"}
        return {"anyOf": [reference, {"type": "null"}]} if member.nillable else reference


def _constrain(part: Member | Group, required: list[str], rules: list[Schema]) -> None:
    if isinstance(part, Member):
        # A required element that may be nil is sent as nil when it is left out.
        required += [part.key] if part.least and not (part.nillable and part.most == 1) else []
    elif part.is_choice and part.parts:
        simple = all(isinstance(branch, Member) for branch in part.parts)
        options = [_rule(branch) if simple else _branch(branch, part) for branch in part.parts]
        rules.append({"oneOf" if simple else "anyOf": options if part.least else [*options, _without(part.keys)]})
    elif part.least:
        for inner in part.parts:
            _constrain(inner, required, rules)
    elif rule := _rule(Group(part.parts)):
        rules.append({"anyOf": [rule, _without(part.keys)]})


def _rule(part: Member | Group) -> Schema:
    required, rules = [part.key] if isinstance(part, Member) else [], list[Schema]()
    if isinstance(part, Group):
        _constrain(part, required, rules)
    return {word: value for word, value in (("required", required), ("allOf", rules)) if value}


def _branch(branch: Member | Group, choice: Group) -> Schema:
    return {**_rule(branch), **_without([key for key in choice.keys if key not in branch.keys])}


def _without(keys: list[str]) -> Schema:
    return {"not": {"anyOf": [{"required": [key]} for key in keys]}} if keys else {}
