"""Identifiers that a planner made up in place of a reference, or copied from an example."""

import re
from collections.abc import Iterator

from langchain_reach.core.templates import references
from langchain_reach.plans.check import Checker
from langchain_reach.plans.plan import Plan
from langchain_reach.schemas.shapes import shape_of
from langchain_reach.team import examples
from langchain_reach.team.facts.mentions import bare

_IDENTIFIER = re.compile(r"(?:^|_)(?i:id|sku)$|[a-z]Id$")


def guesses(plan: Plan, checker: Checker, known: str) -> Iterator[str]:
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
