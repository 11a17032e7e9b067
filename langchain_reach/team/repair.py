"""Repairing a model's plan where there is only one reading. What is left is for the plan's check to name."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from langchain_reach.plans.plan import ITEM
from langchain_reach.schemas.loose_json import parse_value
from langchain_reach.schemas.masking import map_text

_HEAD = re.compile(r"\{\{([^{}.\[\]]*)")
_ALMOST = re.compile(r"\s*\$?(\{{0,3})\s*(([\w-]+)(?:\.[\w-]+|\[-?\d+\])*)\s*\}{0,3}\s*")
_TEMPLATES = ("args", "for_each", "when", "judge")


def repaired(steps: Any, finished: Collection[str] = ()) -> Any:
    """The steps with clean ids, and with references in their proper form."""
    steps = _unquoted(steps)
    if not isinstance(steps, list) or not all(isinstance(step, Mapping) for step in steps):
        return steps
    steps = [{key: value for key, value in step.items() if value not in (None, "", {})} for step in steps]
    given = [_clean(step.get("id", "")) for step in steps]
    mentioned = " ".join(str(step.get(key, "")) for step in steps for key in _TEMPLATES)
    names: list[str] = []
    for name in given:
        # Of two steps with one id, either may take another if nothing refers to them.
        clash = name in names and not re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", mentioned, re.IGNORECASE)
        names.append(free_id({*given, *names, *finished}) if clash or not name else name)
    known = {*names, *finished, ITEM}
    return [_step({**step, "id": name}, known) for step, name in zip(steps, names, strict=True)]


def free_id(taken: Collection[str]) -> str:
    return next(name for number in range(1, len(taken) + 2) if (name := f"s{number}") not in taken)


def renamed(step: Mapping[str, Any], names: Mapping[str, str]) -> dict[str, Any]:
    """A step whose references lead to other ids."""

    def rename(text: str) -> str:
        return _HEAD.sub(lambda head: "{{" + names.get(head[1].strip(), head[1]), text)

    return {key: map_text(value, rename) if key in _TEMPLATES else value for key, value in step.items()}


def _step(step: dict[str, Any], known: set[str]) -> dict[str, Any]:
    def braced(text: str, *, bare: bool = False) -> str:
        match = _ALMOST.fullmatch(text)
        # A bare `s1.sku` is a reference only where no text makes sense: `report.pdf` may be just that.
        if match and match[3] in known and (match[1] or bare):
            return "{{" + match[2] + "}}"
        return text

    if "args" in step:
        step["args"] = map_text(_unquoted(step["args"]), braced)
    if isinstance(step.get("for_each"), str):
        step["for_each"] = braced(step["for_each"], bare=True)
    if isinstance(when := step.get("when"), Mapping) and isinstance(when.get("left"), str):
        step["when"] = {**when, "left": braced(when["left"], bare=True)}
    folded: dict[str, list[str]] = {}
    for name in known:
        folded.setdefault(name.lower(), []).append(name)
    heads = {head.strip() for key in _TEMPLATES for head in _HEAD.findall(str(step.get(key, "")))} - known
    return renamed(step, {head: near[0] for head in heads if len(near := folded.get(_clean(head).lower(), [])) == 1})


def _clean(name: Any) -> str:
    return re.sub(r"[^\w-]", "", str(name))


def _unquoted(value: Any) -> Any:
    """Models that call tools sometimes send a list or an object as the text of its JSON."""
    try:
        return parse_value(value)[0] if isinstance(value, str) else value
    except ValueError:
        return value
