"""A validator's errors as lines for a model. They name fields and never quote values, which may be sensitive."""

from collections.abc import Callable, Iterator
from typing import Any

from jsonschema_rs import ValidationError

from langchain_reach.schemas.formats import EXPECTED
from langchain_reach.schemas.wording import Path, Problem, field, json_type, listing

# Gives the problems of a value under the definition that a reference names.
Step = Callable[[str, Any], Iterator[Problem]]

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
