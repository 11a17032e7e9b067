"""A target's way out: headers, credentials, redirects, pages and probes around the transport."""

import asyncio
from dataclasses import replace
from typing import Any

from multidict import CIMultiDict
from yarl import URL

from langchain_reach.config.documents import TooLarge
from langchain_reach.connectors.base import Attempt, Target
from langchain_reach.connectors.http import redirects
from langchain_reach.connectors.http.auth import PerCaller, build_auth
from langchain_reach.connectors.http.credentials import secrets_in
from langchain_reach.connectors.http.escaping import header_value
from langchain_reach.connectors.http.messages import Request, Response, Send, Tap, Trip, add_headers
from langchain_reach.connectors.http.oauth2 import finish_refreshes
from langchain_reach.connectors.http.paging import Pages
from langchain_reach.connectors.http.replies import failure_of, value_of
from langchain_reach.connectors.http.settings import AuthSettings, Paginate
from langchain_reach.connectors.http.templates import HeaderTemplates
from langchain_reach.connectors.http.transport import Transport
from langchain_reach.connectors.http.urls import Base, same_origin
from langchain_reach.core.errors import ErrorKind, ToolFailure
from langchain_reach.core.result import Reply

_USUAL = {"Accept": "application/json, */*;q=0.8", "User-Agent": "langchain-reach"}


class HttpClient:
    """For a target with `HttpSettings`. Making one checks them and opens nothing.

    Attributes:
        headers: The target's own.
        per_caller: Whether each caller has credentials of its own.
    """

    def __init__(self, target: Target[Any]) -> None:
        self._target = target
        self._bases: dict[str | None, Base] = {}
        self._transport = Transport(target)
        self._stranger = Transport(target, identify=False)
        for endpoint in target.settings.endpoint:
            self.base(endpoint)
        if target.settings.tls:
            target.secrets.add(target.settings.tls.password)
        self._auth = build_auth(target)
        self.headers = HeaderTemplates(target, "headers", CIMultiDict(target.settings.headers))
        for name, value in _USUAL.items():
            self.headers.fixed.setdefault(name, value)
        self.per_caller = isinstance(self._auth, PerCaller) or self.headers.per_caller

    def authenticate(self, auth: AuthSettings) -> None:
        """Use these credentials from now on, in place of the target's partial ones. Raises `ConfigError`."""
        settings = self._target.settings.model_copy(update={"auth": auth})
        self._auth = build_auth(replace(self._target, settings=settings))
        self.per_caller |= isinstance(self._auth, PerCaller)

    def check_files(self) -> None:
        """Load what `tls` names, so that a wrong file is a `ConfigError` at the start. Blocks."""
        if self._target.settings.tls:
            self._transport.load_tls()

    def base(self, endpoint: str | None) -> Base:
        """An endpoint, taken apart. Raises `ConfigError`."""
        if (base := self._bases.get(endpoint)) is None:
            try:
                base = Base.parse(endpoint or "")
            except ValueError as error:
                raise self._target.error("endpoint", str(error)) from None
            self._target.secrets.add_url(endpoint or "")
            for secret in secrets_in(f"Basic {base.login}") if base.login else ():
                self._target.secrets.add(secret)
            self._bases[endpoint] = base
        return base

    async def call(self, attempt: Attempt, request: Request, paginate: Paginate | None = None) -> Reply:
        """Send a tool's request, and read the answer by its status and content type."""
        trip = self._begin(attempt, request)
        if paginate:
            return await Pages(paginate, request).collect(trip, self.fetch)
        response = await self.fetch(request, trip)
        try:
            return Reply(await value_of(response), warnings=response.warnings)
        except ToolFailure as failure:
            if response.done:
                return Reply(None, warnings=redirects.unread(failure.message))
            failure.sent |= trip.doubt
            raise

    async def exchange(self, attempt: Attempt, request: Request, tap: Tap | None = None) -> Response:
        """Send a tool's request, for a protocol that reads the answer itself, whatever its status."""
        return await self.fetch(request, self._begin(attempt, request, tap))

    def own_headers(self, base: Base) -> CIMultiDict[str]:
        """The target's headers for a request that belongs to no call, and so has no caller or arguments."""
        headers = self.headers.fixed.copy()
        if base.login:
            headers["Authorization"] = f"Basic {base.login}"
        return headers

    def _begin(self, attempt: Attempt, request: Request, tap: Tap | None = None) -> Trip:
        attempt.sent = False
        call, headers = attempt.call, self.headers.render(attempt)
        headers["traceparent"] = f"00-{call.trace_id}-{call.span_id}-01"
        if attempt.endpoint and (login := self.base(attempt.endpoint).login):
            headers["Authorization"] = f"Basic {login}"
        add_headers(headers, request.headers)
        if call.idempotency_key and (name := attempt.spec.policy.idempotency_header):
            headers[name] = header_value("key", call.idempotency_key)
        request.headers = headers
        return Trip(self._target.limits.reply_bytes, attempt, tap)

    async def download(self, url: URL) -> bytes:
        """An API's description. The target's headers and credentials go with it only to an endpoint's own origin.

        Raises:
            TooLarge: It passes `limits.document_bytes`.
            ToolFailure: It cannot be fetched now.
        """
        source, settings = Base.parse(str(url)), self._target.settings
        home = next((base for base in map(self.base, settings.endpoint) if same_origin(base.url, url)), None)
        request = Request("GET", source.url, self.own_headers(home) if home else CIMultiDict())
        if source.login:
            request.headers["Authorization"] = f"Basic {source.login}"
        trip, name = Trip(self._target.limits.document_bytes), str(source.url.with_query(None))
        try:
            async with asyncio.timeout(settings.timeout):
                response = await self._follow(request, trip, self._send if home else self._abroad)
            if response.status >= 300:
                raise failure_of(response)
        except TimeoutError:
            raise ToolFailure(ErrorKind.TIMEOUT, f"Fetching {name} took over {settings.timeout:g} s.") from None
        except ToolFailure as failure:
            if trip.received > trip.limit:
                raise TooLarge(name, trip.limit) from None
            withheld = failure.kind is ErrorKind.AUTH_FAILED and not home and (settings.auth or settings.headers)
            hint = " (credentials go only to the origin of the target's endpoint, so it got none)" if withheld else ""
            raise ToolFailure(failure.kind, f"Fetching {name} failed{hint}: {failure.message}") from None
        return response.body

    async def fetch(self, request: Request, trip: Trip) -> Response:
        """Send a request with credentials, and follow its redirects."""
        return await self._follow(request, trip, self._send)

    async def _follow(self, request: Request, trip: Trip, send: Send) -> Response:
        trip.secrets = self._target.secrets
        try:
            response = await send(request, trip)
            if response.status in redirects.STATUSES:
                also = trip.attempt.call.secrets if trip.attempt else ()
                clean = self._target.secrets.clean
                chain = redirects.Redirects(trip, send, self._abroad, lambda text: clean(text, also) != text)
                response = await chain.follow(request, response, trip.writes)
        except ToolFailure as failure:
            raise ToolFailure(failure.kind, failure.message, failure.sent or trip.doubt, failure.retry_after) from None
        return response

    async def _send(self, request: Request, trip: Trip) -> Response:
        if self._auth is None or (trip.attempt is None and isinstance(self._auth, PerCaller)):
            return await self._transport.send(request, trip)
        return await self._auth.send(request, trip, self._transport.send)

    async def _abroad(self, request: Request, trip: Trip) -> Response:
        request.headers.update(_USUAL)
        return await self._stranger.send(request, trip)

    async def get_ready(self, endpoint: str | None) -> None:
        await self._transport.get_ready(self.base(endpoint).at("", ""))

    async def probe(self, endpoint: str | None) -> None:
        """Raise `ToolFailure` unless `health.path` answers 2xx or, with no path, the endpoint answers at all."""
        base, health = self.base(endpoint), self._target.settings.health
        request, trip = Request("GET", base.url, self.own_headers(base)), Trip(self._target.limits.reply_bytes)
        if health and health.path:
            path = URL("/" + health.path.lstrip("/"))
            request.url = base.at(path.raw_path, path.raw_query_string)
            response = await self.fetch(request, trip)
            well = response.status < 300
        else:
            response = await self._transport.send(request, trip)
            well = response.status < 500 or response.status == 501
        if not well:
            raise failure_of(response)

    async def aclose(self) -> None:
        await finish_refreshes(self._transport.send)
        await self._transport.aclose()
        await self._stranger.aclose()
