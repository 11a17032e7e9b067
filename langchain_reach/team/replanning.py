"""A new plan for the same task keeps what is finished, and repeats no write."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from langchain_reach.core.errors import ErrorKind, ToolFailure
from langchain_reach.core.templates import references
from langchain_reach.plans.plan import Plan
from langchain_reach.plans.records import Record, error_kind, failed, in_doubt
from langchain_reach.schemas.encoding import canonical, dumps
from langchain_reach.team.repair import free_id, renamed

_CODE = re.compile(r"(?=.*[\d@])[\w.@:/+-]{1,128}", re.ASCII)
_NAMES_A_THING = re.compile(r"(?:^|_)(?i:id|sku|code|name|key)$|[a-z]Id$")


def may_replan(results: Mapping[str, Record]) -> bool:
    """Not after doubt, a person's no or an undo: another way to the same write is the last thing wanted then."""
    return not any(
        in_doubt(record) or "undo" in record or error_kind(record) == ErrorKind.DECLINED for record in results.values()
    )


def continued(plan: Plan, old: Mapping[str, Any] | None, results: Mapping[str, Record]) -> list[dict[str, Any]]:
    """The steps of a checked plan that are new, under ids that no earlier step has."""
    before = {step["id"]: step for step in (old or {}).get("steps", ())}
    taken = {*results, *(step.id for step in plan.steps)}
    names: dict[str, str] = {}
    steps = []
    for step in plan.as_data()["steps"]:
        step, name = renamed(step, names), step["id"]
        if name in results:
            if results[name]["status"] == "done" and before.get(name) == step:
                continue
            names[name] = step["id"] = free_id(taken)
            taken.add(step["id"])
        steps.append(step)
    return steps


def still_standing(
    results: Mapping[str, Record], old: Mapping[str, Any] | None, steps: Iterable[Mapping[str, Any]]
) -> dict[str, Record]:
    """The earlier results, less those of steps that achieved nothing and that the new steps try again."""
    planned = {step["id"]: step.get("args", {}) for step in (old or {}).get("steps", ())}
    kept, spare = {}, list(steps)
    for name, record in results.items():
        again = [step for step in spare if step.get("tool") == record["tool"]]
        if record.get("writes"):  # a payment to one account does not make up for a failed one to another
            args = record.get("args") or planned.get(name, {})
            again = [step for step in again if _may_be_alike(args, step.get("args", {}))]
        if record["status"] == "done" or record.get("achieved") or not again:
            kept[name] = record
        elif record.get("writes") and "for_each" not in again[0]:
            spare.remove(again[0])
    return kept


def _may_be_alike(old: Mapping[str, Any], new: Mapping[str, Any]) -> bool:
    first, second = _subject(old), _subject(new)
    pairs = [(first[name], second[name]) for name in first.keys() & second.keys()]
    return all(one == other or any(references([one, other])) for one, other in pairs)


def repeat_of(tool: str, args: Mapping[str, Any], earlier: Iterable[Record]) -> Record | None:
    """What a write gets in place of being sent, if an earlier plan for this task has made it or one like it."""
    alike = None
    for record in earlier:
        for name, made in (record["tool"], record.get("args")), *record.get("edited", ()):
            if name == tool and canonical(made) == canonical(args):
                return record | {"repeated": True}
            if name == tool and (made is None or _subject(made) == _subject(args)):
                alike = made or {}
    if alike is None:
        return None
    why = f"Not sent: {tool} has already been done for this request, with {dumps(alike)[:300]}."
    return failed(tool, ToolFailure(ErrorKind.REJECTED, why))


def _subject(args: Mapping[str, Any]) -> dict[str, str]:
    """What a write is about. A model that repeats one changes its wording or its amount, but not this."""
    return {
        name: str(value)
        for name, value in args.items()
        if _NAMES_A_THING.search(name) or (isinstance(value, str) and _CODE.fullmatch(value) and not value.isdigit())
    }
