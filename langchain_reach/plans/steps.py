"""Carrying out one step: fill in its references, and make its calls."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, Protocol

from langchain_reach.core.errors import ErrorKind, ToolFailure
from langchain_reach.core.templates import Unresolved, references, render
from langchain_reach.plans.conditions import holds
from langchain_reach.plans.plan import ITEM, Step
from langchain_reach.plans.records import Record, failed, passed_over
from langchain_reach.schemas.encoding import as_text, dumps
from langchain_reach.schemas.sketch import sketch
from langchain_reach.schemas.wording import shorten

_MOST_NAMED = 5
_TEXT_CHARS = 8_000


class Send(Protocol):
    def __call__(self, tool: str, args: Any, call_id: str, *, undo: bool = False) -> Awaitable[Record]:
        """Make a call. `call_id` is the same each time that this very call is made."""


def applies(step: Step, scope: Mapping[str, Any]) -> bool:
    if step.when is None:
        return True
    return holds(render(step.when.left, scope, as_text), step.when.op, render(step.when.right, scope, as_text))


def arguments_of(step: Step, scope: Mapping[str, Any], most_items: int) -> list[Any] | Record:
    """The arguments of each call that a step makes, or its record if it can make none.

    All are filled in before the first call, so a bad reference in the last item does not leave a job half done.
    """
    try:
        per_item = step.when and any(path[0] == ITEM for path in references([step.when.left, step.when.right]))
        if not per_item and not applies(step, scope):
            return passed_over(step.tool, "skipped", "Skipped: its condition was false.")
        items = [None] if step.for_each is None else render(step.for_each, scope, as_text)
        if not isinstance(items, list):
            raise ValueError(f"for_each needs a list, and {step.for_each} is none")
        if len(items) > most_items:
            raise ValueError(f"for_each has {len(items)} items, and limits.for_each_items is {most_items}")
        scopes = [each for item in items if (each := {**scope, ITEM: item}) and (not per_item or applies(step, each))]
    except (Unresolved, ValueError) as error:
        return failed(step.tool, ToolFailure(ErrorKind.REJECTED, f"Nothing was sent: {error}."))
    try:
        return [render(step.args, each, as_text) for each in scopes]
    except Unresolved as error:
        return failed(step.tool, ToolFailure(ErrorKind.INVALID_ARGUMENTS, f"Nothing was sent: {error}."))


async def make_calls(
    items: list[Record | None], call: Callable[[int], Awaitable[Record]], at_once: int, *, stop_at_failure: bool
) -> None:
    """Fill the gaps in `items`. Calls that are under way finish before an exception leaves."""
    gaps = iter([index for index, item in enumerate(items) if item is None])

    async def work() -> None:
        for index in gaps:
            items[index] = record = await call(index)
            if stop_at_failure and record["status"] != "done":
                return

    workers = min(at_once, len(items))
    if workers <= 1:
        return await work()
    for outcome in await asyncio.gather(*(work() for _ in range(workers)), return_exceptions=True):
        if outcome is not None:
            raise outcome
    return None


def summed_up(step: Step, items: list[Record | None]) -> Record:
    """The record of a step whose calls are over."""
    if step.for_each is None and items[0]:
        return items[0]
    made = [item for item in items if item]
    bad = [item for item in made if item["status"] != "done"]
    rows = [{"args": item.get("args"), "result": item.get("value")} for item in made if item["status"] == "done"]
    notes = dict.fromkeys(note for item in made for note in item.get("warnings", ()))
    parts = [
        f"{len(rows)} of {len(items)} calls succeeded.",
        *(f"{dumps(sketch(item.get('args'), 200))}: {shorten(item['text'], 300)}" for item in bad[:_MOST_NAMED]),
        *list(notes)[:_MOST_NAMED],
        dumps(sketch(rows, _TEXT_CHARS)),
    ]
    record: Record = {"tool": step.tool, "status": "done", "text": " ".join(parts), "items": items}
    record |= {"writes": True} if any(item.get("writes") for item in made) else {}
    return record | {"status": "failed", "error": bad[0]["error"], "achieved": bool(rows)} if bad else record
