"""The call that takes a finished write back."""

from typing import Any

from langchain_reach.core.call import Call
from langchain_reach.core.caller import Caller
from langchain_reach.core.errors import ErrorKind, ToolFailure
from langchain_reach.core.gateway import Gateway
from langchain_reach.pipeline.links import linked_call
from langchain_reach.pipeline.stages.authorize import admit
from langchain_reach.plans.records import Record


def undo_of(record: Record, gateway: Gateway, caller: Caller | None) -> tuple[str, Any]:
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
