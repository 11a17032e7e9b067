"""What a model is shown: which tools, and each in what form."""

from collections.abc import Iterable, Sequence
from typing import Any
from weakref import WeakKeyDictionary

from langchain_reach.core.selection import Selection
from langchain_reach.core.spec import ToolSpec
from langchain_reach.schemas.portable import portable_description, portable_schema

#: Past this many tools, a model is shown `reach_search` and what it has found.
MOST_SHOWN = 40

_views: WeakKeyDictionary[ToolSpec, tuple[str, dict[str, Any]]] = WeakKeyDictionary()


def view_of(spec: ToolSpec) -> tuple[str, dict[str, Any]]:
    """The portable description and schema."""
    if spec not in _views:
        _views[spec] = (portable_description(spec.description), portable_schema(spec.input_schema))
    return _views[spec]


def is_visible(spec: ToolSpec, only: Selection | None) -> bool:
    """An `on_request` tool is shown unasked only where `only=` spells out its name."""
    named = only is not None and (spec.name in only.patterns or spec.declared_name in only.patterns)
    return named or spec.policy.visibility == "always"


def to_show(offered: Sequence[ToolSpec], only: Selection | None, found: Iterable[str]) -> tuple[list[ToolSpec], bool]:
    """The tools to show, given the names that searches have found, latest first; and whether to offer search."""
    shown = [spec for spec in offered if is_visible(spec, only)]
    if len(shown) > MOST_SHOWN:
        shown = []
    if len(shown) == len(offered):
        return shown, False
    rest = {spec.name: spec for spec in offered} | dict.fromkeys(spec.name for spec in shown)
    latest = [spec for name in dict.fromkeys(found) if (spec := rest.get(name))][:MOST_SHOWN]
    return shown + latest[::-1], True


def summary_line(spec: ToolSpec) -> str:
    """A tool in one line, such as `refund(order_id: string, cents?: integer) [write] Refund an order.`"""
    description, schema = view_of(spec)
    required = schema.get("required", ())
    arguments = ", ".join(
        f"{name}{'' if name in required else '?'}: {_type_of(member)}"
        for name, member in schema.get("properties", {}).items()
    )
    marks = [*(["write"] if spec.writes else []), *(["approval"] if spec.policy.approval else [])]
    first_paragraph = " ".join(description.split("\n\n")[0].split())[:200]
    return f"{spec.name}({arguments}){''.join(f' [{mark}]' for mark in marks)} {first_paragraph}"


def _type_of(schema: dict[str, Any]) -> str:
    if 0 < len(schema.get("enum", ())) <= 8:
        return "|".join(map(str, schema["enum"]))
    if schema.get("type") == "array":
        return f"[{_type_of(schema.get('items', {}))}]"
    kinds = [_type_of(option) for option in schema.get("anyOf", ())] or [str(schema.get("type", "any"))]
    return "|".join(dict.fromkeys(kinds))
