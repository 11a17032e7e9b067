"""The view of a tool that every model provider accepts. Calls are still checked against the original schema."""

import json
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

from langchain_reach.schemas.shapes import ANYTHING, Schema, Shape, shape_of
from langchain_reach.schemas.wording import listing, shorten

TOOL_CHARS = 16_000
DESCRIPTION_CHARS = 1_024
# Room is left for a description in which every character needs an escape, for the name and for the envelope.
_SCHEMA_CHARS = TOOL_CHARS - 2 * DESCRIPTION_CHARS - 200
# The longest description of an argument, and of a field inside one. Prose gives way before structure does.
_PROSE = ((DESCRIPTION_CHARS, DESCRIPTION_CHARS), (300, 80), (160, 0))
_DEPTH = 8
_PARTIAL = "Has more fields than shown."
_RULES = {
    "string": ("format", "pattern", "minLength", "maxLength"),
    "number": ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
    "array": ("minItems", "maxItems"),
}
_RULES["integer"] = _RULES["number"]

_ENCODER = json.JSONEncoder(ensure_ascii=False)

_Trail = tuple[Shape, ...]


def portable_description(text: str | None) -> str:
    """A description of 1 to 1,024 characters."""
    return shorten((text or "").strip(), DESCRIPTION_CHARS) or "No description."


def portable_schema(schema: Any) -> dict[str, Any]:
    """A plain object schema of bounded size, with legal argument names and no references."""
    root = shape_of(schema)
    for prose in _PROSE:
        view = _View(root, prose)
        if view.complete:
            break
    return view.schema


class _View:
    """Filled level by level until the room is used up, so the work is bounded as the size is."""

    def __init__(self, root: Shape, prose: tuple[int, int]) -> None:
        self._prose = prose
        self._room = _SCHEMA_CHARS
        self._waiting: deque[Callable[[], None]] = deque()
        self.complete = True
        self.schema: Schema = {"type": "object", "properties": {}}
        self._fields(self.schema, root, ())
        while self._waiting and (self.complete or prose == _PROSE[-1]):
            self._waiting.popleft()()

    def _spend(self, addition: Any) -> bool:
        size = _size(addition)
        if size > self._room:
            self.complete = False
            return False
        self._room -= size
        return True

    def _fields(self, node: Schema, shape: Shape, trail: _Trail) -> None:
        required = [shape.aliases.get(name, name) for name in shape.required]
        children = {name: shape.child(name) for name in shape.required}
        outlines = {name: _outline(child) for name, child in children.items()}
        least = {"properties": outlines, "required": required, "description": _PARTIAL}
        if not trail:  # a call cannot be made without its required arguments, whatever they cost
            self._room -= _size(least) + sum(map(len, shape.aliases.values()))
        elif not self._spend(least):
            return
        for name in shape.properties:
            if name not in outlines and (child := shape.child(name)).allowed:
                outline = _outline(child)
                if not self._spend({shape.aliases.get(name, name): outline}):
                    if trail:
                        node["description"] = f"{node.get('description', '')} {_PARTIAL}".strip()
                    break
                children[name], outlines[name] = child, outline
        node["properties"] = {shape.aliases.get(k, k): outlines[k] for k in shape.properties if k in outlines}
        if required:
            node["required"] = required
        rules = _alternative_rules(shape)
        for name, child in children.items():
            self._waiting.append(partial(self._detail, outlines[name], child, (*trail, shape), rules.get(name, "")))

    def _detail(self, node: Schema, shape: Shape, trail: _Trail, rule: str) -> None:
        notes = [rule]
        branches = node.get("anyOf", [node])
        for branch in branches:
            kind = branch.get("type")
            values = _values(shape, kind)
            if values and kind == "string" and _is_short(values) and self._spend({"enum": values}):
                branch["enum"] = list(values)
            elif values and kind != "null":
                notes.append(f"{'One of' if len(branches) == 1 else f'If {kind}, one of'}: {listing(values, 600)}.")
            source = _source(shape, kind)
            rules = {key: value for key in _RULES.get(kind, ()) if type(value := source.get(key)) in (str, int, float)}
            if rules and self._spend(rules):
                branch.update(rules)
            if kind == "object" and shape.open and len(kinds := _kinds(shape.extras)) == 1:
                notes.append(f"Takes any keys, with {kinds[0]} values.")
            if kind == "array" and shape.positions:
                notes.append(f"In order: {', '.join('/'.join(_kinds(each)) or 'any' for each in shape.positions)}.")
        self._describe(node, shape, notes, self._prose[len(trail) > 1])
        # A definition that holds itself is shown twice, which is enough to see the pattern.
        if len(trail) > _DEPTH or sum(each.properties == shape.properties != {} for each in trail) > 1:
            return
        for branch in branches:
            if branch.get("type") == "object" and shape.properties:
                self._waiting.append(partial(self._fields, branch, shape, trail))
            elif branch.get("type") == "array" and not shape.positions and self._spend(items := _outline(shape.items)):
                branch["items"] = items
                self._waiting.appendleft(partial(self._detail, items, shape.items, (*trail, shape), ""))

    def _describe(self, node: Schema, shape: Shape, notes: list[str], most: int) -> None:
        prose = shape.get("description")
        prose = shorten(prose.strip(), most) if most and isinstance(prose, str) else ""
        text = " ".join(filter(None, [prose, *notes]))
        if text and self._spend({"description": text}):
            node["description"] = text
        default = shape.get("default")
        scalars = default if isinstance(default, list) else [default]
        if all(type(each) in (str, int, float, bool) for each in scalars) and self._spend({"default": default}):
            node["default"] = default


def _size(value: Any) -> int:
    return len(_ENCODER.encode(value))


def _is_short(values: list[Any]) -> bool:
    return _size(values[: _SCHEMA_CHARS // 8]) < _SCHEMA_CHARS // 2


def _kinds(shape: Shape) -> list[str]:
    allowed = shape.allowed
    if allowed == ANYTHING:
        return ["object"] if shape.properties else ["array"] if shape.get("items") else []
    return [kind for kind in allowed if kind in ANYTHING and not (kind == "integer" and "number" in allowed)]


def _values(shape: Shape, kind: str) -> list[Any] | None:
    values = shape.allowed.get(kind)
    return [*(shape.allowed.get("integer") or ()), *values] if values and kind == "number" else values


def _outline(shape: Shape) -> Schema:
    branches: list[Schema] = [{"type": k, "items": {}} if k == "array" else {"type": k} for k in _kinds(shape)]
    return {"anyOf": branches} if len(branches) > 1 else branches[0] if branches else {}


def _source(shape: Shape, kind: str) -> Schema:
    """The keywords that bind a value of this type: its own, and those of the only alternative that takes it."""
    parts = list(shape.parts)
    for group in shape.choices:
        takers = [each for each in group if kind in each.allowed]
        parts += takers[0].parts if len(takers) == 1 else []
    return {keyword: value for part in reversed(parts) for keyword, value in part.items()}


def _alternative_rules(shape: Shape) -> dict[str, str]:
    """Alternatives are merged into one object, so which fields go together is said in words."""
    rules: dict[str, str] = {}
    for group in shape.choices:
        needs = [[k for k in each.required if k not in shape.required] for each in group if "object" in each.allowed]
        options = dict.fromkeys(" + ".join(shape.aliases.get(name, name) for name in need) for need in needs)
        if len(options) > 1 and all(options):
            rule = shorten(f"Give one of: {' | '.join(options)}.", 200)
            rules |= {need[0]: rule for need in needs}
    return rules
