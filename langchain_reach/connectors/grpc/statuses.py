"""What a gRPC status says about a request."""

from collections.abc import Mapping
from typing import Any

from grpc import StatusCode

from langchain_reach.core.errors import ErrorKind, ToolFailure

# The codes that HTTP gateways turn into a 4xx. Any other may come after the work is done.
_REFUSALS = {
    StatusCode.INVALID_ARGUMENT: ErrorKind.REJECTED,
    StatusCode.NOT_FOUND: ErrorKind.REJECTED,
    StatusCode.ALREADY_EXISTS: ErrorKind.REJECTED,
    StatusCode.FAILED_PRECONDITION: ErrorKind.REJECTED,
    StatusCode.ABORTED: ErrorKind.REJECTED,
    StatusCode.OUT_OF_RANGE: ErrorKind.REJECTED,
    StatusCode.UNIMPLEMENTED: ErrorKind.REJECTED,
    StatusCode.UNAUTHENTICATED: ErrorKind.AUTH_FAILED,
    StatusCode.PERMISSION_DENIED: ErrorKind.AUTH_FAILED,
    StatusCode.RESOURCE_EXHAUSTED: ErrorKind.RATE_LIMITED,
}
_OF_SIZE = ("larger than", "exceeds maximum size", "metadata size", "too large")


class StatusFailure(ToolFailure):
    code: StatusCode


def failure_of(code: StatusCode, details: str, trailers: Mapping[str, Any], limit: int, began: bool) -> StatusFailure:
    """
    Args:
        limit: The size of reply that our side accepts.
        began: Whether the server had already answered with a message.
    """
    kind, words = _REFUSALS.get(code), details.lower()
    sent = began or kind is None
    if code is StatusCode.RESOURCE_EXHAUSTED and any(sign in words for sign in _OF_SIZE):
        # The libraries use this code for a message that is too large, and only a request's size proves a refusal.
        if words.startswith(("server: received message", "grpc: received message")):
            kind = ErrorKind.REJECTED
        else:
            kind, sent = ErrorKind.INVALID_RESULT, True
            details += f" (limits.reply_bytes is {limit:,})"
    elif code is StatusCode.UNIMPLEMENTED and ("cardinality" in words or "response" in words):
        kind, sent = ErrorKind.INVALID_RESULT, True  # the method ran, and gave no answer or several
    kind = kind or (ErrorKind.TIMEOUT if code is StatusCode.DEADLINE_EXCEEDED else ErrorKind.UNAVAILABLE)
    pause = str(trailers.get("grpc-retry-pushback-ms", ""))
    wait = int(pause) / 1000 if pause.isdecimal() and len(pause) < 12 else None
    failure = StatusFailure(kind, f"{code.name}: {details}" if details else code.name, sent, wait)
    failure.code = code
    return failure
