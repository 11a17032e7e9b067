"""Refuse a tool that is switched off. Its fallback may still answer, and a replay still gets its outcome."""

from langchain_reach.core.call import Call
from langchain_reach.core.result import Reply
from langchain_reach.pipeline.catalog.tool import Tool
from langchain_reach.pipeline.services import Step
from langchain_reach.pipeline.traffic.refusals import disabled


def switch(tool: Tool, then: Step) -> Step:
    async def step(call: Call) -> Reply:
        if not tool.services.enabled(tool.spec):
            raise disabled(tool.spec.name)
        return await then(call)

    return step
