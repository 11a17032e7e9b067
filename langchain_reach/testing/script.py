"""The entries of a script, and the messages they stand for."""

import json
from collections.abc import Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage, ToolCall
from langchain_core.messages.tool import tool_call_chunk
from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from langchain_reach.core.errors import ReachError

_PIECE = 8


class ScriptError(ReachError):
    """A script has run out, or cannot answer a request."""


@dataclass(frozen=True)
class Request:
    """What the model was asked. `tools` are OpenAI definitions, and `output` names the one for structured output."""

    messages: list[BaseMessage]
    tools: list[dict[str, Any]] = field(default_factory=list)
    tool_choice: Any = None
    output: str | None = None

    @property
    def tool_names(self) -> list[str]:
        return [tool.get("function", tool).get("name") or tool["type"] for tool in self.tools]


def tool_call(name: str, args: Mapping[str, Any] | None = None, /, **keywords: Any) -> ToolCall:
    """A call for a script: `tool_call("get_order", order_id="7")` or `tool_call("get_order", {...}, id="c1")`.

    `id=` is the call's id only after a mapping of arguments. Otherwise it is an argument like any other.
    """
    call_id = None if args is None else keywords.pop("id", None)
    return ToolCall(name=name, args={**(args or {}), **keywords}, id=call_id, type="tool_call")


def as_message(entry: Any, request: Request) -> AIMessage:
    """A new message for an entry, with ids and a finish reason where it has none."""
    if isinstance(entry, BaseException) or (isinstance(entry, type) and issubclass(entry, BaseException)):
        raise entry
    if isinstance(entry, AIMessage):
        message = entry.model_copy(deep=True)
    elif isinstance(entry, str):
        message = AIMessage(entry)
    elif _is_call(entry):
        message = AIMessage("", tool_calls=[deepcopy(entry)])
    elif isinstance(entry, list | tuple) and all(map(_is_call, entry)):
        message = AIMessage("", tool_calls=[deepcopy(call) for call in entry])
    elif isinstance(entry, Mapping | BaseModel) and not isinstance(entry, BaseMessage):
        message = _structured(entry, request)
    else:
        raise ScriptError(
            "A script's entry is text, an AIMessage, one or more tool_call()s, a dict, a pydantic model, "
            f"an exception or a function that returns one of these, not {type(entry).__name__}."
        )
    message.id = message.id or f"msg_{uuid4().hex}"
    calls: list[Any] = [*message.tool_calls, *message.invalid_tool_calls]
    for call in calls:
        call["id"] = call.get("id") or f"call_{uuid4().hex[:24]}"
    message.response_metadata.setdefault("finish_reason", "tool_calls" if calls else "stop")
    return message


def _is_call(entry: Any) -> bool:
    return isinstance(entry, Mapping) and entry.get("type") == "tool_call"


def _structured(entry: Mapping[str, Any] | BaseModel, request: Request) -> AIMessage:
    """A call to the tool that stands for the schema, if there is one, and else JSON text."""
    data = to_jsonable_python(entry, by_alias=True)
    name = request.output
    if name is None and type(entry).__name__ in request.tool_names:
        name = type(entry).__name__
    if name is None and request.tools and request.tool_choice not in (None, "auto", "none"):
        # An agent lists its output schemas after its tools.
        pairs = list(zip(request.tool_names, request.tools, strict=True))[::-1]
        fields = {key: tool.get("function", {}).get("parameters", {}).get("properties", {}) for key, tool in pairs}
        name = max(fields, key=lambda key: len(fields[key].keys() & data))
    if name is None:
        return AIMessage(json.dumps(data, ensure_ascii=False))
    return AIMessage("", tool_calls=[tool_call(name, data)])


def as_chunks(message: AIMessage) -> Iterator[AIMessageChunk]:
    """A message as a provider streams it: text, then each call's arguments, in pieces, and last the finish reason."""
    contents: list[Any] = _pieces(message.content) if isinstance(message.content, str) else [message.content]
    for content in filter(None, contents):
        yield AIMessageChunk(content=content, id=message.id)
    calls = [(call["name"], call["id"], json.dumps(call["args"], ensure_ascii=False)) for call in message.tool_calls]
    broken = [(call.get("name"), call.get("id"), call.get("args") or "") for call in message.invalid_tool_calls]
    for index, (name, call_id, args) in enumerate([*calls, *broken]):
        parts = [tool_call_chunk(name=name, id=call_id, args="", index=index)]
        parts += [tool_call_chunk(args=piece, index=index) for piece in _pieces(args)]
        for part in parts:
            yield AIMessageChunk(content="", id=message.id, tool_call_chunks=[part])
    yield AIMessageChunk(
        content="",
        id=message.id,
        additional_kwargs=message.additional_kwargs,
        response_metadata=message.response_metadata,
        usage_metadata=message.usage_metadata,
        chunk_position="last",
    )


def _pieces(text: str) -> list[str]:
    # LangChain parses the arguments again for each chunk it adds, so their number is bounded.
    size = max(_PIECE, len(text) // 50)
    return [text[start : start + size] for start in range(0, len(text), size)]
