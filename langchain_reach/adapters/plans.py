"""The way in for a plan."""

import asyncio
from typing import Any

from langchain_core.runnables import RunnableConfig

from langchain_reach.adapters.access import Access
from langchain_reach.adapters.callbacks import without_run
from langchain_reach.adapters.checkpoints import Checkpoints
from langchain_reach.core.call import Call
from langchain_reach.core.result import Result
from langchain_reach.plans.check import Checker
from langchain_reach.plans.outcome import PlanResult, run_plan
from langchain_reach.runtime.graph_config import DURABILITY, can_pause, runtime_of

_PAUSES = [0.001 * 2**times for times in range(13)]  # 8 s in all


def checker_of(access: Access, config: RunnableConfig) -> Checker:
    return Checker(access.gateway, access.caller(config), access.only)


async def until_saved(config: RunnableConfig) -> None:
    """Wait for the checkpoint that this step started from.

    By default LangGraph runs a step while the one before is still being saved. A crash just after a write would
    then lose the results that it was made from, and the resumed run could make it again with other arguments.
    """
    configurable = config.get("configurable", {})
    if can_pause(config) and configurable.get(DURABILITY, "async") == "async":
        checkpoints = Checkpoints(configurable, runtime_of(config).execution_info.checkpoint_id)
        for pause in _PAUSES:
            if await checkpoints.is_saved(checkpoints.here):
                return
            await asyncio.sleep(pause)


async def call_step(
    access: Access, tool: str, args: Any, config: RunnableConfig, *, undo: bool, approved: bool = False, **place: Any
) -> tuple[Call, Result]:
    """`place` is passed to `Access.prepare`."""
    call = access.prepare(tool, args, without_run(config), **place)
    call.approved = approved
    if undo:
        call.only = None  # the operator declared it, and no model chose it
    call.needs_answer = True
    return call, (await access.run(call))[0]


async def run(access: Access, plan: Any, config: RunnableConfig, thread: object, *, approved: bool) -> PlanResult:
    async def call(tool: str, args: Any, call_id: str, undo: bool) -> Result:
        place = {"call_id": call_id, "thread": thread}
        return (await call_step(access, tool, args, config, undo=undo, approved=approved, **place))[1]

    return await run_plan(plan, checker_of(access, config), call, can_approve=approved or can_pause(config))
