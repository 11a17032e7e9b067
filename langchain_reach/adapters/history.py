"""Reading a conversation: which message asked for a call, and what it was answered."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from langchain_core.messages import AIMessage, HumanMessage, ToolMessage

#: The key in a `ToolMessage`'s `response_metadata` under which the outcome of its call is noted.
NOTE = "reach"

CUT_OFF = "Your message was cut off before its end, so none of its calls ran. Make fewer or shorter ones."

# Searched for, because a reason that a stream sends twice is joined into `lengthlength`.
_STOPPED = re.compile(r"length|max_(?:output_)?tokens|context_window_exceeded|content_filter|incomplete|^error", re.I)
# These always say why they stopped, so a message without a reason is from a stream that broke off.
_GIVE_A_REASON = ("openai", "anthropic", "deepseek", "xai")
_FINISH_KEYS = ("finish_reason", "stop_reason", "stopReason", "done_reason", "status")


def messages_of(state: Any, key: str = "messages") -> Sequence[Any]:
    found = state if isinstance(state, list) else state.get(key) if isinstance(state, Mapping) else None
    return found or getattr(state, key, None) or ()


def note_of(message: Any) -> Mapping[str, Any]:
    return message.response_metadata.get(NOTE, {}) if isinstance(message, ToolMessage) else {}


def this_run(messages: Sequence[Any]) -> Sequence[Any]:
    """The messages since the user last spoke."""
    for index in range(len(messages) - 1, -1, -1):
        if isinstance(messages[index], HumanMessage):
            return messages[index + 1 :]
    return messages


def asking(messages: Sequence[Any], call_id: str | None) -> AIMessage | None:
    """The model's latest message, if it holds this call."""
    latest = next((message for message in reversed(messages) if isinstance(message, AIMessage)), None)
    return latest if latest and any(call["id"] == call_id for call in latest.tool_calls) else None


def was_answered(messages: Sequence[Any], message_id: str | None, call_id: str | None) -> bool | None:
    """Whether a call was answered with a success. None if the conversation does not show."""
    index = next((n for n in range(len(messages) - 1, -1, -1) if getattr(messages[n], "id", "") == message_id), None)
    if index is None or message_id is None:
        return None
    for message in messages[index + 1 :]:
        if isinstance(message, AIMessage):
            break
        if isinstance(message, ToolMessage) and message.tool_call_id == call_id:
            # Without our note, it may be another middleware's stand-in for an answer that never came.
            return False if message.status == "error" else True if note_of(message) else None
    return False


def is_cut_off(message: AIMessage) -> bool:
    """Whether the model was stopped before it had finished. LangChain completes the JSON of such a call."""
    metadata = message.response_metadata
    reasons = [str(metadata[key]) for key in _FINISH_KEYS if key in metadata and metadata[key] != "in_progress"]
    return any(map(_STOPPED.search, reasons)) if reasons else metadata.get("model_provider") in _GIVE_A_REASON
