"""Taking back the finished writes of an atomic plan."""

from typing import Any

from langchain_reach.core.call import Call
from langchain_reach.core.caller import Caller
from langchain_reach.core.errors import ErrorKind, ToolFailure
from langchain_reach.core.gateway import Gateway
from langchain_reach.pipeline.links import linked_call
from langchain_reach.pipeline.stages.authorize import admit
from langchain_reach.plans.check import Checker
from langchain_reach.plans.records import UNDONE, Record, calls_of, has_lost_items, in_doubt, under_way
from langchain_reach.plans.steps import Send


async def undo_step(name: str, record: Record, unfinished: str | None, checker: Checker, send: Send) -> dict[str, str]:
    """What became of each write of a step, last first.

    `unfinished` is a step whose write is still under way. To take back what led up to it would leave it standing alone.
    """
    if has_lost_items(record):
        return {name: "Its results are no longer kept."}
    outcomes = {}
    for each, call in reversed(list(calls_of(name, record))):
        if under_way(call):
            outcomes[each] = "It is still under way, so it was left alone."
        elif in_doubt(call):
            outcomes[each] = "It may or may not have happened, so it was left alone."
        elif call["status"] == "done" and call.get("writes"):
            left = unfinished and f"It was left standing, because {unfinished} is still under way and may succeed."
            outcomes[each] = left or await _take_back(each, call, checker, send)
    return outcomes


async def _take_back(name: str, call: Record, checker: Checker, send: Send) -> str:
    gateway = checker.gateway
    try:
        tool, args = _undo_of(call, gateway, checker.caller)
    except ToolFailure as failure:
        return failure.message
    outcome = await send(tool, args, f"undo:{name}", undo=True)
    if outcome["status"] != "done":
        return f"Its undo, {tool}, {'is not confirmed' if in_doubt(outcome) else 'did not succeed'}. {outcome['text']}"
    if outcome["tool"] != getattr(gateway.find(tool), "name", tool):
        return f"A person had {outcome['tool']} run in place of its undo."
    if call.get("write_id"):
        await gateway.undone(call["write_id"])
    return UNDONE


def _undo_of(record: Record, gateway: Gateway, caller: Caller | None) -> tuple[str, Any]:
    """The tool and arguments. Raises a `ToolFailure` that says why there are none."""
    if record.get("repeated"):
        raise ToolFailure(ErrorKind.REJECTED, "It was made by an earlier call, so it is not this plan's to undo.")
    if "value" not in record or "args" not in record:
        raise ToolFailure(ErrorKind.REJECTED, "Its result is no longer kept.")
    source = record.get("source") or record["tool"]
    made = _call_to(source, Call(record["tool"], record["args"], caller), gateway)
    if made is None or made.spec is None or made.spec.policy.undo is None:
        raise ToolFailure(ErrorKind.REJECTED, f"{source} has no undo.")
    call = linked_call(made, made.spec.policy.undo, result=record["value"])
    if (undoer := gateway.find(call.name)) and bool(undoer.pretence) != bool(made.spec.pretence):
        raise ToolFailure(ErrorKind.REJECTED, f"Only one of {source} and its undo is mocked or replayed.")
    return call.name, call.args


def _call_to(source: str, call: Call, gateway: Gateway) -> Call | None:
    """The call as the tool that answered got it, which for a fallback may be with other arguments."""
    call.spec = spec = gateway.find(call.name)
    if spec is None or call.name in call.via or not gateway.permits(spec, call.caller):
        return None
    call.bound = admit(spec, call.caller)
    if source in (spec.name, spec.declared_name):
        return call
    found = (_call_to(source, linked_call(call, link), gateway) for link in spec.policy.fallback)
    return next(filter(None, found), None)
