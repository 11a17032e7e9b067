"""What a planner's plan must pass before the executor gets it: the plan's own check, and those for a model's faults."""

import re
from collections.abc import Iterator
from typing import Any

from langchain_reach.core.errors import ReachError
from langchain_reach.core.templates import references
from langchain_reach.plans.check import Checker
from langchain_reach.plans.plan import Plan, read_plan, refusal
from langchain_reach.schemas.shapes import shape_of
from langchain_reach.team import examples, findings
from langchain_reach.team.facts.mentions import bare
from langchain_reach.team.repair import repaired
from langchain_reach.team.replanning import continued
from langchain_reach.team.state import TeamState

_IDENTIFIER = re.compile(r"(?:^|_)(?i:id|sku)$|[a-z]Id$")


def vetted(written: dict[str, Any], checker: Checker, state: TeamState, given: list[str]) -> dict[str, Any]:
    """The plan, repaired and without the steps that are finished. A `ReachError` tells the planner what to mend."""
    if "unreadable" in written or not written["steps"]:
        raise ReachError(written.get("unreadable", "Give steps, an answer or a question."))
    results, limits = state["results"], checker.gateway.limits
    finished = [name for name, record in results.items() if record["status"] == "done"]
    if isinstance(written["steps"], list) and len(written["steps"]) > limits.plan_steps:
        read_plan(written, limits)  # refuses it, before any time goes into repairs
    plan = checker.checked({**written, "steps": repaired(written["steps"], finished)}, finished)
    said = [*given, state["task"]["unfinished"], *(str(each.text) for each in state["messages"])]
    if problems := list(_guesses(plan, checker, " ".join([*said, findings.listed(results)]))):
        raise refusal(problems)
    skipped = {record["tool"] for record in results.values() if record["status"] == "skipped"}
    for step in plan.steps:
        if step.tool in skipped and step.when is None and checker.writes(step):
            raise ReachError(f"step {step.id}: {step.tool} was skipped by a condition, so it needs a when.")
    return {**plan.as_data(), "steps": continued(plan, state["plan"], results)}


def _guesses(plan: Plan, checker: Checker, known: str) -> Iterator[str]:
    """A problem for each identifier, not in the `known` text, that an earlier step looks up or an example has."""
    known = bare(known)
    sources: dict[str, str] = {}
    for step in plan.steps:
        if (spec := checker.spec(step)) is None:
            continue
        for name, value in step.args.items():
            if not isinstance(value, str | int) or any(references(value)):
                continue
            is_suspect = name in sources or (_IDENTIFIER.search(name) and examples.IDENTIFIER.fullmatch(str(value)))
            if is_suspect and bare(str(value)) not in known + bare(spec.description):
                found = f'"{{{{{sources[name]}.{name}}}}}"' if name in sources else ""
                hint = found and f" If it is the one that {sources[name]} finds, write {found}. Else ask the user."
                yield f"step {step.id}: no one gave the {name} {value!r}.{hint}"
        if spec.output_schema and not spec.writes and step.for_each is None:
            sources |= dict.fromkeys(filter(_IDENTIFIER.search, shape_of(spec.output_schema).properties), step.id)
