"""A result as what a graph takes from a tool."""

import copy
from typing import Any

from langchain_core.messages import ToolMessage

from langchain_reach.adapters.history import NOTE
from langchain_reach.connectors.function.returns import tool_messages
from langchain_reach.core.result import Result


def tool_output(result: Result, name: str, call_id: str | None) -> Any:
    """A `ToolMessage`, or the function's own `Command`. With no call id there is no message, only its content."""
    if result.control is not None:
        return _named(_control(result, call_id), name)
    content = result.content or result.text
    if call_id is None:
        return content
    note: dict[str, Any] = {"trace_id": result.trace_id, "kind": result.error.kind.value if result.error else "ok"}
    for key in ("write_id", "handle", "declined"):
        if value := getattr(result, key):
            note[key] = value
    if result.source == "reach_search":
        note["found"] = [tool["name"] for tool in result.value]
    return ToolMessage(
        content,
        artifact=result.artifact,
        name=name,
        tool_call_id=call_id,
        status="error" if result.error else "success",
        response_metadata={NOTE: note},
    )


def with_text(message: ToolMessage, text: str) -> Any:
    """A message's content with other text, and the same images and files."""
    blocks = [block for block in message.content if isinstance(block, dict) and block.get("type") != "text"]
    return [{"type": "text", "text": text}, *blocks] if blocks else text


def _messages_in(control: Any) -> list[ToolMessage]:
    return [
        message for item in (control if isinstance(control, list) else [control]) for message in tool_messages(item)
    ]


def _named(control: Any, name: str) -> Any:
    for message in _messages_in(control):
        message.name = message.name or name
    return control


def _control(result: Result, call_id: str | None) -> Any:
    """A `Command` answers this call, even if it was recorded for an earlier one, and with the text as it was shaped."""
    own = "".join(message.text for message in _messages_in(result.control)[-1:])
    is_reshaped = bool(own.strip()) and own != result.text
    if not (is_reshaped or result.repeated):
        return result.control
    control = copy.deepcopy(result.control)
    for message in _messages_in(control)[-1:]:
        if result.repeated and call_id:
            message.tool_call_id, message.id = call_id, None
        message.content = with_text(message, result.text)
    return control
