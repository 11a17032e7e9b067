"""Note each request of a call: where it went, when, and how it ended."""

from langchain_reach.core.call import Call
from langchain_reach.core.errors import ToolFailure
from langchain_reach.core.result import Reply
from langchain_reach.pipeline.catalog.tool import Tool
from langchain_reach.pipeline.services import Step


def observe(tool: Tool, then: Step) -> Step:
    name, now = tool.spec.name, tool.services.clock.monotonic

    async def step(call: Call) -> Reply:
        before, start, outcome, message = call.attempts, now(), "interrupted", None
        try:
            reply = await then(call)
        except ToolFailure as failure:
            outcome, message = failure.kind.value, failure.message
            raise
        else:
            outcome = "ok"
            return reply
        finally:
            if call.attempts > before:
                request = {
                    "tool": name,
                    "endpoint": tool.spec.pretence or call.endpoint or None,
                    "start": start - call.started,
                    "duration": now() - start,
                    "outcome": outcome,
                    "error": message,
                }
                call.tries.append(request)

    return step
