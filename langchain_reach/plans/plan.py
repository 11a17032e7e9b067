"""What a plan says."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal, Self

from pydantic import Field, ValidationError, model_validator

from langchain_reach.core.errors import PlanError
from langchain_reach.core.limits import Limits
from langchain_reach.core.model import Model
from langchain_reach.core.templates import Path, references
from langchain_reach.plans.drawing import plan_html, plan_text
from langchain_reach.schemas.intake import excess
from langchain_reach.schemas.wording import field

#: What a step with `for_each` calls the element that it is at.
ITEM = "item"

Operator = Literal["==", "!=", "<", "<=", ">", ">=", "in", "not in", "contains"]
_MOST_LISTED = 10


class Condition(Model):
    left: Any
    op: Operator
    right: Any


class Step(Model):
    """A call of `tool`, or a question for the executor's model to `judge`, whose answer must fit `expects`."""

    id: str = Field(pattern=r"^[\w-]{1,64}$")
    tool: str | None = None
    args: dict[str, Any] = Field(default_factory=dict)
    for_each: str | list[Any] | None = None
    when: Condition | None = None
    judge: str | None = None
    expects: dict[str, Any] | None = None

    @model_validator(mode="after")
    def _does_one_thing(self) -> Self:
        if (self.tool is None) == (self.judge is None):
            raise ValueError("a step has either a tool or a question to judge")
        if self.judge is not None and self.for_each is not None:
            raise ValueError("a step that judges takes no for_each: ask for a list instead")
        return self

    def references(self) -> Iterator[Path]:
        return references([self.args, self.for_each, self.judge, self.when and [self.when.left, self.when.right]])

    def needs(self) -> list[str]:
        """The steps whose results it uses."""
        return list(dict.fromkeys(path[0] for path in self.references() if path[0] != ITEM))


class Plan(Model):
    """Steps, in the order in which their writes happen. If an `atomic` plan fails, its writes are undone."""

    steps: list[Step]
    atomic: bool = False

    def as_data(self) -> dict[str, Any]:
        return self.model_dump(exclude_defaults=True)

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        # A notebook saves the plain text too, and `repr` holds every argument in full.
        return {"text/html": plan_html(self), "text/plain": plan_text(self)}


def read_plan(plan: Any, limits: Limits) -> Plan:
    """A `Plan` from a `Plan`, a mapping or a list of steps."""
    plan = {"steps": plan} if isinstance(plan, list | tuple) else plan
    if not isinstance(plan, Plan | Mapping):
        raise refusal([f"a plan is a Plan, a mapping with steps or a list of steps, not a {type(plan).__name__}"])
    steps = plan.steps if isinstance(plan, Plan) else plan.get("steps")
    if isinstance(steps, list | tuple) and len(steps) > limits.plan_steps:
        raise refusal([f"it has {len(steps)} steps, and limits.plan_steps is {limits.plan_steps}"])
    try:
        read = Plan.model_validate(plan)
    except ValidationError as error:
        raise refusal([f"{field(each['loc'], 'the plan')}: {each['msg']}" for each in error.errors()]) from None
    if problems := [f"step {step.id}: {problem}" for step in read.steps if (problem := _over_limit(step, limits))]:
        raise refusal(problems)
    return read


def _over_limit(step: Step, limits: Limits) -> str | None:
    """Asked before anything walks a step's values, which may be of any size and depth."""
    items = step.for_each if isinstance(step.for_each, list) else []
    if len(items) > limits.for_each_items:
        return f"for_each has {len(items)} items, and limits.for_each_items is {limits.for_each_items}"
    parts = [("arguments", step.args), ("when", step.when and dict(step.when)), *(("for_each", item) for item in items)]
    return next((f"{name}: {over}" for name, value in parts if (over := excess(value, limits))), None)


def refusal(problems: list[str]) -> PlanError:
    more = [f"and {len(problems) - _MOST_LISTED} more"] if len(problems) > _MOST_LISTED else []
    return PlanError("\n- ".join(["No step of the plan was run:", *problems[:_MOST_LISTED], *more]))
