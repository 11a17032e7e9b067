"""A server's list of tools as operations."""

import logging
import re
from base64 import b64encode
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from langchain_reach.connectors.base import Operation
from langchain_reach.core.policy import Effect

logger = logging.getLogger("langchain_reach")

_PLAIN = re.compile(r"(?!=\?base64\?)(?:[!-~](?:[ -~]*[!-~])?)?")
_TOKEN = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")


@dataclass(frozen=True)
class Detail:
    """What calling a tool needs.

    Attributes:
        wrapped: Whether its structured result is `{"result": value}`, as Python servers send what is no object.
        marks_crashes: Whether it runs on FastMCP, which words a crash in its own way.
        mirrored: The paths of the arguments that are repeated in headers, with the headers' names.
    """

    name: str
    wrapped: bool = False
    marks_crashes: bool = False
    mirrored: tuple[tuple[tuple[str, ...], str], ...] = ()

    def headers(self, args: dict[str, Any]) -> dict[str, str]:
        headers = {"Mcp-Name": _header_text(self.name)}
        for path, name in self.mirrored:
            value: Any = args
            for key in path:
                value = _members(value).get(key)
            if isinstance(value, str | int | float):
                headers[name] = _header_text(str(value).lower() if isinstance(value, bool) else str(value))
        return headers


def operations_of(target: str, tools: list[Any]) -> list[Operation]:
    """A tool that cannot be used is left out with a warning, and costs no other."""
    found: dict[str, Operation] = {}
    for tool in map(_members, tools):
        name = tool.get("name")
        if not name or not isinstance(name, str) or not isinstance(tool.get("inputSchema") or {}, dict):
            problem = "its name or its input schema is malformed"
        elif name in found:
            problem = "it is listed twice"
        elif _members(tool.get("execution")).get("taskSupport") == "required":
            problem = "it runs only as an MCP task"
        else:
            found[name] = _operation(name, tool)
            continue
        logger.warning("Target %s: the tool %r is left out, as %s.", target, name, problem)
    return list(found.values())


def _operation(name: str, tool: dict[str, Any]) -> Operation:
    schema = {"type": "object", **(tool.get("inputSchema") or {})}
    output, hints = _members(tool.get("outputSchema")), _members(tool.get("annotations"))
    wrapped = list(_members(output.get("properties"))) == output.get("required") == ["result"]
    if wrapped:
        inner = _members(output["properties"]["result"])
        # Text may turn out to hold JSON, so its schema would promise too much.
        output = {} if inner.get("type") == "string" else inner | {k: output[k] for k in ("$defs",) if k in output}
    description = tool.get("description") or tool.get("title") or hints.get("title") or ""
    detail = Detail(name, wrapped, on_fastmcp(tool), tuple(_mirrored(schema, ())))
    return Operation(name, str(description), schema, _effect(hints), output or None, detail)


def on_fastmcp(tool: Any) -> bool:
    """Whether a listed tool is served by FastMCP. Nothing that the server says earlier shows this."""
    return not {"fastmcp", "_fastmcp"}.isdisjoint(_members(_members(tool).get("_meta")))


def _effect(hints: dict[str, Any]) -> Effect | None:
    if hints.get("readOnlyHint") is True:
        return "read"
    if hints.get("idempotentHint") is True:
        return "idempotent"
    return "write" if hints.get("readOnlyHint") is False or hints.get("destructiveHint") is True else None


def _mirrored(schema: dict[str, Any], path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], str]]:
    for key, member in _members(schema.get("properties")).items():
        if isinstance(name := _members(member).get("x-mcp-header"), str) and _TOKEN.fullmatch(name):
            yield (*path, key), f"Mcp-Param-{name}"
        yield from _mirrored(_members(member), (*path, key))


def _header_text(text: str) -> str:
    return text if _PLAIN.fullmatch(text) else f"=?base64?{b64encode(text.encode(errors='replace')).decode()}?="


def _members(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
