"""Paths, types and values in the words of a message, each of bounded length."""

from collections.abc import Iterable, Sequence
from decimal import Decimal
from itertools import islice
from typing import Any

from langchain_reach.schemas.encoding import dumps

Path = tuple[str | int, ...]
Problem = tuple[Path, str]

MOST_PROBLEMS = 20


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
