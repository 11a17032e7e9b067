"""What an exception from a function says about its request.

Client libraries are known by the names of their classes, so none has to be installed or imported.
"""

import errno
import socket
import ssl
from collections.abc import Iterator
from typing import Any

from langchain_core.tools import ToolException

from langchain_reach.core.errors import ErrorKind, ToolFailure
from langchain_reach.core.statuses import status_failure

_CLIENTS = {"httpx", "httpx2", "httpcore", "httpcore2", "requests", "urllib3", "urllib", "http", "aiohttp", "anyio"}
_CLIENTS |= {"openai", "anthropic", "botocore", "stripe"}
_NEVER_CONNECTED = {
    *("ConnectError", "ConnectTimeout", "PoolTimeout", "NewConnectionError", "ConnectTimeoutError"),
    *("ClientConnectorError", "ConnectionTimeoutError", "EndpointConnectionError"),
}
_LOST = {
    *("ReadError", "WriteError", "RemoteProtocolError", "ReadTimeout", "WriteTimeout", "ReadTimeoutError"),
    *("ServerDisconnectedError", "ClientPayloadError", "SocketTimeoutError", "ProtocolError", "RemoteDisconnected"),
    *("ChunkedEncodingError", "IncompleteRead", "ConnectionClosedError"),
}
_NETWORK = {"TransportError", "ConnectionError", "ClientConnectionError", "APIConnectionError", "URLError"}
_TIMEOUTS = {"TimeoutException", "Timeout", "ReadTimeoutError", "APITimeoutError"}


def as_failure(error: Exception, words: str | None = None) -> ToolFailure:
    if isinstance(error, ExceptionGroup):
        return _from_group(error)
    message = words or (str(error) if isinstance(error, ToolException) else f"{type(error).__name__}: {error}")
    chain = list(_causes(error))
    for each in chain:
        if isinstance(each, ToolFailure):
            return ToolFailure(each.kind, message, each.sent, each.retry_after)
        if found := _status(each):
            status, retry_after, text = found
            return status_failure(status, f"{message} {text}".strip(), retry_after)
    names = {name for each in chain for name in _client_names(each)}
    timed_out = bool(names & _TIMEOUTS) or any(isinstance(each, TimeoutError) for each in chain)
    refused = bool(names & _NEVER_CONNECTED) or any(map(_never_connected, chain))
    lost = bool(names & _LOST) or any(
        isinstance(each, ConnectionError) and not _never_connected(each) for each in chain
    )
    if timed_out or refused or lost or names & _NETWORK:
        # Some wrappers call a dropped connection a ConnectError, so any sign of a loss outweighs it.
        return ToolFailure(ErrorKind.TIMEOUT if timed_out else ErrorKind.UNAVAILABLE, message, lost or not refused)
    if isinstance(error, ToolException):
        return ToolFailure(ErrorKind.REJECTED, message)
    return ToolFailure(ErrorKind.TOOL_ERROR, message, sent=True)


def _from_group(group: ExceptionGroup[Exception]) -> ToolFailure:
    """A `TaskGroup` hides its causes. Whatever they say, its other tasks may have been carried out."""
    failures = [as_failure(each) for each in group.exceptions[:10]]
    kind = failures[0].kind if len({each.kind for each in failures}) == 1 else ErrorKind.TOOL_ERROR
    message = "; ".join(dict.fromkeys(each.message for each in failures))
    return ToolFailure(kind, message, True, max(each.retry_after or 0 for each in failures) or None)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    """Within a client library, the exception being handled is a cause too. In the user's code it need not be."""
    for _ in range(10):
        if error is None:
            return
        yield error
        error = error.__cause__ or (error.__context__ if _client_names(error) else None)


def _client_names(error: BaseException) -> set[str]:
    return {kind.__name__ for kind in type(error).__mro__ if kind.__module__.partition(".")[0] in _CLIENTS}


def _never_connected(error: BaseException) -> bool:
    if isinstance(error, ConnectionRefusedError | socket.gaierror | ssl.SSLCertVerificationError):
        return True
    return isinstance(error, OSError) and error.errno == errno.ECONNREFUSED


def _status(error: Any) -> tuple[int, str | None, str] | None:
    """The status, `Retry-After` and body of an HTTP status error."""
    response = getattr(error, "response", None)
    for holder in (response, error):
        for name in ("status_code", "http_status", "status"):
            status = getattr(holder, name, None)
            if isinstance(status, int) and 300 <= status <= 599:
                headers: Any = getattr(holder, "headers", None)
                body = vars(holder).get("_content") if hasattr(holder, "__dict__") else None
                text = body[:65536].decode(errors="replace") if isinstance(body, bytes) else ""
                return status, headers.get("Retry-After") if hasattr(headers, "get") else None, text
    return None
