"""Following a redirect without repeating a write, faking a success or passing a credential on."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from time import monotonic

from multidict import CIMultiDict

from langchain_reach.connectors.http.messages import Request, Response, Send, Trip
from langchain_reach.connectors.http.replies import failure_of
from langchain_reach.connectors.http.urls import drop_pairs, resolve, same_origin, with_query
from langchain_reach.core.errors import ErrorKind, ToolFailure

STATUSES = frozenset({301, 302, 303, 307, 308})
_MOST = 5


def as_get(request: Request) -> Request:
    """The request without its body."""
    headers = request.headers.copy()
    headers.popall("Content-Type", None)
    return Request("HEAD" if request.method == "HEAD" else "GET", request.url, headers)


def unread(cause: str) -> tuple[str, ...]:
    """The warning for a write that a 303 confirmed."""
    return (f"The request was carried out (HTTP 303), but its result could not be read. Do not repeat it. {cause}",)


class Redirects:
    """The redirects of one request.

    Args:
        home: Sends with credentials, to the first origin.
        abroad: Sends without. A chain that has left the first origin never gets them back.
        is_secret: Tells whether a parameter's value is a credential, as a server may copy the query to a location.
    """

    def __init__(self, trip: Trip, home: Send, abroad: Send, is_secret: Callable[[str], bool]) -> None:
        self._trip, self._send, self._abroad, self._is_secret = trip, home, abroad, is_secret

    async def follow(self, request: Request, response: Response, writes: bool) -> Response:
        """The first response that is no redirect."""
        self._trip.doubt = True
        for _ in range(_MOST):
            if writes and response.status == 303:
                return await self._collect(request, response)
            request = self._next(request, response, writes)
            response = await self._send(request, self._trip)
            if response.status not in STATUSES:
                return response
        raise _refusal(response, f"that is more than {_MOST} redirects")

    def _next(self, request: Request, response: Response, writes: bool) -> Request:
        location = response.headers.get("Location")
        url = resolve(request.url, location) if location else None
        if url is None:
            raise _refusal(response, "that is no HTTP address")
        if writes and response.status < 307:
            raise _refusal(response, "a write is not sent again. If the system has moved, correct its endpoint or path")
        # After 301 and 302 a read keeps its method too: a search without its body would be another search.
        request = as_get(request) if response.status == 303 else request
        if same_origin(url, request.url):
            return replace(request, url=url)
        if writes or request.body:
            raise _refusal(response, "neither a write nor a body is sent to another origin")
        self._send = self._abroad
        query = drop_pairs(url.raw_query_string, lambda _, value: self._is_secret(value))
        return Request(request.method, with_query(url, query), CIMultiDict())

    async def _collect(self, request: Request, response: Response) -> Response:
        """Fetch the result of a write that has happened, giving up before the attempt is cancelled."""
        attempt = self._trip.attempt
        if attempt and attempt.spec.policy.idempotency_header:
            request.headers.popall(attempt.spec.policy.idempotency_header, None)
        left = attempt.timeout - (monotonic() - self._trip.started) if attempt else None
        try:
            async with asyncio.timeout(left and left * 0.8):
                result = await self.follow(request, response, writes=False)
            if result.status < 300:
                return replace(result, done=True)
            cause = failure_of(result).message
        except ToolFailure as failure:
            cause = failure.message
        except TimeoutError:
            cause = "It took too long."
        where = response.headers.get("Location", "an unnamed location")
        return replace(response, status=204, body=b"", done=True, warnings=unread(f"It is at {where}. {cause}"))


def _refusal(response: Response, reason: str) -> ToolFailure:
    location = response.headers.get("Location", "nowhere")
    problem = f"HTTP {response.status} redirects to {location}, which was not followed: {reason}."
    return ToolFailure(ErrorKind.REJECTED, problem, sent=True)
