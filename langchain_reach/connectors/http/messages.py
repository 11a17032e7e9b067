"""A request, a response, and the state of the requests that one attempt makes."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from time import monotonic

from multidict import CIMultiDict, CIMultiDictProxy
from yarl import URL

from langchain_reach.connectors.base import Attempt
from langchain_reach.core.caller import Caller
from langchain_reach.core.errors import ErrorKind, ToolFailure
from langchain_reach.core.policy import Effect
from langchain_reach.core.secrets import Secrets

JSON = "application/json"
FORM = "application/x-www-form-urlencoded"

EFFECTS: dict[str, Effect] = {
    "GET": "read",
    "HEAD": "read",
    "OPTIONS": "read",
    "PUT": "idempotent",
    "DELETE": "idempotent",
    "POST": "write",
    "PATCH": "write",
}


@dataclass(slots=True)
class Request:
    """Ready for the wire, except for credentials."""

    method: str
    url: URL
    headers: CIMultiDict[str]
    body: bytes | None = None


@dataclass(slots=True)
class Response:
    """Read to its end and decompressed.

    Attributes:
        url: What was asked for last, after redirects.
        done: Whether a 303 on the way here said that the write was carried out.
        warnings: Why there is no body, if the write was carried out and its answer could not be fetched.
    """

    status: int
    reason: str
    headers: CIMultiDictProxy[str]
    body: bytes
    url: URL
    done: bool = False
    warnings: tuple[str, ...] = ()


#: Takes each chunk of an event stream, after an empty one when it opens. Returns whether it has all that it wants.
Tap = Callable[[bytes], bool]


@dataclass(slots=True)
class Trip:
    """What the requests of one attempt share, through logins, redirects and pages.

    Attributes:
        limit: The most bytes that all replies together may have.
        attempt: None for a request that belongs to no call, such as a probe.
        tap: Gets an event stream as it arrives, and bounds it. The `Response` then has no body.
        doubt: Whether an earlier request may have been carried out, which no later failure undoes.
        sent: Whether that is so of any request, the current one included.
        secrets: The target's, which take the credentials that it uses if there is no call to mask them.
    """

    limit: int
    attempt: Attempt | None = None
    tap: Tap | None = None
    secrets: Secrets | None = None
    received: int = 0
    doubt: bool = False
    sent: bool = False
    started: float = field(default_factory=monotonic)

    @property
    def caller(self) -> Caller | None:
        return self.attempt.call.caller if self.attempt else None

    @property
    def writes(self) -> bool:
        return self.attempt is not None and self.attempt.spec.writes

    def mark(self, sent: bool) -> None:
        """Say whether the current request may have been carried out."""
        self.sent = sent or self.doubt
        if self.attempt:
            self.attempt.sent = self.sent

    def hide(self, *secrets: str) -> None:
        for secret in secrets:
            if self.attempt:
                self.attempt.hide(secret)
            elif self.secrets:
                self.secrets.add_passing(secret)


Send = Callable[[Request, Trip], Awaitable[Response]]


def too_large(limit: int) -> ToolFailure:
    problem = f"The reply is larger than {limit:,} bytes (limits.reply_bytes). Ask for less."
    return ToolFailure(ErrorKind.INVALID_RESULT, problem, sent=True)


def add_headers(headers: CIMultiDict[str], more: Mapping[str, str]) -> None:
    """Set headers in place of any of the same name, except that cookies of other names stay."""
    cookies = headers.get("Cookie")
    headers.update(more)
    if cookies:
        pairs = (pair.strip() for pair in f"{cookies};{headers['Cookie']}".split(";"))
        headers["Cookie"] = "; ".join({pair.partition("=")[0]: pair for pair in pairs if pair}.values())
