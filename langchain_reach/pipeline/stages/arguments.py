"""Check the arguments, and repair those that have one reading."""

from langchain_reach.core.call import Call
from langchain_reach.core.result import Reply
from langchain_reach.pipeline.catalog.tool import Tool
from langchain_reach.pipeline.services import Step
from langchain_reach.schemas.arguments import Arguments


def arguments(tool: Tool, then: Step) -> Step:
    check = Arguments(tool.spec.input_schema, tool.services.limits).check

    async def step(call: Call) -> Reply:
        call.args, repairs = check(call.args)
        call.repairs += repairs
        return await then(call)

    return step
