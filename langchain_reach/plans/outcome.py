"""Running a whole plan with no model."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from langchain_reach.core.errors import ToolFailure
from langchain_reach.core.result import Result
from langchain_reach.plans.check import Checker
from langchain_reach.plans.drawing import outcome_html
from langchain_reach.plans.plan import Plan, refusal
from langchain_reach.plans.records import UNDONE, Record, calls_of, record_of, value_of
from langchain_reach.plans.run import Run
from langchain_reach.schemas.encoding import to_data


@dataclass(frozen=True)
class PlanResult:
    """
    Attributes:
        ok: Whether every step succeeded or was skipped by a condition.
        results: For each step that ran, by id. The value of a step with `for_each` is a list.
        undone: The writes that were taken back, in that order. One of several calls is named like `holds[2]`.
        not_undone: Why each other write of a failed atomic plan still stands, or may.
        skipped: Why each other step did not run.
        plan: The plan as it was run.
    """

    ok: bool
    results: dict[str, Result]
    undone: list[str]
    not_undone: dict[str, str]
    skipped: dict[str, str]
    plan: Plan = field(repr=False)

    def _repr_html_(self) -> str:
        return outcome_html(self)


async def run_plan(
    data: Any, checker: Checker, call: Callable[[str, Any, str, bool], Awaitable[Result]], *, can_approve: bool
) -> PlanResult:
    """`call` takes the tool, the arguments, the call's id and whether it is an undo."""
    plan = checker.checked(data)
    problems = [
        f"step {step.id}: it needs a model's judgement, which create_team has" for step in plan.steps if not step.tool
    ]
    for step in () if can_approve else checker.need_approval(plan):
        problems.append(f"step {step.id}: a person must approve {step.tool}. Pass approved=True once one has")
    if problems:
        raise refusal(problems)
    made: dict[str, Result] = {}

    async def send(tool: str, args: Any, call_id: str, *, undo: bool = False) -> Record:
        made[call_id] = result = await call(tool, to_data(args), call_id, undo)
        return record_of(result, writes=getattr(checker.gateway.find(result.tool), "writes", False))

    run = Run(plan, {}, checker, send)
    while await run.wave():
        pass
    records = {step.id: run.records[step.id] for step in plan.steps}
    skipped = {name: each["text"] for name, each in records.items() if each["status"] in ("skipped", "not_run")}
    undoing = {name: how for each in reversed(records.values()) for name, how in each.get("undo", {}).items()}
    return PlanResult(
        ok=not run.failures,
        results={name: _result(name, record, made) for name, record in records.items() if name not in skipped},
        undone=[name for name, how in undoing.items() if how == UNDONE],
        not_undone={name: how for name, how in undoing.items() if how != UNDONE},
        skipped=skipped,
        plan=plan,
    )


def _result(name: str, record: Record, made: dict[str, Result]) -> Result:
    if name in made:
        return made[name]
    calls = [made[each] for each, _ in calls_of(name, record) if each in made]
    return Result(
        record["tool"],
        value=value_of(record) if "items" in record else None,
        text=record["text"],
        error=ToolFailure(**record["error"]) if "error" in record else None,
        warnings=list(dict.fromkeys(warning for each in calls for warning in each.warnings)),
        attempts=sum(each.attempts for each in calls),
    )
