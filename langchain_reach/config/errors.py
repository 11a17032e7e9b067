"""Pydantic's validation errors as a `ConfigError` that names keys and never shows a value."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from langchain_reach.core.errors import ConfigError, did_you_mean
from langchain_reach.core.secrets import Secrets

M = TypeVar("M", bound=BaseModel)
Keys = tuple[str | int, ...]

_MOST = 20
_MAPPING = "expected a mapping of keys to values"
_WORDING = {
    "missing": "this key is required",
    "model_type": _MAPPING,
    "model_attributes_type": _MAPPING,
    "dict_type": _MAPPING,
    "tuple_type": "expected a list",
    "list_type": "expected a list",
    "callable_type": "expected a function",
    **dict.fromkeys(("bool_type", "bool_parsing"), "expected true or false"),
    **dict.fromkeys(("float_type", "float_parsing"), "expected a number, with no unit"),
    **dict.fromkeys(("int_type", "int_parsing", "int_from_float"), "expected a whole number"),
}


@dataclass(frozen=True)
class _Place:
    keys: Keys
    owners: list[Any]  # the types that hold the last key
    unions: tuple[Keys, ...]  # where a union was passed on the way


def validated(model: type[M], data: object, origin: str) -> M:
    """Validate data, or raise a `ConfigError` with a line for each fault.

    Args:
        origin: Where the data stands: `reach.yaml: targets.shop`, or `reach.yaml:` at the root.
    """
    try:
        return model.model_validate(data)
    except ValidationError as error:
        details = error.errors(include_url=False)
    # Raised out here, so that the ValidationError and the values in it are not its context.
    found = [(_locate(model, data, detail["loc"]), detail) for detail in details[: _MOST * 10]]
    # Where one member of a union got further, that the others do not fit is noise.
    entered = {at for place, detail in found for at in place.unions if place.keys != at or not _misfit(detail)}
    causes: dict[Keys, dict[str, None]] = {}
    for place, detail in found:
        if not (place.keys in entered and _misfit(detail)):
            keys, cause = _explain(place, detail)
            causes.setdefault(keys, {})[cause] = None
    lines = [f"{where(origin, keys)} {_either(list(texts))}" for keys, texts in causes.items()]
    raise ConfigError("\n".join(bounded(lines)))


def bounded(lines: list[str]) -> list[str]:
    """As many lines as anyone reads."""
    return lines if len(lines) <= _MOST else [*lines[:_MOST], "... and more."]


def dotted(keys: Iterable[object]) -> str:
    """A path as `targets.shop.endpoint[1]`."""
    return "".join(f"[{key}]" if isinstance(key, int) else f".{str(key)[:80]}" for key in keys).removeprefix(".")


def where(origin: str, keys: Iterable[object]) -> str:
    """The start of an error's line, up to its colon."""
    path = dotted(keys)
    if not path:
        return origin.removesuffix(":") + ":"
    return f"{origin}{' ' if origin.endswith(':') else '' if path[0] == '[' else '.'}{path}:"


def _misfit(detail: ErrorDetails) -> bool:
    return detail["type"].endswith("_type") or detail["type"] == "is_instance_of"


def _either(causes: list[str]) -> str:
    text = ", or ".join([causes[0], *(cause.removeprefix("expected ") for cause in causes[1:])])
    return text if text.endswith((".", "?")) else text + "."


def _explain(place: _Place, detail: ErrorDetails) -> tuple[Keys, str]:
    kind, value, context, keys = detail["type"], detail["input"], detail.get("ctx", {}), place.keys
    if kind == "extra_forbidden":
        # `{token:abc}` is one key, with the secret in it.
        name, *rest = re.split(r"[:=\s]", str(keys[-1]).strip(), maxsplit=1)
        valid = [key for owner in place.owners for key in _fields(owner)]
        if rest:
            near = did_you_mean(name, valid)
            return (*keys[:-1], f"{name}..."), f"unknown key.{near} Write 'key: value', with a space after the colon."
        return keys, f"unknown key.{did_you_mean(name[:80], valid) or _listed(valid)}"
    if kind in {"union_tag_invalid", "union_tag_not_found"}:
        name = context["discriminator"].strip("'")
        keys = (*keys, name) if name.isidentifier() else keys
        if kind == "union_tag_not_found":
            return keys, _WORDING["missing"] if name.isidentifier() else "not one of the forms that this key takes"
        return keys, _one_of(context["expected_tags"], context["tag"])
    if kind in {"literal_error", "enum"}:
        return keys, _one_of(context["expected"], value)
    if kind == "string_type":
        return keys, "expected text; put it in quotes" if isinstance(value, int | float) else "expected text"
    message = detail["msg"].removeprefix("Value error, ").removeprefix("Assertion failed, ")
    message = re.sub(r"^Input should be ", "expected " if _misfit(detail) else "must be ", message)
    return keys, _WORDING.get(kind) or Secrets().clean_error(message[:500])


def _listed(valid: list[str]) -> str:
    return f" The keys here are {', '.join(dict.fromkeys(valid))}." if 0 < len(valid) <= 12 else ""


def _one_of(expected: str, value: object) -> str:
    near = did_you_mean(value[:80], re.findall(r"'([^']*)'", expected)) if isinstance(value, str) else ""
    return f"expected one of {expected.replace(' or ', ', ')}{'.' if near else ''}{near}"


def _locate(model: type[BaseModel], data: Any, location: Keys) -> _Place:
    """Follow an error's location through the types, which alone tell a key from the tag of a union's member."""
    keys: list[str | int] = []
    unions: list[Keys] = []
    owners: list[Any] = []
    types: list[Any] = [model]
    for part in location:
        if members := [member for kind in types for member in _members(kind)]:
            types = [member for member in members if _is_tagged(member, str(part))]
            types = types or [member for member in members if _members(member)] or members
            unions.append(tuple(keys))
        elif part != "[key]":
            owners, types = types, [inner for kind in types for inner in _inside(kind, part)]
            items = dict(enumerate(data)) if isinstance(data, list | tuple) else data
            if isinstance(items, Mapping) and part in items:
                keys.append(part)
                data = items[part]
            elif isinstance(part, str):  # an index that the data lacks is one value standing for a list of one
                keys.append(part)
                data = None
    return _Place(tuple(keys), owners, tuple(unions))


def _bare(kind: Any) -> Any:
    """A type without its annotations, its alias and its `| None`."""
    if get_origin(kind) is Annotated:
        return _bare(get_args(kind)[0])
    if get_origin(kind) in (Union, UnionType):
        members = [member for member in get_args(kind) if member is not NoneType]
        return _bare(members[0]) if len(members) == 1 else kind
    return _bare(kind.__value__) if type(kind).__name__ == "TypeAliasType" else kind


def _members(kind: Any) -> list[Any]:
    members = get_args(kind) if get_origin(kind) in (Union, UnionType) else ()
    return [_bare(member) for member in members if member is not NoneType]


def _fields(kind: Any) -> dict[str, Any]:
    if isinstance(kind, type) and issubclass(kind, BaseModel):
        return {
            field.validation_alias if isinstance(field.validation_alias, str) else name: _bare(field.annotation)
            for name, field in kind.model_fields.items()
        }
    return {}


def _is_tagged(member: Any, tag: str) -> bool:
    if not (fields := _fields(member)):
        return get_origin(member) in (dict, list, tuple) and tag.startswith(f"{get_origin(member).__name__}[")
    literals = (str(value) for kind in fields.values() if get_origin(kind) is Literal for value in get_args(kind))
    return member.__name__ in re.findall(r"\w+", tag) or tag in literals


def _inside(kind: Any, part: str | int) -> Sequence[Any]:
    if fields := _fields(kind):
        return [fields[part]] if isinstance(part, str) and part in fields else []
    inner = [_bare(argument) for argument in get_args(kind) if argument is not ...]
    if get_origin(kind) is tuple and len(inner) > 1 and isinstance(part, int):
        return inner[part : part + 1]
    return inner[-1:]
