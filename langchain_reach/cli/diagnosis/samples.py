"""Which reads to try on a target. Never a write, and never one that a person must approve."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from langchain_reach.core.caller import Caller
from langchain_reach.core.spec import ToolSpec
from langchain_reach.pipeline.catalog.tool import Tool
from langchain_reach.pipeline.stages.authorize import may_use

# A read here takes messages from their readers, or sets an agent to work.
_ONLY_WHEN_ASKED = ("mqtt", "kafka", "agent")
_GUESSES = {"string": "1", "integer": 1, "number": 1, "boolean": False}
_MOST = 3


@dataclass(frozen=True)
class Sample:
    tool: Tool
    args: dict[str, Any]
    origin: Literal["given", "declared", "guessed"]


def objection(spec: ToolSpec) -> str | None:
    if spec.writes:
        return "is a write"
    if spec.policy.approval is not False:
        return "needs approval"
    return "is mocked or replayed" if spec.pretence else None


def samples_of(tools: Sequence[Tool], given: Mapping[str, dict[str, Any]], caller: Caller | None) -> list[Sample]:
    """Those that the user gave, else the few that are likeliest to answer and have a shape to check."""
    if asked := [Sample(tool, given[tool.spec.name], "given") for tool in tools if tool.spec.name in given]:
        return asked
    usable = (
        tool
        for tool in tools
        if not objection(tool.spec)
        and tool.system.connector.target.settings.protocol not in _ONLY_WHEN_ASKED
        and tool.services.enabled(tool.spec)
        and may_use(tool.spec, caller)
    )
    found = list(filter(None, map(_sample, usable)))
    return sorted(found, key=lambda each: (not has_shape(each.tool.spec), each.origin == "guessed"))[:_MOST]


def has_shape(spec: ToolSpec) -> bool:
    return bool(spec.output_schema or spec.policy.select)


def _sample(tool: Tool) -> Sample | None:
    schema, args, guessed = tool.spec.input_schema, {}, False
    for name in schema.get("required", ()):
        member = schema.get("properties", {}).get(name)
        if not isinstance(member, dict):
            return None
        listed = [each for key in ("examples", "enum") if isinstance(member.get(key), list) for each in member[key]]
        if known := [*(member[key] for key in ("const", "example", "default") if key in member), *listed]:
            args[name] = known[0]
        elif str(member.get("type")) in _GUESSES:
            args[name], guessed = _GUESSES[member["type"]], True
        else:
            return None
    return Sample(tool, args, "guessed" if guessed else "declared")
