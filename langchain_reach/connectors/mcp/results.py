"""A tool's result as data, and as the content blocks that a model is shown."""

import contextlib
from typing import Any

from langchain_reach.core.errors import ErrorKind, ToolFailure
from langchain_reach.core.result import Reply
from langchain_reach.schemas.encoding import as_text, loads


def reply_of(result: dict[str, Any], wrapped: bool) -> Reply:
    """The value is the structured content or, without any, the text. Media stay out of it, as they are large."""
    if (kind := result.get("resultType", "complete")) != "complete":
        problem = f"The tool answered {kind!r}: it wants a further exchange, which this client does not offer."
        raise ToolFailure(ErrorKind.REJECTED, problem, sent=True)
    parts, media = _sort(result)
    notes: tuple[str, ...] = ()
    if (value := result.get("structuredContent")) is None:
        value = _from_parts(parts)
    elif wrapped and isinstance(value, dict) and list(value) == ["result"]:
        value = _as_data(value["result"])
    else:
        notes = tuple(part for part in parts if isinstance(part, str) and _adds_to(value, part))
    if not media:
        return Reply(value, warnings=notes)
    if value is None:
        return Reply([{"type": block["type"], "mime_type": block["mime_type"]} for block in media], content=media)
    return Reply(value, content=[{"type": "text", "text": as_text(value) or '""'}, *media], warnings=notes)


def error_text(result: dict[str, Any]) -> str:
    structured = result.get("structuredContent")
    return "\n".join(map(as_text, _sort(result)[0])).strip() or ("" if structured is None else as_text(structured))


def _sort(result: dict[str, Any]) -> tuple[list[Any], list[dict[str, Any]]]:
    """The texts and links of a result, and its media as LangChain's blocks."""
    parts, media, content = [], [], result.get("content") or []
    for block in content if isinstance(content, list) else [content]:
        inner = block.get("resource", block) if isinstance(block, dict) else block
        if not isinstance(inner, dict):
            parts.append(inner)
        elif isinstance(inner.get("text"), str):
            parts.append(inner["text"])
        elif isinstance(data := inner.get("data", inner.get("blob")), str):
            mime_type = str(inner.get("mimeType") or "application/octet-stream")
            family = mime_type.partition("/")[0]
            kind = family if family in ("image", "audio") else "file"
            media.append({"type": kind, "base64": data, "mime_type": mime_type})
        else:
            parts.append({key: value for key, value in inner.items() if key not in ("annotations", "_meta")})
    return parts, media


def _from_parts(parts: list[Any]) -> Any:
    data = [_as_data(part) for part in parts]
    if len(data) < 2:
        return data[0] if data else None
    return "\n".join(map(as_text, parts)) if any(isinstance(item, str) for item in data) else data


def _as_data(part: Any) -> Any:
    """Only an object or an array is taken for JSON: `1.10` and `true` may well be text."""
    if isinstance(part, str) and part.lstrip().startswith(("{", "[")):
        with contextlib.suppress(ValueError):
            return loads(part)
    return part


def _adds_to(value: Any, text: str) -> bool:
    """Whether a text beside structured content says something of its own, and is not its copy."""
    if not text.strip() or _as_data(text) is not text:
        return False
    members = value.values() if isinstance(value, dict) else value if isinstance(value, list) else [value]
    return all(text != as_text(member) for member in members)
