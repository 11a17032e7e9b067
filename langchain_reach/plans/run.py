"""Running a checked plan, one wave at a time.

A graph saves the records between waves. A wave is either all the reads that can run, each as soon as its inputs
exist, or one step that writes or pauses. So what such a step is given never changes when it is run again.
"""

import asyncio
from collections.abc import Callable
from typing import Any

from langchain_reach.core.errors import ErrorKind, ToolFailure
from langchain_reach.plans.check import Checker
from langchain_reach.plans.order import waits
from langchain_reach.plans.plan import Plan, Step
from langchain_reach.plans.records import (
    OVER,
    Record,
    error_kind,
    failed,
    has_lost_items,
    passed_over,
    under_way,
    value_of,
    was_tried,
)
from langchain_reach.plans.steps import Send, arguments_of, make_calls, summed_up
from langchain_reach.plans.undo import undo_step
from langchain_reach.runtime.signals import is_graph_signal


class Run:
    """
    Args:
        records: By step id. Entries are replaced as steps go on, and never changed in place.
        saved: Whether the records outlive an interrupt, if the wave ends before it is raised.
        mendings: How often a step's refused arguments may be replaced.
        tell: Hears of each step's start, with None, and of its end, with its record.
    """

    def __init__(
        self,
        plan: Plan,
        records: dict[str, Record],
        checker: Checker,
        send: Send,
        *,
        saved: bool = False,
        mendings: int = 0,
        tell: Callable[[Step, Record | None], None] = lambda step, record: None,
    ) -> None:
        self.plan, self.records = plan, records
        self._checker, self._send, self._tell = checker, send, tell
        self._saved, self._mendings = saved, mendings
        self._waits = waits(plan.steps, checker.writes)

    @property
    def failures(self) -> list[str]:
        return [step.id for step in self.plan.steps if self._status(step.id) == "failed"]

    async def wave(self) -> bool:
        """False if there was nothing to do: the plan is over, or waits for a model."""
        ready = [step for step in self.ready() if step.tool]
        if any(map(self._is_plain, ready)):
            await self._reads()
        elif ready:
            await self._step(ready[0], alone=True)
        elif step := self._next_to_undo():
            await self._undo(step)
        else:
            return False
        return True

    def has_wave(self) -> bool:
        return any(step.tool for step in self.ready()) or self._next_to_undo() is not None

    def ready(self) -> list[Step]:
        """The steps that may start now. Those that never will get their record."""
        ready, failures = [], self.failures
        for step in self.plan.steps:
            status = self._status(step.id)
            if status in OVER or not all(self._status(each) in OVER for each in self._waits[step.id]):
                continue
            lacking = {self._status(each): each for each in step.needs()}
            cause = lacking.get("failed") or lacking.get("not_run")
            if "skipped" in lacking:
                self.finish(step, passed_over(step.tool, "skipped", f"Skipped, as {lacking['skipped']} was."))
            elif cause or (failures and (self.plan.atomic or self._checker.writes(step))):
                cause = cause or failures[0]
                state = "is still under way" if under_way(self.records[cause]) else "did not succeed"
                self.finish(step, passed_over(step.tool, "not_run", f"Not run, because {cause} {state}."))
            elif status != "refused":
                ready.append(step)
        return ready

    def arguments(self, step: Step) -> list[Any] | Record:
        try:
            scope = {name: value_of(self.records[name]) for name in step.needs()}
        except KeyError:
            why = "Nothing was sent: a large result that it uses is no longer kept."
            return failed(step.tool, ToolFailure(ErrorKind.REJECTED, why))
        return arguments_of(step, scope, self._checker.gateway.limits.for_each_items)

    def finish(self, step: Step, record: Record) -> None:
        self.records[step.id] = record = record | {"writes": True} if self._checker.writes(step) else record
        self._tell(step, record)

    def _status(self, name: str) -> str | None:
        return self.records.get(name, {}).get("status")

    def _is_plain(self, step: Step) -> bool:
        spec = self._checker.spec(step)
        pauses = (spec and spec.policy.approval is not False) or self.records.get(step.id, {}).get("pauses")
        return step.tool is not None and not self._checker.writes(step) and not (pauses and self._saved)

    async def _reads(self) -> None:
        tasks: dict[str, asyncio.Task[None]] = {}
        try:
            while True:
                for step in filter(self._is_plain, self.ready()):
                    if step.id not in tasks:
                        tasks[step.id] = asyncio.create_task(self._step(step, alone=False))
                if not (running := [task for task in tasks.values() if not task.done()]):
                    break
                await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in tasks.values():
                task.cancel()
        for error in [error for task in tasks.values() if (error := task.exception())]:
            raise error

    async def _step(self, step: Step, *, alone: bool) -> None:
        before = self.records.get(step.id, {})
        mended, calls = before.get("mended", 0), self.arguments(step)
        if isinstance(calls, dict):
            made = {key: before[key] for key in ("items", "kept", "writes", "achieved") if key in before}
            return self._conclude(step, calls | made, mended)
        spec, writes = self._checker.spec(step), self._checker.writes(step)
        if has_lost_items(before):
            why = "It was left half done for so long that its results are no longer kept."
            return self.finish(step, before | failed(step.tool, ToolFailure(ErrorKind.OUTCOME_UNKNOWN, why)))
        items: list[Record | None] = list(before.get("items") or [None] * len(calls))
        gaps = items.count(None)

        async def call(index: int) -> Record:
            call_id = step.id + ("" if step.for_each is None else f"[{index}]") + (f"~{mended}" if mended else "")
            return await self._send(step.tool or "", calls[index], call_id)

        self._tell(step, None)
        try:
            at_once = 1 if alone or spec is None else spec.policy.concurrency
            await make_calls(items, call, at_once, stop_at_failure=writes)
        except Exception as error:
            # Save what is finished first. The next wave meets the same question, with nothing to lose.
            worth_saving = not alone or (items.count(None) < gaps and (not writes or _asks_approval(error, step)))
            if not (self._saved and worth_saving and _is_interrupt(error)):
                raise
            started = passed_over(step.tool, "started", "Waiting for a person.")
            self.records[step.id] = started | {"items": items, "pauses": True, "mended": mended, "writes": writes}
            return None
        record = summed_up(step, items)
        # Arguments that a person wrote are not a model's to mend.
        edited = any(item and item.get("edited") for item in items)
        return self._conclude(step, record, self._mendings if edited else mended)

    def _conclude(self, step: Step, record: Record, mended: int) -> None:
        if error_kind(record) == ErrorKind.INVALID_ARGUMENTS and mended < self._mendings:
            record = record | {"status": "refused", "mended": mended}
        self.finish(step, record)

    def _next_to_undo(self) -> Step | None:
        for step in reversed(self.plan.steps) if self.plan.atomic and self.failures else ():
            if was_tried(record := self.records.get(step.id, {})) and "undo" not in record:
                return step
        return None

    async def _undo(self, step: Step) -> None:
        unfinished = next((name for name in self.failures if under_way(self.records[name])), None)
        record = self.records[step.id]
        self.finish(step, record | {"undo": await undo_step(step.id, record, unfinished, self._checker, self._send)})


def _is_interrupt(error: Exception) -> bool:
    return is_graph_signal(error) and type(error).__name__ == "GraphInterrupt"


def _asks_approval(error: Exception, step: Step) -> bool:
    """Unlike a function's own interrupt, an approval comes before anything of the call has happened."""
    question = error.args[0][0].value if _is_interrupt(error) else None
    return isinstance(question, dict) and str(question.get("tool_call_id")).startswith(f"{step.id}[")
