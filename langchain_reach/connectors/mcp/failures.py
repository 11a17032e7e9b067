"""What a server's error says about a call, and above all whether the tool may have done its work."""

import re
from typing import Any

from langchain_reach.connectors.mcp.wire import Message
from langchain_reach.core.errors import ErrorKind, ToolFailure
from langchain_reach.schemas.encoding import dumps

UNSUPPORTED_REVISION = -32022

# Refusals of the request itself: its syntax, method, parameters, headers or revision, or a login that it needs.
_NOT_RUN = frozenset({-32700, -32600, -32601, -32602, -32020, -32021, UNSUPPORTED_REVISION, -32042})
_TRANSIENT = {-32603: ErrorKind.UNAVAILABLE, -32000: ErrorKind.UNAVAILABLE, -32001: ErrorKind.TIMEOUT}

# The wording of the official SDKs and of FastMCP, which report every exception from a tool as `isError`.
_BEFORE_THE_TOOL = re.compile(
    r"(?:MCP error -32602: )?(?:Input validation error|Invalid arguments for tool |Unknown tool|"
    r"Tool \S+ (?:not found|disabled)$)|Error executing tool \S+: \d+ validation errors? for \S+Arguments\n"
)
_AFTER_THE_TOOL = re.compile(r"Output validation error|Invalid structured content")
_CRASH = re.compile(r"Error executing tool [^\s:]+$|Error calling tool ")
_RAISED = re.compile(r"Error executing tool \S+: ")
# A tool that says no on purpose may be passing on the silence of a system behind it.
_TROUBLE = re.compile(
    r"timed?[ -]?out|deadline|connection|ECONN|socket|unavailable|gateway|internal (?:server )?error|"
    r"(?:HTTP|status|code|error)\W{0,3}5\d\d\b",
    re.IGNORECASE,
)
_EXAMINED = 4000


def error_code(response: Message) -> int | None:
    error = response.get("error")
    return code if isinstance(error, dict) and isinstance(code := error.get("code"), int) else None


def result_of(response: Message, refusals: bool = False) -> dict[str, Any]:
    """A response's result. An error raises its failure; `refusals` says that a tool's own mean nothing was done."""
    if isinstance(error := response.get("error"), dict):
        code, said = error_code(response), str(error.get("message", ""))
        message = f"MCP error {code}: {said}" + (f" {dumps(error['data'])}" if error.get("data") else "")
        if code in _TRANSIENT:
            raise ToolFailure(_TRANSIENT[code], message, sent=True)
        # The Python SDK has these words for a validation that fails anywhere in a handler, and 0 for any exception.
        if code == 0 or _AFTER_THE_TOOL.search(said) or (said == "Invalid request parameters"):
            raise ToolFailure(ErrorKind.TOOL_ERROR, message, sent=True)
        raise ToolFailure(ErrorKind.REJECTED, message, sent=code not in _NOT_RUN and _in_doubt(said, refusals))
    if not isinstance(result := response.get("result"), dict):
        raise ToolFailure(ErrorKind.INVALID_RESULT, f"The answer is no MCP result: {dumps(result)}", sent=True)
    return result


def tool_failure(text: str, *, refusals: bool, stateless: bool) -> ToolFailure:
    """The failure for a result with `isError`.

    The protocol has one flag for "no such order" and for a crash after the money has moved. So the call counts
    as not carried out only where something shows that the tool never ran, or refused on purpose.

    Args:
        refusals: Whether this server is known to mark its crashes, so that any other error is a refusal.
        stateless: Whether it speaks that revision. A Python SDK that does hides the text of a crash.
    """
    message, start = text or "The tool reported an error and gave no reason.", text[:_EXAMINED]
    if _BEFORE_THE_TOOL.match(start):
        return ToolFailure(ErrorKind.REJECTED, message)
    if _CRASH.search(start) or _AFTER_THE_TOOL.search(start):
        return ToolFailure(ErrorKind.TOOL_ERROR, message, sent=True)
    on_purpose = refusals or (stateless and _RAISED.match(start) is not None)
    return ToolFailure(ErrorKind.REJECTED, message, sent=_in_doubt(_RAISED.sub("", start), on_purpose))


def _in_doubt(text: str, on_purpose: bool) -> bool:
    return not on_purpose or _TROUBLE.search(text[:_EXAMINED]) is not None
