"""Answer in the system's place, from a canned result or a recording. A call with no answer is an error."""

import copy
import inspect
from typing import Any

from langchain_reach.core.call import Call
from langchain_reach.core.caller import template_scope
from langchain_reach.core.errors import ErrorKind, ToolFailure
from langchain_reach.core.result import Reply
from langchain_reach.core.templates import Unresolved, render
from langchain_reach.pipeline.catalog.tool import Tool
from langchain_reach.pipeline.services import Step
from langchain_reach.pipeline.stages.tape import recorded_args
from langchain_reach.schemas.encoding import as_text, dumps


def mock(tool: Tool, then: Step) -> Step:
    if tool.spec.pretence is None:
        return then

    async def step(call: Call) -> Reply:
        call.attempts += 1
        return Reply(await _canned(tool, call)) if tool.spec.pretence == "mock" else _replayed(tool, call)

    return step


async def _canned(tool: Tool, call: Call) -> Any:
    answer = tool.spec.policy.mock
    if answer is None or isinstance(answer, bool):
        raise ToolFailure(ErrorKind.TOOL_ERROR, f"{tool.spec.name} is mocked but has no mock result; nothing was sent.")
    try:
        if not callable(answer):
            scope = {"args": call.sent_args, "caller": template_scope(call.caller)}
            return render(answer, scope, as_text, optional=lambda error: error.path[0] == "args")
        value = answer(copy.deepcopy(call.sent_args))
        return await value if inspect.isawaitable(value) else value
    except ToolFailure:
        raise
    except Exception as error:
        cause = error if isinstance(error, Unresolved) else f"{type(error).__name__}: {error}"
        raise ToolFailure(ErrorKind.TOOL_ERROR, f"The mock of {tool.spec.name} failed: {cause}") from None


def _replayed(tool: Tool, call: Call) -> Reply:
    replay, args = tool.services.modes.replay, recorded_args(tool, call)
    match replay.answer(tool.spec.declared_name, args):
        case Reply() as reply:
            return reply
        case ToolFailure() as failure:
            raise failure
    message = f"{replay.path.name} holds no call of {tool.spec.name} with {dumps(args)[:500]}; nothing was sent."
    raise ToolFailure(ErrorKind.TOOL_ERROR, message)
