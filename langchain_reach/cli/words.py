"""A tool's arguments, from the words of a command line."""

import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from langchain_reach.core.errors import ReachError
from langchain_reach.schemas.encoding import loads
from langchain_reach.schemas.shapes import shape_of


def arguments_of(words: Sequence[str], schema: dict[str, Any]) -> dict[str, Any]:
    """Each word is `name=value`, `name:=JSON`, a JSON object, or `-` for one on standard input."""
    args: dict[str, Any] = {}
    for number, word in enumerate(words, 1):
        for name, value in _members(word, f"Argument {number}", schema).items():
            if name in args:
                raise ReachError(f"The argument {name} is given twice.")
            args[name] = value
    return args


def _members(word: str, label: str, schema: dict[str, Any]) -> dict[str, Any]:
    if word == "-" or word.lstrip().startswith("{"):
        data = _json(sys.stdin.buffer.read() if word == "-" else word, label)
        if isinstance(data, dict):
            return data
    name, equals, text = word.partition("=")
    if not (name and equals):
        raise ReachError(f"{label} is not name=value, name:=JSON or a JSON object.")
    if name.endswith(":"):
        return {name[:-1]: _json(text, name[:-1])}
    # Where text is allowed it stays text, so that an id of digits keeps its zeros.
    if "string" not in shape_of(schema).child(name).allowed:
        with suppress(ValueError):
            return {name: loads(text)}
    return {name: text}


def _json(text: str | bytes, label: str) -> Any:
    try:
        return loads(text)
    except ValueError as error:
        raise ReachError(f"{label} is not valid JSON: {error}") from None
