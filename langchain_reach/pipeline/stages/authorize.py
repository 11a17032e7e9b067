"""May this caller use this tool? If so, fill in the arguments that are bound to the caller."""

from functools import partial
from typing import Any

from langchain_reach.core.call import Call
from langchain_reach.core.caller import Caller, template_scope
from langchain_reach.core.errors import ErrorKind, StoreError, ToolFailure
from langchain_reach.core.result import Reply
from langchain_reach.core.secrets import credentials_in, is_secret_name
from langchain_reach.core.spec import ToolSpec
from langchain_reach.core.templates import Unresolved, lookup, references, render
from langchain_reach.pipeline.catalog.tool import Tool
from langchain_reach.pipeline.ledger import settling
from langchain_reach.pipeline.ledger.requests import replay_id
from langchain_reach.pipeline.services import Step
from langchain_reach.schemas.arguments import Arguments
from langchain_reach.schemas.encoding import as_text, to_data


def authorize(tool: Tool, then: Step) -> Step:
    spec = tool.spec
    if not spec.policy.scopes and not spec.policy.bind:
        return then
    credentials = [
        path
        for name, template in spec.policy.bind.items()
        for path in references(template)
        if is_secret_name(path[-1]) or is_secret_name(name)
    ]

    async def step(call: Call) -> Reply:
        try:
            call.bound = admit(spec, call.caller)
        except ToolFailure as denial:
            if spec.writes and await _was_made(tool, call):
                message = f"This call may have been made before the run stopped, but now {denial.message}"
                raise ToolFailure(ErrorKind.OUTCOME_UNKNOWN, message) from None
            raise
        call.secrets += [as_text(lookup(path, {"caller": template_scope(call.caller)})) for path in credentials]
        call.secrets += credentials_in(call.bound)
        return await then(call)

    return step


async def _was_made(tool: Tool, call: Call) -> bool:
    """LangGraph does not keep the caller. A run resumed without one must not hear that its write did not happen."""
    if call.scene is None or not call.scene.resuming:
        return False
    try:
        args, _ = Arguments(tool.spec.input_schema, tool.services.limits).check(call.args)
        replay = replay_id(tool, call, args, peek=True)  # a denied call had no place in the first run's order
        return await tool.services.ledger.apply(partial(settling.was_made, replay=replay))
    except ToolFailure:
        return False
    except StoreError:
        return True


def admit(spec: ToolSpec, caller: Caller | None) -> dict[str, Any]:
    """The bound arguments for a caller who may use the tool. Raises `denied` for any other."""
    who = "this caller has none" if caller else "the call was made with no caller"
    if missing := spec.missing_scopes(caller):
        who = "this caller lacks it" if caller else who
        raise ToolFailure(ErrorKind.DENIED, f"{spec.name} needs the scope {' and '.join(missing)}, and {who}.")
    try:
        bound: dict[str, Any] = to_data(render(spec.policy.bind, {"caller": template_scope(caller)}, as_text))
    except Unresolved as error:
        raise ToolFailure(ErrorKind.DENIED, f"{spec.name} needs {'.'.join(error.path)}, and {who}.") from None
    return bound


def may_use(spec: ToolSpec, caller: Caller | None) -> bool:
    try:
        if spec.policy.scopes or spec.policy.bind:
            admit(spec, caller)
    except ToolFailure:
        return False
    return True
