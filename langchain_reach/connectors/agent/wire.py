"""A2A's requests and answers as JSON-RPC, in versions 1.0 and 0.3."""

from dataclasses import dataclass
from typing import Any

from a2a import types
from a2a.compat.v0_3 import conversions
from a2a.compat.v0_3 import types as old
from google.protobuf.json_format import MessageToDict, ParseDict, ParseError

from langchain_reach.core.errors import ErrorKind, ToolFailure
from langchain_reach.schemas.encoding import dumps

# Each request's method in 1.0 and in 0.3, and the way from the one to the other.
_METHODS: dict[type, tuple[str, str, Any]] = {
    types.SendMessageRequest: ("SendMessage", "message/send", conversions.to_compat_send_message_request),
    types.GetTaskRequest: ("GetTask", "tasks/get", conversions.to_compat_get_task_request),
    types.CancelTaskRequest: ("CancelTask", "tasks/cancel", conversions.to_compat_cancel_task_request),
}
# The errors with which a server turns a request away before an agent sees it.
_REFUSALS = (-32700, -32600, -32601, -32602, -32001, -32002, -32003, -32004, -32005, -32008, -32009)


@dataclass(frozen=True)
class Answer:
    """A task as it stands. A plain message counts as a completed task.

    Attributes:
        said: What the agent says about the task, a value for each part.
        made: The parts of its artifacts. The texts of one artifact are joined, as they may have come in pieces.
    """

    task_id: str
    state: int
    said: list[Any]
    made: list[Any]


def request_body(request: Any, version: str) -> bytes:
    method, old_method, convert = _METHODS[type(request)]
    if version == "1.0":
        params = MessageToDict(request)
    else:
        method, params = old_method, convert(request, 1).params.model_dump(mode="json", exclude_none=True)
    return dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).encode()


def error_in(body: Any) -> ToolFailure | None:
    if not (isinstance(body, dict) and isinstance(error := body.get("error"), dict) and "code" in error):
        return None
    message = f"The agent answered with error {error['code']}: {error.get('message', '')}"
    if error["code"] in _REFUSALS:
        return ToolFailure(ErrorKind.REJECTED, message)
    return ToolFailure(ErrorKind.UNAVAILABLE, message, sent=True)


def read_answer(body: Any, version: str) -> Answer:
    try:
        result = body["result"]
        result = result.get("task") or result.get("message") or result
        data = _lift_data(result)
        if "status" not in result:
            message = _parse(result, version, types.Message, old.Message, conversions.to_core_message)
            if not message.parts:
                raise ValueError("it is neither a task nor a message")
            return Answer("", types.TaskState.TASK_STATE_COMPLETED, _values(message.parts, data), [])
        task = _parse(result, version, types.Task, old.Task, conversions.to_core_task)
    except (AttributeError, LookupError, TypeError, ValueError, ParseError) as error:
        message = f"The answer is not A2A {version}: {type(error).__name__}: {error}"
        raise ToolFailure(ErrorKind.INVALID_RESULT, message, sent=True) from None
    made = [value for artifact in task.artifacts for value in _values(artifact.parts, data, join=True)]
    return Answer(task.id, task.status.state, _values(task.status.message.parts, data), made)


def _parse(result: Any, version: str, kind: Any, old_kind: Any, convert: Any) -> Any:
    if version == "1.0":
        return ParseDict(result, kind(), ignore_unknown_fields=True)
    return convert(old_kind.model_validate(result))


def _lift_data(result: dict[str, Any]) -> list[Any]:
    """Put its place in a list for each data part. Protobuf would round its numbers and lose the order of its keys."""
    result.pop("history", None)
    data: list[Any] = []
    for holder in (result, result.get("status", {}).get("message") or {}, *(result.get("artifacts") or ())):
        holder.pop("metadata", None)
        for part in holder.get("parts") or ():
            part.pop("metadata", None)
            if "data" in part:
                data.append(part["data"])
                part["data"] = {"place": len(data) - 1}
    return data


def _values(parts: Any, data: list[Any], *, join: bool = False) -> list[Any]:
    if join and parts and all(part.HasField("text") for part in parts):
        return ["".join(part.text for part in parts)]
    return [_value(part, data) for part in parts if part.WhichOneof("content")]


def _value(part: Any, data: list[Any]) -> Any:
    kind = part.WhichOneof("content")
    if kind == "text":
        return part.text
    if kind == "data":
        return data[int(part.data.struct_value["place"])]
    file = {"filename": part.filename, "media_type": part.media_type, "url": part.url, "content": part.raw}
    return {key: value for key, value in file.items() if value}
