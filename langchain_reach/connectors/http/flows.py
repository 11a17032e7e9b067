"""Running a user's `httpx.Auth` or `httpx2.Auth` over our own transport."""

import contextlib
import re
import sys
from collections.abc import AsyncGenerator
from typing import Any

from multidict import CIMultiDict
from yarl import URL

from langchain_reach.connectors.http.credentials import secrets_in, usable
from langchain_reach.connectors.http.messages import Request, Response, Send, Trip
from langchain_reach.connectors.http.urls import same_origin
from langchain_reach.core.errors import ErrorKind, ToolFailure
from langchain_reach.core.secrets import is_secret_name
from langchain_reach.runtime.threads import in_thread

_MOST_REQUESTS = 10
# What a signing flow adds beside its credentials. Masking these would falsify results.
_PUBLIC = re.compile(r"date|time|version|agent|accept|content-|^host$|tenant|user|account|region", re.IGNORECASE)


def auth_failure(error: Exception) -> ToolFailure:
    """An exception from a user's auth code, which says nothing of the request itself."""
    if isinstance(error, ToolFailure):
        return ToolFailure(error.kind, error.message, retry_after=error.retry_after)
    kind = ErrorKind.UNAVAILABLE if isinstance(error, TimeoutError | ConnectionError) else ErrorKind.AUTH_FAILED
    return ToolFailure(kind, f"Getting credentials failed: {type(error).__name__}: {error}")


class Flow:
    """The flow may make requests of its own, such as a login, and may answer a challenge."""

    def __init__(self, auth: Any) -> None:
        self._auth = auth
        packages = [base.__module__.partition(".")[0] for base in type(auth).__mro__]
        self._library = sys.modules["httpx2"] if "httpx2" in packages else __import__("httpx")
        base, own = self._library.Auth, type(auth)
        # The library's async flow would skip such a class's code, and send no credentials.
        self._only_sync = own.async_auth_flow is base.async_auth_flow and own.sync_auth_flow is not base.sync_auth_flow

    async def send(self, request: Request, trip: Trip, send: Send) -> Response:
        headers = [(name, value.encode()) for name, value in request.headers.items()]
        first = self._library.Request(request.method, str(request.url), headers=headers, content=request.body)
        flow = _threaded(self._auth.sync_auth_flow(first)) if self._only_sync else self._auth.async_auth_flow(first)
        result, answer = None, None
        async with contextlib.aclosing(flow):
            for _ in range(_MOST_REQUESTS):
                try:
                    step = await flow.asend(answer)
                    outgoing = _from_library(step, await step.aread())
                except StopAsyncIteration:
                    break
                except Exception as error:
                    if trip.sent and result:
                        break  # the system has answered, and that stands
                    raise auth_failure(error) from None
                _hide_additions(request, outgoing, trip)
                if step is not first and not _same_route(request, outgoing):
                    response = await _aside(outgoing, trip, send)
                elif result and trip.writes and not _refused(result):
                    break  # a flow does not get to repeat a write
                else:
                    response = result = await send(outgoing, trip)
                    trip.mark(not _refused(response))
                answer = self._to_library(response, step)
        if result is None:
            raise ToolFailure(ErrorKind.AUTH_FAILED, f"{type(self._auth).__name__} never sent the request.", trip.sent)
        return result

    def _to_library(self, response: Response, step: Any) -> Any:
        headers = [
            (name, value.encode(errors="surrogateescape"))
            for name, value in response.headers.items()
            if name.lower() != "content-encoding"  # already undone
        ]
        return self._library.Response(response.status, headers=headers, content=response.body, request=step)


def _refused(response: Response) -> bool:
    return 400 <= response.status < 500 and response.status != 408


def _same_route(one: Request, other: Request) -> bool:
    return one.method == other.method and same_origin(one.url, other.url) and one.url.path == other.url.path


async def _aside(request: Request, trip: Trip, send: Send) -> Response:
    try:
        return await send(request, Trip(trip.limit))
    except ToolFailure as failure:
        raise ToolFailure(failure.kind, f"Logging in failed: {failure.message}", trip.sent) from None


def _from_library(step: Any, body: bytes) -> Request:
    framing = {"content-length", "transfer-encoding"}
    pairs = ((name, usable(value)) for name, value in step.headers.multi_items() if name not in framing)
    return Request(step.method, URL(str(step.url), encoded=True), CIMultiDict(pairs), body or None)


def _hide_additions(plain: Request, signed: Request, trip: Trip) -> None:
    for before, after in ((plain.headers, signed.headers), (plain.url.query, signed.url.query)):
        for name, value in after.items():
            if value not in before.getall(name, ()) and (is_secret_name(name) or not _PUBLIC.search(name)):
                trip.hide(*secrets_in(value))


async def _threaded(flow: Any) -> AsyncGenerator[Any, Any]:
    def advance(answer: Any) -> Any:
        with contextlib.suppress(StopIteration):
            return flow.send(answer)

    answer = None
    while (step := await in_thread(advance, answer)) is not None:
        answer = yield step
