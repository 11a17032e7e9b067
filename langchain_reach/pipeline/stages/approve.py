"""Get a person's decision, where one is needed."""

import inspect
from dataclasses import replace
from typing import Any

from langchain_reach.core.call import Call
from langchain_reach.core.errors import ErrorKind, ToolFailure
from langchain_reach.core.result import PERSON, Reply
from langchain_reach.core.spec import ToolSpec
from langchain_reach.pipeline.catalog.tool import Tool
from langchain_reach.pipeline.events import logger
from langchain_reach.pipeline.services import Step
from langchain_reach.schemas.digests import digest
from langchain_reach.schemas.encoding import dumps
from langchain_reach.schemas.expressions import evaluate


def approve(tool: Tool, then: Step) -> Step:
    spec = tool.spec
    if spec.policy.approval is False:
        return then

    async def step(call: Call) -> Reply:
        if call.approved or not is_needed(spec, call.sent_args):
            call.approval = "approved by the application" if call.approved else None
            return await then(call)
        what = digest(spec.declared_name, call.args)
        if call.scene and call.scene.declined(what):
            call.declined = what
            raise ToolFailure(ErrorKind.DECLINED, "A person has already refused this very call.")
        request = {
            "type": "tool_approval",
            "tool_call_id": call.call_id,
            "name": spec.name,
            "args": call.args,
            "description": f"Tool execution requires approval\n\nTool: {spec.name}\nArgs: {dumps(call.args)}",
        }
        decision = await call.scene.ask(what, request) if call.scene else None
        if decision is None:
            raise ToolFailure(
                ErrorKind.NEEDS_APPROVAL,
                f"A person must approve this call to {spec.name}, so nothing was sent. The application can ask "
                "in a graph that has a checkpointer, or pass approved=True to call().",
            )
        call.approval = decision["type"]
        if decision["type"] == "approve":
            return await then(call)
        if decision["type"] == "edit":
            return await _edited(tool, call, decision["edited_action"])
        reason = decision.get("message")
        if decision["type"] == "respond":
            notes = ("This write was not sent. A person answered in its place.",) if spec.writes else ()
            return Reply(reason, warnings=notes, text=str(reason), source=PERSON)
        call.declined = what
        raise ToolFailure(ErrorKind.DECLINED, f"A person refused this call{f': {reason}' if reason else '.'}")

    return step


def is_needed(spec: ToolSpec, args: dict[str, Any]) -> bool:
    """A test that cannot be decided, such as a comparison with a missing amount, asks."""
    test = spec.policy.approval
    if isinstance(test, bool):
        return test
    try:
        if isinstance(test, str):
            answer = evaluate(test, args)
            return answer is None or bool(answer)
        if inspect.iscoroutinefunction(test):
            raise TypeError("an approval test cannot be async")
        return bool(test(args))
    except Exception as error:
        logger.warning("The approval test of %s raised %s, so it needs approval", spec.name, type(error).__name__)
        return True


async def _edited(tool: Tool, call: Call, action: dict[str, Any]) -> Reply:
    """The person has approved the arguments they wrote. Another tool asks for its own approval."""
    edited = call.follow(action["name"], action["args"])
    edited.only, edited.key, edited.via, edited.write_group = call.only, call.key, call.via, call.write_group
    edited.approved = action["name"] in (tool.spec.name, tool.spec.declared_name)
    note = f"A person changed this call to {action['name']} with {dumps(action['args'])}. That is intended."
    try:
        reply = await tool.services.run(edited)
    except ToolFailure as failure:
        raise ToolFailure(failure.kind, f"{note} {failure.message}", failure.sent, failure.retry_after) from None
    finally:
        call.absorb(edited)
        call.in_doubt, call.running = edited.in_doubt, edited.running
        call.write_id, call.edited = edited.write_id, edited.edited or (edited.name, edited.args)
    return replace(reply, warnings=(note, *reply.warnings))
