"""What a function returns, as a reply."""

from collections.abc import Mapping
from typing import Any

from langchain_core.messages import ToolMessage
from langchain_core.messages.tool import ToolOutputMixin

from langchain_reach.core.errors import UNDECIDED, ErrorKind, ToolFailure
from langchain_reach.core.result import Reply, Result

# What each kind of content block must hold. A row such as {"type": "file", "name": "a.txt"} is data.
_MEDIA = ("url", "base64", "data", "file_id", "source", "source_type", "file")
_BLOCKS = {
    "text": ("text",),
    "text-plain": ("text", *_MEDIA),
    "image_url": ("image_url",),
    "json": ("json",),
    "search_result": ("content",),
    "custom_tool_call_output": ("output",),
    **dict.fromkeys(("image", "audio", "video", "file", "document"), _MEDIA),
}


def as_reply(value: Any, call_id: str | None, artifact: Any = None) -> Reply:
    if isinstance(value, Result):  # of a call that the function made itself
        if value.error:
            raise _passed_on(value.error.kind, value.error.message)
        return Reply(value.value, value.content, value.artifact, warnings=tuple(value.warnings))
    if isinstance(value, ToolMessage):
        if value.status == "error":
            raise _passed_on(value.response_metadata.get("reach", {}).get("kind"), value.text)
        return as_reply(value.content, call_id, value.artifact)
    items = value if isinstance(value, list) else [value]
    if items and all(isinstance(item, ToolOutputMixin) for item in items):
        answers = [message for item in items for message in tool_messages(item)]
        return Reply(answers[-1].text if answers else None, artifact=artifact, control=value)
    if value is items and any(map(_is_block, items[:2])) and all(isinstance(i, str) or _is_block(i) for i in items):
        return Reply("\n".join(map(_text, items)), content=value, artifact=artifact)
    return Reply(value, artifact=artifact)


def _passed_on(kind: str | None, message: str) -> ToolFailure:
    """The failure of an inner call has had its retries. Its doubt must not become a refusal."""
    return ToolFailure(ErrorKind.OUTCOME_UNKNOWN if kind in UNDECIDED else ErrorKind.REJECTED, message)


def tool_messages(output: Any) -> list[ToolMessage]:
    """The tool messages that a `Command` adds to the state, or the message itself."""
    update = getattr(output, "update", output)
    values = update.values() if isinstance(update, Mapping) else [update]
    members = [member for value in values for member in (value if isinstance(value, list) else [value])]
    return [member for member in members if isinstance(member, ToolMessage)]


def _is_block(item: Any) -> bool:
    return isinstance(item, dict) and any(key in item for key in _BLOCKS.get(str(item.get("type")), ()))


def _text(block: Any) -> str:
    return block if isinstance(block, str) else str(block.get("text", f"[{block['type']}]"))
