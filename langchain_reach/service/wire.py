"""What the HTTP API takes and gives."""

from typing import Any

from pydantic import Field, PositiveFloat, StrictBool

from langchain_reach.core.call import Call
from langchain_reach.core.errors import ToolFailure
from langchain_reach.core.model import Model
from langchain_reach.core.result import Result
from langchain_reach.core.spec import ToolSpec
from langchain_reach.pipeline.stages.shape import advice_for
from langchain_reach.schemas.encoding import as_text


class CallRequest(Model):
    """There is no key for a caller, a scope or an approval, and an unknown key is refused."""

    tool: str = Field(max_length=500)
    args: Any = None
    thread: str | None = Field(default=None, max_length=2000)
    key: str | None = Field(default=None, min_length=1, max_length=2000)
    seconds: PositiveFloat | None = None
    ledger: str | None = None
    read_only: StrictBool = False


class SettleRequest(Model):
    happened: StrictBool


def tool_of(spec: ToolSpec) -> dict[str, Any]:
    return {
        "name": spec.name,
        "description": spec.description,
        "target": spec.target,
        "input_schema": spec.input_schema,
        "output_schema": spec.output_schema,
        "effect": spec.effect,
        "assumed": spec.assumed,
        "deadline": spec.policy.deadline,
        "max_chars": spec.policy.max_chars,
        "sensitive": spec.policy.sensitive,
        "on_request": spec.policy.visibility == "on_request",
    }


def answer_of(call: Call, result: Result) -> dict[str, Any]:
    shared = ("ok", "tool", "value", "text", "warnings", "repairs", "attempts", "source", "trace_id", "elapsed")
    answer = {name: getattr(result, name) for name in (*shared, "write_id", "repeated", "handle")}
    return answer | {"error": result.error and error_of(call, result.error), "content": _content(result)}


def error_of(call: Call, error: ToolFailure) -> dict[str, Any]:
    """`cause` is `message` without its advice, for a client that gives its own."""
    cause = error.message.removesuffix(advice_for(call, error)).rstrip()
    facts = {"sent": error.sent, "retry_after": error.retry_after}
    return {"kind": error.kind.value, "message": error.message, "cause": cause, **facts}


def _content(result: Result) -> list[Any] | None:
    """The tool's own blocks, without the notes or the preview that were put in for a model."""
    if not result.content:
        return None
    if result.handle:
        return [{"type": "text", "text": as_text(result.value)}, *result.content[1:]]
    return result.content[len(result.warnings) :]
