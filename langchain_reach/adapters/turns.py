"""Making a model's turn, and the conversation before it, fit to go on from."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.runnables import RunnableConfig, ensure_config

from langchain_reach.adapters.access import Access
from langchain_reach.adapters.history import CUT_OFF, NOTE, is_cut_off
from langchain_reach.adapters.messages import tool_output
from langchain_reach.schemas.digests import digest
from langchain_reach.schemas.loose_json import parse_arguments

_UNANSWERED = (
    "Error (outcome_unknown): The run stopped before this call was answered. If it changes anything, it may or may "
    "not have happened: check before you tell the user either."
)


class Broken(NamedTuple):
    """A call that must not run, with its arguments as they came."""

    id: str
    name: str
    args: Any
    reason: str


def mend_turn(message: AIMessage, most_calls: int) -> tuple[AIMessage, list[Broken]]:
    """The message with every call well formed, and those of them that must not run.

    A broken call stays in the message, with no arguments, because providers want each answer to have its call.
    """
    ids = [call["id"] for call in message.tool_calls]
    refusal = CUT_OFF if is_cut_off(message) else None
    if (count := len(ids) + len(message.invalid_tool_calls)) > most_calls:
        refusal = f"{count:,} calls in one turn are over the limit of {most_calls:,}, so none ran. Make fewer."
    if not count or not (refusal or message.invalid_tool_calls or not all(ids) or len(set(ids)) < len(ids)):
        return message, []

    calls: list[dict[str, Any]] = []
    broken, taken = [], set[str | None]((None, ""))
    for given in [*message.tool_calls, *message.invalid_tool_calls]:
        call_id = str(given["id"]) if given["id"] not in taken else f"call_{digest(message.id, len(calls))[:24]}"
        taken.add(call_id)
        name, args, problem = given["name"] or "unnamed", given["args"], refusal
        if not isinstance(args, dict):
            try:
                args = {} if refusal else parse_arguments(args or "")[0]
            except ValueError as error:
                args, problem = {}, f"The arguments are not valid JSON: {error}"
        calls.append({"type": "tool_call", "id": call_id, "name": name, "args": args})
        if problem:
            broken.append(Broken(call_id, name, given["args"], problem))
    # The provider's own form of the calls is still broken, and would be sent back to it.
    extra = {key: value for key, value in message.additional_kwargs.items() if key != "tool_calls"}
    content = message.content
    if isinstance(content, list):
        content = [
            block for block in content if not (isinstance(block, dict) and block.get("type") == "invalid_tool_call")
        ]
    update = {"tool_calls": calls, "invalid_tool_calls": [], "additional_kwargs": extra, "content": content}
    return message.model_copy(update=update), broken


def refusals(
    access: Access, broken: Sequence[Broken], answered: Collection[str], config: RunnableConfig | None = None
) -> list[ToolMessage]:
    """The answers to those broken calls that have none yet. Each leaves a record, up to the first over the limit.

    The rest have that one's reason and share its record, or a runaway turn would crowd others out of the log.
    """
    if not broken:
        return []
    config, most, answers = ensure_config(config), access.gateway.limits.calls_per_turn, list[ToolMessage]()
    for call_id, name, args, reason in (each for each in broken if each.id not in answered):
        if len(answers) <= most:
            result = access.refuse(access.prepare(name, args, config), reason)
        answers.append(tool_output(result, name, call_id))
    return answers


def close_unanswered(messages: Sequence[Any]) -> list[Any]:
    """The conversation with an answer to each call that a stopped run left open. Providers refuse it otherwise."""
    closed: list[Any] = []
    waiting: dict[str | None, str | None] = {}
    for message in [*messages, None]:
        if isinstance(message, ToolMessage):
            waiting.pop(message.tool_call_id, None)
        else:
            closed += [_unanswered(name, call_id) for call_id, name in waiting.items() if call_id]
            calls = [*message.tool_calls, *message.invalid_tool_calls] if isinstance(message, AIMessage) else []
            waiting = {call["id"]: call["name"] for call in calls}
        closed.append(message)
    return closed[:-1]


def _unanswered(name: str | None, call_id: str) -> ToolMessage:
    note = {NOTE: {"kind": "outcome_unknown"}}
    return ToolMessage(_UNANSWERED, name=name, tool_call_id=call_id, status="error", response_metadata=note)
