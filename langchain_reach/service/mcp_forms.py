"""Tools and results in MCP's form."""

import contextlib
from typing import Any

from pydantic_core import to_json

from langchain_reach.adapters.views import to_show, view_of
from langchain_reach.core.result import Result
from langchain_reach.core.spec import ToolSpec
from langchain_reach.pipeline import builtins
from langchain_reach.schemas.encoding import loads
from langchain_reach.service.clients import Client


def listing(client: Client, *, list_all: bool) -> list[dict[str, Any]]:
    """Most clients put every listed tool before their model, so a large registry is offered through search."""
    specs = client.specs()
    shown, searches = (specs, False) if list_all else to_show(specs, client.access.only, ())
    tools = [_tool(spec, spec.effect) for spec in (*shown, builtins.READ)]
    if searches:
        writes = any(spec.writes for spec in specs)
        tools += [_tool(builtins.SEARCH, "read"), _tool(builtins.CALL, "write" if writes else "read")]
    return tools


def _tool(spec: ToolSpec, effect: str) -> dict[str, Any]:
    """It has no output schema: clients enforce one, and a preview or a note would break it."""
    description, schema = view_of(spec)
    hints = {"readOnlyHint": effect == "read", "destructiveHint": effect != "read", "idempotentHint": effect != "write"}
    return {"name": spec.name, "description": description, "inputSchema": schema, "annotations": hints}


def result_of(result: Result) -> dict[str, Any]:
    blocks = [_block(part) for part in result.content or ()]
    answer: dict[str, Any] = {"content": blocks or [_text(result.text)], "isError": not result.ok}
    if result.ok and not blocks and not isinstance(result.value, str):
        # Made from the text, since some clients show the model only this, and it must hold the notes and no more.
        with contextlib.suppress(ValueError):  # the SDK cannot write all JSON, and the text says the same
            to_json(data := loads(result.text))
            answer["structuredContent"] = data if isinstance(data, dict) else {"result": data}
    return answer


def _text(text: str) -> dict[str, Any]:
    return {"type": "text", "text": text.encode(errors="backslashreplace").decode()}


def _block(part: Any) -> dict[str, Any]:
    """One of LangChain's content blocks. What MCP has no form for is named, and not dropped in silence."""
    match part:
        case str(text) | {"type": "text", "text": str(text)}:
            return _text(text)
        case {"type": "image" | "audio" as kind, "base64": str(data), "mime_type": str(mime_type)}:
            return {"type": kind, "data": data, "mimeType": mime_type}
        case {"base64": str(data), "mime_type": str(mime_type)}:
            return {"type": "resource", "resource": {"uri": "reach:result", "blob": data, "mimeType": mime_type}}
        case {"url": str(url)} | {"image_url": {"url": str(url)}} if not url.startswith("data:"):
            return _text(url)
    return _text("Note: the result has a part that cannot be passed on over MCP.")
