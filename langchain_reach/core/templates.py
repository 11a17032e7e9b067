"""`{{a.b[0]}}` references inside JSON data, as `bind`, requests, fallbacks and plans use them."""

import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from langchain_reach.core.errors import ReachError

Path = tuple[str, ...]

_REFERENCE = re.compile(r"\{\{([^{}]*)\}\}")
_PART = re.compile(r"[^.\[\]]+")


class Unresolved(ReachError):
    """A reference leads nowhere."""

    def __init__(self, path: Path, depth: int, there: Any) -> None:
        self.path = path
        self.depth = depth
        if isinstance(there, Mapping):
            has = f"has {', '.join(map(str, list(there)[:20])) or 'no fields'}"
        elif isinstance(there, list | tuple):
            has = f"is a list of {len(there)}"
        else:
            has = "is null" if there is None else "has no fields"
        owner = ".".join(path[:depth]) or "the template"
        super().__init__(f"{{{{{'.'.join(path)}}}}} leads nowhere: {owner} {has}")


def _path(text: str) -> Path:
    return tuple(part.strip() for part in _PART.findall(text.strip())) or ("",)


def whole_reference(template: Any) -> Path | None:
    """The path of a string that is one reference and nothing else."""
    match = _REFERENCE.fullmatch(template) if isinstance(template, str) else None
    return _path(match[1]) if match else None


def references(template: Any) -> Iterator[Path]:
    """The path of every reference in the values of a template."""
    if isinstance(template, str):
        yield from map(_path, _REFERENCE.findall(template))
    elif isinstance(template, Mapping | list | tuple):
        for item in template.values() if isinstance(template, Mapping) else template:
            yield from references(item)


def lookup(path: Path, scope: Mapping[str, Any]) -> Any:
    """Follow a path through mappings and lists. Attributes are never read."""
    value: Any = scope
    for depth, part in enumerate(path):
        if isinstance(value, Mapping) and part in value:
            value = value[part]
        elif isinstance(value, list | tuple) and _is_index(part) and -len(value) <= int(part) < len(value):
            value = value[int(part)]
        else:
            raise Unresolved(path, depth, value)
    return value


def _is_index(part: str) -> bool:
    return len(part) < 12 and part.removeprefix("-").isdecimal()


def render(
    template: Any,
    scope: Mapping[str, Any],
    as_text: Callable[[Any], str],
    optional: Callable[[Unresolved], bool] | None = None,
) -> Any:
    """Fill a template. A reference that is a whole string keeps its type, and what is filled in is never searched.

    Args:
        as_text: Spells a value that stands inside a longer string.
        optional: Says whether a member whose reference leads nowhere is left out instead of raising `Unresolved`.
    """
    if isinstance(template, str):
        if "{{" not in template:
            return template
        if path := whole_reference(template):
            return lookup(path, scope)
        return _REFERENCE.sub(lambda match: as_text(lookup(_path(match[1]), scope)), template)
    if not isinstance(template, Mapping | list | tuple):
        return template
    members = {}
    for key, item in template.items() if isinstance(template, Mapping) else enumerate(template):
        try:
            members[key] = render(item, scope, as_text, optional)
        except Unresolved as error:
            if optional is None or not optional(error):
                raise
    return members if isinstance(template, Mapping) else list(members.values())
