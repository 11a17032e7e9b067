"""For a call that needs its answer, such as a plan's step: wait for a pending request until the deadline."""

import asyncio
from concurrent.futures import CancelledError

from langchain_reach.core.call import Call
from langchain_reach.core.errors import ErrorKind, ToolFailure
from langchain_reach.core.result import Reply
from langchain_reach.pipeline.catalog.tool import Tool
from langchain_reach.pipeline.services import Step
from langchain_reach.runtime.threads import wait


def await_answer(tool: Tool, then: Step) -> Step:
    if not (tool.system.declared_as_target or tool.operation.delegates):
        return then

    async def step(call: Call) -> Reply:
        earlier = call.running
        try:
            return await then(call)
        except ToolFailure as failure:
            running, pending = call.running, failure
            if not call.needs_answer or failure.kind is not ErrorKind.PENDING or not running or running is earlier:
                raise
        try:
            async with asyncio.timeout(call.deadline - tool.services.clock.monotonic()):
                reply = await wait(running)
        except (TimeoutError, CancelledError):  # the second means that the connector was closed
            raise pending from None
        except ToolFailure:
            call.running = earlier
            raise
        except BaseException:
            call.in_doubt |= tool.spec.writes
            raise
        call.running = earlier
        return reply

    return step
