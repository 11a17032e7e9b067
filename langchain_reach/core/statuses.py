"""What an HTTP status says about a request, whether it came to a connector or out of a user's function."""

import math
import time
from datetime import UTC
from email.utils import parsedate_to_datetime

from langchain_reach.core.errors import ErrorKind, ToolFailure

_REFUSALS = {
    401: ErrorKind.AUTH_FAILED,
    403: ErrorKind.AUTH_FAILED,
    407: ErrorKind.AUTH_FAILED,
    429: ErrorKind.RATE_LIMITED,
}


def status_failure(status: int, message: str, retry_after: str | None = None) -> ToolFailure:
    """The failure for a status that is not a success, given the text of its `Retry-After` header."""
    wait = seconds_until(retry_after) if retry_after else None
    if status == 408:
        # Gateways also send 408 when the system behind them is slow, so it proves nothing.
        return ToolFailure(ErrorKind.TIMEOUT, message, sent=True, retry_after=wait)
    if status >= 500:
        return ToolFailure(ErrorKind.UNAVAILABLE, message, sent=True, retry_after=wait)
    # A redirect may answer a write that was carried out.
    return ToolFailure(_REFUSALS.get(status, ErrorKind.REJECTED), message, sent=status < 400, retry_after=wait)


def seconds_until(retry_after: str) -> float | None:
    """Read `Retry-After` in either of its forms, seconds or a date."""
    try:
        seconds = float(retry_after)
    except ValueError:
        try:
            date = parsedate_to_datetime(retry_after)
        except (ValueError, OverflowError):
            return None
        seconds = date.replace(tzinfo=date.tzinfo or UTC).timestamp() - time.time()
    return max(seconds, 0.0) if math.isfinite(seconds) else None
