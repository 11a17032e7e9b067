"""Hiding parts of a value while keeping its shape."""

import copy
import dataclasses
from collections import deque
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

from pydantic import BaseModel

from langchain_reach.core.secrets import MASK


def map_text(value: Any, change: Callable[[str], str]) -> Any:
    """Apply `change` to all text in containers, models and dataclasses. What it leaves alone is not copied."""
    seen: dict[int, tuple[Any, Any]] = {}

    def walk(item: Any) -> Any:
        if isinstance(item, str):
            return change(item)
        if item is None or isinstance(item, int | float | type):
            return item
        if id(item) not in seen:
            seen[id(item)] = (item, item)  # what a cycle finds
            seen[id(item)] = (item, _rebuilt(item, walk))
        return seen[id(item)][1]

    return walk(value)


def _rebuilt(item: Any, walk: Callable[[Any], Any]) -> Any:
    if isinstance(item, bytes | bytearray):
        text = item.decode("latin-1")
        return item if (changed := walk(text)) is text else changed.encode("latin-1")
    if isinstance(item, BaseException):  # a checkpoint keeps its repr
        text = repr(item)
        return item if (changed := walk(text)) is text else changed
    if isinstance(item, Mapping):
        given = list(item.items())
        pairs = [(walk(key), walk(member)) for key, member in given]
        same = all(new[0] is old[0] and new[1] is old[1] for new, old in zip(pairs, given, strict=True))
        return item if same else dict(pairs)
    if isinstance(item, list | tuple | set | frozenset | deque):
        members = [walk(member) for member in item]
        if all(new is old for new, old in zip(members, item, strict=True)):
            return item
        return tuple(members) if isinstance(item, tuple) else members
    if isinstance(item, BaseModel):
        fields = dict(item)
        return item if (changed := walk(fields)) is fields else item.model_copy(update=changed)
    if names := _field_names(item):
        fields = {name: getattr(item, name, None) for name in names}
        if (changed := walk(fields)) is not fields:
            item = copy.copy(item)
            for name, member in changed.items():
                object.__setattr__(item, name, member)
    return item


def _field_names(item: Any) -> list[str]:
    if dataclasses.is_dataclass(item):
        return [field.name for field in dataclasses.fields(item)]
    return ["arg"] if type(item).__name__ == "Send" else []  # LangGraph's, inside a `Command`


def field_values(data: Any, names: Collection[str], inside: bool = False) -> Iterator[str]:
    """The text of the members of these names, which a server may echo in an error."""
    if isinstance(data, dict):
        for key, member in data.items():
            yield from field_values(member, names, inside or key in names)
    elif isinstance(data, list):
        for member in data:
            yield from field_values(member, names, inside)
    elif inside and data is not None and not isinstance(data, bool):
        yield str(data)


def mask_fields(data: Any, names: Collection[str]) -> Any:
    """JSON data with the members of these names masked, at any depth."""
    if names and isinstance(data, dict):
        return {key: MASK if key in names else mask_fields(member, names) for key, member in data.items()}
    if names and isinstance(data, list):
        return [mask_fields(member, names) for member in data]
    return data
