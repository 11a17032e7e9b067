"""Answer `pending` for a read that would have to wait for a rate limit, and make it in the background."""

import contextvars

from langchain_reach.core.call import Call
from langchain_reach.core.errors import ErrorKind, ToolFailure
from langchain_reach.core.result import Reply
from langchain_reach.pipeline.catalog.tool import Tool
from langchain_reach.pipeline.services import Step
from langchain_reach.pipeline.traffic.refusals import WouldWait
from langchain_reach.runtime import background

_LONGEST_WAIT = 3600
_MOST_WAITING = 1000


def defer(tool: Tool, then: Step) -> Step:
    if tool.spec.writes or not tool.spec.policy.defer:
        return then
    waiting: set[object] = set()

    async def step(call: Call) -> Reply:
        call.may_wait = call.needs_answer or bool(call.via)  # what a fallback or verify reads is needed now
        try:
            return await then(call)
        except WouldWait as refusal:
            if call.may_wait or (refusal.retry_after or 0) > _LONGEST_WAIT or len(waiting) >= _MOST_WAITING:
                raise
            later = call.follow(call.name, call.args)
            later.bound, later.config = call.bound, None
            later.deadline = call.deadline + _LONGEST_WAIT
            call.running = background.start(_run(then, later), contextvars.Context())
            waiting.add(call.running)
            call.running.add_done_callback(waiting.discard)
            raise ToolFailure(ErrorKind.PENDING, "Queued behind a rate limit.", False, refusal.retry_after) from None

    return step


async def _run(then: Step, call: Call) -> Reply:
    return await then(call)
