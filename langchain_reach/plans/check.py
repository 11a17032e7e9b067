"""Checking a whole plan before any of it runs."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

from langchain_reach.core.caller import Caller
from langchain_reach.core.errors import ToolFailure, did_you_mean
from langchain_reach.core.gateway import Gateway
from langchain_reach.core.selection import Selection
from langchain_reach.core.spec import ToolSpec
from langchain_reach.core.templates import Path, references, whole_reference
from langchain_reach.pipeline.stages.approve import is_needed
from langchain_reach.pipeline.stages.authorize import admit
from langchain_reach.plans.conditions import holds
from langchain_reach.plans.literals import literals_of
from langchain_reach.plans.order import in_order
from langchain_reach.plans.plan import ITEM, Condition, Plan, Step, read_plan, refusal
from langchain_reach.schemas.shapes import Shape, shape_of
from langchain_reach.schemas.validation import schema_problem


@dataclass(frozen=True)
class Checker:
    """The rules for the plans of one caller, who may use `only` these tools."""

    gateway: Gateway
    caller: Caller | None = None
    only: Selection | None = None

    def spec(self, step: Step) -> ToolSpec | None:
        spec = self.gateway.find(step.tool or "")
        usable = spec and spec.name != "reach_call" and (self.only is None or spec in self.only)
        return spec if usable else None

    def writes(self, step: Step) -> bool:
        return (spec := self.spec(step)) is not None and spec.writes

    def checked(self, data: Any, finished: Collection[str] = ()) -> Plan:
        """The plan with its steps in order. It may refer to the `finished` steps of an earlier one."""
        plan = read_plan(data, self.gateway.limits)
        counts = Counter(step.id for step in plan.steps)
        problems = [f"{count} steps have the id {name!r}" for name, count in counts.items() if count > 1]
        if problems or ITEM in counts:
            raise refusal(problems or [f"the id {ITEM!r} is taken by for_each"])
        steps = {step.id: step for step in in_order(plan.steps, self.writes)}
        for step in steps.values():
            found = [*self._of_call(step), *self._of_control(step), *self._of_references(step, steps, finished)]
            problems += [f"step {step.id}: {problem}" for problem in dict.fromkeys(found)]
        if problems:
            raise refusal(problems)
        return Plan(steps=list(steps.values()), atomic=plan.atomic)

    def need_approval(self, plan: Plan) -> list[Step]:
        """The steps of a checked plan that are sure to ask a person if they run."""
        return [step for step in plan.steps if (spec := self.spec(step)) and self._asks(spec, step.args)]

    def _asks(self, spec: ToolSpec, args: dict[str, Any]) -> bool:
        test = spec.policy.approval
        if isinstance(test, bool):
            return test
        unknown = [name for name, value in args.items() if any(references(value))]
        if unknown and (callable(test) or "@" in test or "*" in test or any(name in test for name in unknown)):
            return False
        if not unknown:
            args = literals_of(spec, self.gateway.limits).check(args)[0]
        return is_needed(spec, {**args, **admit(spec, self.caller)})

    def _of_call(self, step: Step) -> Iterator[str]:
        if step.tool is None:
            if problem := schema_problem(step.expects or {}):
                yield f"expects is not a JSON Schema: {problem}"
        elif (spec := self.spec(step)) is None:
            names = (each.name for each in self.gateway.offered(self.caller, self.only))
            yield f"there is no tool {step.tool!r}.{did_you_mean(step.tool, names)}"
        else:
            try:
                admit(spec, self.caller)
            except ToolFailure as denial:
                yield denial.message
                return
            if not (self.gateway.enabled(spec) or spec.policy.fallback):
                yield f"{spec.name} is switched off"
            args = {name: value for name, value in step.args.items() if name not in spec.injected}
            yield from literals_of(spec, self.gateway.limits).problems(args)

    def _of_control(self, step: Step) -> Iterator[str]:
        if isinstance(step.for_each, str) and not whole_reference(step.for_each):
            yield "for_each must be a list, or one reference to a list"
        if step.when and not any(references([step.when.left, step.when.right])):
            try:
                holds(step.when.left, step.when.op, step.when.right)
            except ValueError as error:
                yield f"{error}: a result is written as {{{{step.field}}}}"

    def _of_references(self, step: Step, steps: dict[str, Step], finished: Collection[str]) -> Iterator[str]:
        source = whole_reference(step.for_each)
        if any(path[0] == ITEM for path in references(step.for_each)):
            yield f"for_each cannot use {{{{{ITEM}}}}}"
            return
        for path in step.references():
            try:
                if path[0] == ITEM and step.for_each is None:
                    raise ValueError("only a step with for_each has an item")
                if path[0] != ITEM and path[0] not in steps and path[0] not in finished:
                    raise ValueError(f"there is no step {path[0]!r}. The steps are {', '.join([*finished, *steps])}")
                shape = self._shape_at((*source, "0", *path[1:]) if source and path[0] == ITEM else path, steps)
                if path == source and shape and "array" not in shape.allowed:
                    raise ValueError("for_each needs a list, and this is none")
                if shape and step.when and path == whole_reference(step.when.left):
                    _check_comparison(shape, step.when)
            except ValueError as error:
                yield f"{{{{{'.'.join(path)}}}}}: {error}"

    def _shape_at(self, path: Path, steps: dict[str, Step]) -> Shape | None:
        """What the schemas say of the value at a path. Raises `ValueError` if they say that there is none."""
        if (step := steps.get(path[0])) is None:
            return None
        spec, parts = self.spec(step), path[1:]
        schema = spec.output_schema if spec else None if schema_problem(step.expects) else step.expects
        if step.for_each is not None:
            if parts and not _is_index(parts[0]):
                raise ValueError(f"{step.id} has for_each, so its result is a list")
            schema, parts = schema if parts else None, parts[1:]
        if not schema:
            return None
        shape = shape_of(schema)
        for part in parts:
            if "array" in shape.allowed and _is_index(part):
                shape = shape.item(abs(int(part)))
            elif "object" not in shape.allowed:
                hint = "a list: use for_each, or an index such as .0" if "array" in shape.allowed else "no object"
                raise ValueError(f"{part!r} is asked of what is {hint}")
            elif part in shape.properties:
                shape = shape.child(part)
            elif shape.open or shape.patterns or not shape.properties:
                return None
            else:
                raise ValueError(f"there is no field {part!r}, only {', '.join(list(shape.properties)[:20])}")
        return shape


def _check_comparison(shape: Shape, when: Condition) -> None:
    """A test that can never match would send, or hold back, a write whatever the result."""
    if when.op not in ("==", "!=") or not isinstance(when.right, str) or any(references(when.right)):
        return
    kinds = shape.allowed.keys() - {"null"}
    if kinds and kinds <= {"object", "array"} and when.right.lower() != "null":
        raise ValueError(f"it is a whole {min(kinds)}, so it is never {when.right!r}: name one of its fields")
    choices = shape.allowed["string"] if kinds == {"string"} else None
    if choices and when.right not in (*choices, "null"):
        raise ValueError(f"it is never {when.right!r}, only {', '.join(choices[:20])}")


def _is_index(part: str) -> bool:
    return len(part) < 12 and part.removeprefix("-").isdecimal()
