"""The kinds of failure, and the exceptions."""

import math
from collections.abc import Iterable
from difflib import get_close_matches
from enum import StrEnum
from types import UnionType
from typing import Any


class ErrorKind(StrEnum):
    """Why a call failed."""

    UNKNOWN_TOOL = "unknown_tool"
    INVALID_ARGUMENTS = "invalid_arguments"
    DENIED = "denied"
    NEEDS_APPROVAL = "needs_approval"
    DECLINED = "declined"
    REJECTED = "rejected"
    AUTH_FAILED = "auth_failed"
    RATE_LIMITED = "rate_limited"
    UNAVAILABLE = "unavailable"
    TIMEOUT = "timeout"
    INVALID_RESULT = "invalid_result"
    OUTCOME_UNKNOWN = "outcome_unknown"
    PENDING = "pending"
    TOOL_ERROR = "tool_error"


TRANSIENT = frozenset({ErrorKind.RATE_LIMITED, ErrorKind.UNAVAILABLE, ErrorKind.TIMEOUT})
UNDECIDED = frozenset({ErrorKind.OUTCOME_UNKNOWN, ErrorKind.PENDING})  # a write that ends so may yet have happened


class ReachError(Exception):
    """The base of every exception that this package raises."""


class ConfigError(ReachError):
    """A declaration is wrong. The message names the file, the key and the nearest valid spelling."""


class PlanError(ReachError):
    """A plan failed its check, so none of it ran."""


class StoreError(ReachError):
    """The store cannot be read or written."""


class ToolFailure(ReachError):
    """A failed call. Connectors and functions raise it, and `Result.error` holds it.

    Args:
        kind: An `ErrorKind` or its string.
        message: The cause, for the model to read.
        sent: Whether the request may have been carried out. False says that it surely was not,
            which allows a write to be sent again.
        retry_after: Seconds before the system wants to hear from us again.
    """

    def __init__(
        self, kind: ErrorKind | str, message: str, sent: bool = False, retry_after: float | None = None
    ) -> None:
        super().__init__(message)
        self.kind = ErrorKind(kind)
        self.message = message
        self.sent = sent or self.kind is ErrorKind.OUTCOME_UNKNOWN
        self.retry_after = None if retry_after is None else _seconds(retry_after)

    def __str__(self) -> str:
        return f"{self.kind}: {self.message}"

    def __repr__(self) -> str:
        return f"ToolFailure({self.kind.value!r}, {self.message!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return ToolFailure, (self.kind, self.message, self.sent, self.retry_after)


def _seconds(given: float | str) -> float | None:
    """A function may pass on a `Retry-After` header as it came. What is no length of time says nothing."""
    try:
        return seconds if 0 <= (seconds := float(given)) < math.inf else None
    except (TypeError, ValueError):
        return None


def require(name: str, value: object, kind: type | UnionType, words: str) -> None:
    """Refuse a parameter of the wrong type where it is given, and not wherever it is first used."""
    if not isinstance(value, kind):
        raise ConfigError(f"{name} takes {words}, not {'None' if value is None else type(value).__name__}.")


def did_you_mean(word: object, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest spelling, with a space before it; empty if nothing is near."""
    by_lower = {choice.lower(): choice for choice in choices}
    near = get_close_matches(str(word).lower(), by_lower, n=1)
    return f" Did you mean {by_lower[near[0]]!r}?" if near else ""
