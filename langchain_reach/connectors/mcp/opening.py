"""Agreeing on a revision of the protocol with a server."""

import asyncio
from typing import Any

from langchain_reach.connectors.mcp.failures import UNSUPPORTED_REVISION, error_code, result_of
from langchain_reach.connectors.mcp.wire import CLIENT, STATELESS, WITH_SESSIONS, Ask, Wire, encode
from langchain_reach.core.errors import ErrorKind, ToolFailure

_LIMIT = 10_000_000
_HOPELESS = (ErrorKind.AUTH_FAILED, ErrorKind.RATE_LIMITED, ErrorKind.DENIED)


async def greet(wire: Wire, revision: str | None, patience: float) -> dict[str, Any]:
    """Set the wire's revision: the given one, else the newest that the server has. Returns its capabilities.

    Args:
        patience: Seconds to wait for an answer to `server/discover`, which some older servers ignore.
            With none, a session is asked for first.
    """
    if revision == STATELESS:
        return await _discover(wire)
    if revision is None and patience:
        try:
            async with asyncio.timeout(patience):
                return await _discover(wire)
        except TimeoutError:
            pass
        except ToolFailure as failure:
            unreachable = failure.kind is ErrorKind.UNAVAILABLE and not failure.sent
            if unreachable or failure.kind in _HOPELESS or wire.lost.done():
                raise
    wire.revision = None
    params = {"protocolVersion": revision or WITH_SESSIONS[-1], "capabilities": {}, "clientInfo": CLIENT}
    response = await wire.exchange(Ask("initialize", params, _LIMIT))
    if revision is None and error_code(response) == UNSUPPORTED_REVISION:
        return await _discover(wire)  # it was only slow to start, or has no sessions
    result = result_of(response)
    if result.get("protocolVersion") not in WITH_SESSIONS:
        raise _unknown(result.get("protocolVersion"))
    wire.revision = result["protocolVersion"]
    await wire.tell(encode(method="notifications/initialized"))
    return _capabilities(result)


async def _discover(wire: Wire) -> dict[str, Any]:
    wire.revision = STATELESS
    result = result_of(await wire.exchange(Ask("server/discover", {}, _LIMIT)))
    if not isinstance(offered := result.get("supportedVersions"), list) or STATELESS not in offered:
        raise _unknown(offered)
    return _capabilities(result)


def _capabilities(result: dict[str, Any]) -> dict[str, Any]:
    return found if isinstance(found := result.get("capabilities"), dict) else {}


def _unknown(offered: object) -> ToolFailure:
    return ToolFailure(ErrorKind.REJECTED, f"The server offers MCP revision {offered}, which is not supported.")
