"""`args: {order_id: string, "lang?": {enum: [en, zh]}}` as a JSON Schema."""

from collections.abc import Mapping
from typing import Any

from langchain_reach.core.errors import did_you_mean

_TYPES = ("string", "integer", "number", "boolean", "array", "object", "null")
_PYTHON_NAMES = {
    "str": "string",
    "int": "integer",
    "float": "number",
    "bool": "boolean",
    "list": "array",
    "dict": "object",
}


def expand_args(args: Mapping[str, Any]) -> dict[str, Any]:
    """A name ending in `?` is optional. A value is a type's name or a JSON Schema."""
    properties = {name.removesuffix("?"): _schema(name, value) for name, value in args.items()}
    if len(properties) < len(args):
        raise ValueError("an argument is listed both with and without '?'")
    return {"type": "object", "properties": properties, "required": [name for name in args if not name.endswith("?")]}


def _schema(name: str, value: Any) -> dict[str, Any]:
    if isinstance(value, Mapping):
        return dict(value)
    kind = value.__name__ if isinstance(value, type) else value
    if isinstance(kind, str) and (kind := _PYTHON_NAMES.get(kind, kind)) in _TYPES:
        return {"type": kind}
    near = did_you_mean(value, _TYPES)
    raise ValueError(f"argument {name!r} needs a JSON Schema or one of {', '.join(_TYPES)}, not {value!r}.{near}")
