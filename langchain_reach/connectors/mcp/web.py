"""Messages over streamable HTTP: a POST for each, answered with JSON or with a stream of events."""

import asyncio
import contextlib
import contextvars
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from dataclasses import replace
from typing import Any

from multidict import CIMultiDict

from langchain_reach.connectors.base import Attempt
from langchain_reach.connectors.http.client import HttpClient
from langchain_reach.connectors.http.messages import JSON, Request, Response, Tap, Trip
from langchain_reach.connectors.http.replies import failure_of, server_text
from langchain_reach.connectors.mcp.events import Events
from langchain_reach.connectors.mcp.failures import error_code
from langchain_reach.connectors.mcp.wire import STATELESS, Ask, Message, Wire
from langchain_reach.core.errors import ErrorKind, ToolFailure
from langchain_reach.runtime import background, threads
from langchain_reach.runtime.threads import settle
from langchain_reach.schemas.encoding import loads

_SESSION = "Mcp-Session-Id"
_COURTESY = 1.0  # seconds for a message whose arrival changes no result
_SMALL = 1_000_000


class WebWire(Wire):
    """`identity` stands for the caller whose session this is, in the requests that belong to no call."""

    def __init__(
        self, client: HttpClient, endpoint: str | None, identity: Attempt | None, changed: Callable[[], None]
    ) -> None:
        super().__init__(changed)
        self._client, self._base, self._identity = client, client.base(endpoint), identity
        self._session: str | None = None
        self._heard = False
        self._telling: set[Future[None]] = set()

    async def exchange(self, ask: Ask) -> Message:
        stream = _Stream(self, ask.limit, ask.id)
        headers = {"Mcp-Method": ask.method, **ask.headers} if self.revision == STATELESS else {}
        try:
            response = await self._send("POST", ask.body(self.revision), headers, ask.limit, ask.attempt, stream.feed)
            if ask.method == "initialize":
                self._session = response.headers.get(_SESSION)
            return stream.answer or self._read(response, ask) or await self._resume(stream, ask)
        except asyncio.CancelledError:
            # Without a session, the closed connection is the notice.
            if self._session and (ask.attempt is None or ask.attempt.sent) and (notice := ask.cancellation()):
                self.tell_soon(notice)
            raise

    def _read(self, response: Response, ask: Ask) -> Message | None:
        """The answer in a response that was no stream."""
        found: list[Message] = []
        with contextlib.suppress(ValueError):
            found = self.responses(loads(response.body))
        if self._forgotten(response):
            raise ToolFailure(ErrorKind.UNAVAILABLE, "The MCP server no longer knows the session, and ran nothing.")
        # The stateless revision gives JSON-RPC errors these statuses, also those that a tool raised.
        if found and response.status in (400, 404) and error_code(found[0]) is not None:
            return found[0]
        if response.status >= 300:
            raise failure_of(response)
        if answers := [message for message in found if message.get("id") in (ask.id, None)]:
            return answers[0]
        if response.body:
            problem = f"HTTP {response.status} holds no MCP answer: {server_text(response)}"
            raise ToolFailure(ErrorKind.INVALID_RESULT, problem, sent=True)
        return None

    def _forgotten(self, response: Response) -> bool:
        """Whether the server has restarted, or ended the session. Many say so with 400, though 404 is the rule."""
        says_so = response.status == 404 or (response.status == 400 and b"session" in response.body.lower())
        if self._session and says_so:
            settle(self.lost)
            return True
        return False

    async def _resume(self, stream: "_Stream", ask: Ask) -> Message:
        """A server may end a stream early, to be asked for the rest. That sends no request a second time."""
        cause, aside = "", ask.attempt and replace(ask.attempt)  # whatever becomes of these, the call was sent
        try:
            while (last_id := stream.events.last_id) and self.revision != STATELESS:
                await asyncio.sleep(stream.events.pause)
                stream.opened = False
                response = await self._send("GET", None, {"Last-Event-ID": last_id}, ask.limit, aside, stream.feed)
                if stream.answer:
                    return stream.answer
                if not stream.opened:
                    raise failure_of(response)
        except ToolFailure as failure:
            cause = f" {failure.message}"
        raise ToolFailure(ErrorKind.UNAVAILABLE, f"The MCP server's reply ended without an answer.{cause}", sent=True)

    async def listen(self, limit: int) -> bool:
        stream = _Stream(self, limit, None)
        try:
            response = await self._send("GET", None, {}, limit, tap=stream.feed)
        finally:
            self._heard |= stream.opened
        if self._heard:  # a server with no such stream may answer 404 too
            self._forgotten(response)
        return stream.opened or response.status >= 500 or response.status in (408, 409, 429)

    async def tell(self, body: bytes) -> None:
        response = await self._send("POST", body, {}, _SMALL)
        if response.status >= 300:
            raise failure_of(response)

    def tell_soon(self, body: bytes) -> None:
        telling = background.start(self._courtesy("POST", body), contextvars.Context())
        self._telling.add(telling)
        telling.add_done_callback(self._telling.discard)

    async def aclose(self) -> None:
        settle(self.lost)
        for telling in list(self._telling):
            await threads.wait(telling)
        if self._session:
            await self._courtesy("DELETE", None)

    async def _courtesy(self, method: str, body: bytes | None) -> None:
        with contextlib.suppress(Exception):
            async with asyncio.timeout(_COURTESY):
                await self._send(method, body, {}, _SMALL)

    async def _send(
        self,
        method: str,
        body: bytes | None,
        extra: Mapping[str, str],
        limit: int,
        attempt: Attempt | None = None,
        tap: Tap | None = None,
    ) -> Response:
        headers = CIMultiDict(extra, Accept=f"{JSON}, text/event-stream")
        if body:
            headers["Content-Type"] = JSON
        if self.revision:
            headers["MCP-Protocol-Version"] = self.revision
        if self._session:
            headers[_SESSION] = self._session
        request = Request(method, self._base.url, headers, body)
        if attempt := attempt or self._identity:
            return await self._client.exchange(attempt, request, tap)
        request.headers = self._client.own_headers(self._base)
        request.headers.update(headers)
        return await self._client.fetch(request, Trip(limit, tap=tap))


class _Stream:
    """Looks for the answer to one request among events or, with no `id`, only hears notifications."""

    def __init__(self, wire: Wire, limit: int, id: int | None) -> None:
        self._wire, self._id = wire, id
        self.events = Events(limit)
        self.opened = False
        self.answer: Message | None = None

    def feed(self, chunk: bytes) -> bool:
        if not chunk:
            self.opened = True
            self.events.restart()
            if self._id is None:
                self._wire.changed()  # a change may have been missed while nothing listened
        for data in self.events.feed(chunk):
            for response in self._wire.responses(_parse(data)):
                if self._id is not None and response.get("id") in (self._id, None):
                    self.answer = response
                    return True
        return False


def _parse(data: bytes) -> Any:
    try:
        return loads(data)
    except ValueError as error:
        raise ToolFailure(ErrorKind.INVALID_RESULT, f"The reply is not valid JSON: {error}", sent=True) from None
