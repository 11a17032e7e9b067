"""A validator's errors as lines for a model. They name fields and never quote values, which may be sensitive."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import islice
from typing import Any

from jsonschema_rs import ValidationError

from langchain_reach.schemas.encoding import dumps
from langchain_reach.schemas.formats import EXPECTED

Path = tuple[str | int, ...]
Problem = tuple[Path, str]
# Gives the problems of a value under the definition that a reference names.
Step = Callable[[str, Any], Iterator[Problem]]

MOST_PROBLEMS = 20
_RULES = {
    "minimum": "must be at least {}",
    "maximum": "must be at most {}",
    "exclusiveMinimum": "must be more than {}",
    "exclusiveMaximum": "must be less than {}",
    "minLength": "must have at least {} characters",
    "maxLength": "must have at most {} characters",
    "minItems": "must have at least {} items",
    "maxItems": "must have at most {} items",
    "minProperties": "must have at least {} fields",
    "maxProperties": "must have at most {} fields",
    "multipleOf": "must be a multiple of {}",
    "const": "must be {}",
    "not": "must not match {}",
    "uniqueItems": "must not hold an item twice",
    "contains": "does not hold the items that its schema asks for",
    "falseSchema": "is not allowed",
    "oneOfMultipleValid": "fits more than one of its alternatives; give exactly one",
}


def json_type(value: Any) -> str:
    """The narrowest JSON Schema type of a value."""
    if isinstance(value, float | Decimal):
        return "integer" if abs(float(value)) < 1e300 and value == int(value) else "number"
    names = {str: "string", bool: "boolean", int: "integer", list: "array", dict: "object", type(None): "null"}
    return names.get(type(value), type(value).__name__)


def shorten(text: str, most: int) -> str:
    """At most `most` characters, ending in an ellipsis if any were cut."""
    return text if len(text) <= most else text[: most - 1].rstrip() + "…"


def listing(values: Sequence[Any], most: int = 300) -> str:
    """As many whole values as fit, and how many are left."""
    shown: list[str] = []
    for value in values:
        text = dumps(value)
        most -= len(text) + 2
        if most < 0:
            return f"{', '.join(shown) or shorten(text, 60)} … ({len(values)} in all)"
        shown.append(text)
    return ", ".join(shown)


def field(path: Path, root: str = "value") -> str:
    """A path as `items[2].sku`."""
    steps = (f"[{step}]" if isinstance(step, int) else f".{shorten(step, 80)}" for step in path)
    return shorten("".join(steps).removeprefix("."), 200) or root


def lines(problems: Iterable[Problem], root: str = "value") -> list[str]:
    """One line a problem, bounded in number and length."""
    first = list(islice(problems, MOST_PROBLEMS + 1))
    shown = dict.fromkeys(shorten(f"{field(path, root)}: {text}", 600) for path, text in first[:MOST_PROBLEMS])
    return [*shown, "and more"] if len(first) > MOST_PROBLEMS else list(shown)


def explain(error: ValidationError, step: Step | None = None) -> Iterator[Problem]:
    """The fields that an error concerns, each with what is expected."""
    path, keyword, facts = tuple(error.instance_path), error.kind.name, error.kind.as_dict()
    fact: Any = next(iter(facts.values()), None)
    if facts.get("context"):
        yield from _alternatives(error, fact, step)
    elif keyword == "not" and (reference := _step_in(fact)):
        inner = step(reference, error.instance) if step else [((), "must fit its schema")]
        yield from (((*path, *where), text) for where, text in inner)
    elif keyword == "required":
        yield (*path, fact), "is required"
    elif keyword in ("additionalProperties", "unevaluatedProperties"):
        yield from (((*path, name), "is not a known field") for name in fact)
    elif keyword == "type":
        yield path, f"expected {' or '.join(fact)}, got {json_type(error.instance)}"
    elif keyword == "enum":
        yield path, f"must be one of {listing(fact)}"
    elif keyword == "format":
        yield path, f"must be {EXPECTED.get(fact, fact)}"
    elif keyword == "pattern":
        yield path, f"must match the pattern {facts.get('pattern', 'of its schema')}"
    elif keyword in _RULES:
        yield path, _RULES[keyword].format(listing([fact]))
    else:
        yield path, f"breaks the rule {keyword} of its schema"


def _step_in(schema: Any) -> str | None:
    match schema:
        case {"not": {"$ref": str(reference)}}:
            return reference
    return None


def _alternatives(
    error: ValidationError, branches: list[list[ValidationError]], step: Step | None
) -> Iterator[Problem]:
    path = tuple(error.instance_path)
    if not all(branches):
        yield path, _RULES["oneOfMultipleValid"]
        return
    near, types = [], []
    for branch in branches:
        mistyped = [each for each in branch if each.kind.name == "type" and tuple(each.instance_path) == path]
        if mistyped:
            types += mistyped[0].kind.as_dict()["types"]
        else:
            near.append(branch)
    # A branch whose tag, such as `kind: card`, does not match is not the one that was meant.
    near = [branch for branch in near if not any(_is_tag(each, path) for each in branch)] or near
    if not near:
        yield path, f"expected {' or '.join(dict.fromkeys(types))}, got {json_type(error.instance)}"
    elif len(near) == 1:
        for each in near[0]:
            yield from explain(each, step)
    else:
        firsts = (next(explain(branch[0])) for branch in near[:8])
        options = dict.fromkeys(f"{field(where[len(path) :], '')} {text}".strip() for where, text in firsts)
        yield path, f"must fit one alternative: {'; or '.join(options)}"


def _is_tag(error: ValidationError, path: Path) -> bool:
    fixed = error.kind.name == "const" or (error.kind.name == "enum" and len(error.kind.as_dict()["options"]) == 1)
    return fixed and len(error.instance_path) == len(path) + 1
