"""Failures that the pipeline decides on itself. Nothing was sent, and they say nothing of the system's health."""

from langchain_reach.core.errors import ErrorKind, ToolFailure


class Refused(ToolFailure):
    """Not worth retrying within this call."""


class Paused(Refused):
    """The system asked for quiet. The call may wait it out at no cost."""

    def __init__(self, seconds: float) -> None:
        super().__init__(ErrorKind.RATE_LIMITED, "The system asked for a pause; nothing was sent.", False, seconds)


class WouldWait(Refused):
    """A rate limit is used up, and the call is not to wait for it."""

    def __init__(self, seconds: float) -> None:
        super().__init__(ErrorKind.RATE_LIMITED, "The rate limit is used up; nothing was sent.", False, seconds)


def breaker_open(seconds: float) -> Refused:
    message = "The system has been failing, so calls to it are suspended; nothing was sent."
    return Refused(ErrorKind.UNAVAILABLE, message, retry_after=seconds or None)


def disabled(name: str) -> Refused:
    return Refused(ErrorKind.UNAVAILABLE, f"{name} is disabled; nothing was sent.")
