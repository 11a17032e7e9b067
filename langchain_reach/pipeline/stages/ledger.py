"""Claim a write before it is sent, and record what became of it."""

from functools import partial

from langchain_reach.core.call import Call
from langchain_reach.core.errors import ErrorKind, StoreError, ToolFailure
from langchain_reach.core.result import Reply
from langchain_reach.pipeline.catalog.tool import Tool
from langchain_reach.pipeline.ledger import settling
from langchain_reach.pipeline.ledger.claiming import Request
from langchain_reach.pipeline.ledger.requests import request_for
from langchain_reach.pipeline.ledger.write import Write
from langchain_reach.pipeline.services import Step
from langchain_reach.pipeline.stages.nested import counted_by_enclosing


def ledger(tool: Tool, then: Step) -> Step:
    if not tool.spec.writes:
        return then
    services, spec = tool.services, tool.spec
    # Writes that could not be sent yet wait unclaimed, so that a crash leaves few in doubt.
    claims = services.slots(2 * spec.policy.concurrency, "claims", spec.declared_name)

    async def step(call: Call) -> Reply:
        request = request_for(tool, call)
        call.replay_id = request.replay
        held = []
        try:
            with counted_by_enclosing(spec.name):
                for slots in (services.slots(1, "same", request.entry.same), claims):
                    if not await slots.acquire(call.deadline - services.clock.monotonic()):
                        raise await _give_up(tool, call, request)
                    held.append(slots)
                return await Write(tool, call, request).run(then)
        finally:
            for slots in held:
                slots.release()

    return step


async def _give_up(tool: Tool, call: Call, request: Request) -> ToolFailure:
    """A write that never reached the ledger may only say "not sent" if it has no past there."""
    try:
        past = await tool.services.ledger.apply(partial(settling.has_past, request=request))
    except StoreError:
        past = False
    if past:
        return ToolFailure(ErrorKind.OUTCOME_UNKNOWN, "The same write was started earlier, and may have happened.")
    return ToolFailure(ErrorKind.TIMEOUT, "Not sent: the deadline passed while earlier writes were being made.")
