"""Fail some requests on purpose. The same seed fails the same ones."""

import itertools
import random

from langchain_reach.core.call import Call
from langchain_reach.core.errors import ErrorKind, ToolFailure
from langchain_reach.core.result import Reply
from langchain_reach.pipeline.catalog.tool import Tool
from langchain_reach.pipeline.services import Step

_MAY_HAVE_ARRIVED = ("timeout", "invalid_result")


def faults(tool: Tool, then: Step) -> Step:
    plan = tool.spec.policy.faults
    if plan is None:
        return then
    dice = random.Random(f"{plan.seed} {tool.spec.declared_name}")
    numbers = itertools.count()

    async def step(call: Call) -> Reply:
        is_chosen = dice.random() < plan.rate
        kind = dice.choice(plan.kinds) if next(numbers) < plan.first or is_chosen else None
        if plan.latency:
            await tool.services.clock.sleep(plan.latency)
        if kind is None:
            return await then(call)
        if kind == "dropped":
            await then(call)
            raise ToolFailure(ErrorKind.UNAVAILABLE, "Injected fault: the answer was lost.", sent=True)
        call.attempts += 1
        raise ToolFailure(kind, f"Injected fault: {kind}.", sent=kind in _MAY_HAVE_ARRIVED)

    return step
