"""A target's way out: metadata and credentials around its channels."""

import re
from functools import partial
from time import monotonic

import grpc
from multidict import CIMultiDict, CIMultiDictProxy
from yarl import URL

from langchain_reach.connectors.addresses import Address, Scheme, address_of
from langchain_reach.connectors.base import Attempt, Target
from langchain_reach.connectors.grpc.channel import Answer, Channel, Rpc
from langchain_reach.connectors.grpc.settings import GrpcSettings
from langchain_reach.connectors.grpc.statuses import StatusFailure
from langchain_reach.connectors.grpc.tls import channel_credentials
from langchain_reach.connectors.http.auth import PerCaller, build_auth
from langchain_reach.connectors.http.escaping import refusal
from langchain_reach.connectors.http.messages import Request, Response, Trip
from langchain_reach.connectors.http.settings import AuthSettings
from langchain_reach.connectors.http.templates import HeaderTemplates
from langchain_reach.connectors.http.transport import Transport
from langchain_reach.connectors.links import Links
from langchain_reach.core.errors import ErrorKind, ToolFailure

_SCHEMES = {
    "grpc": Scheme(80, False),
    "grpcs": Scheme(443, True),
    "http": Scheme(80, False),
    "https": Scheme(443, True),
}
_DESCRIPTOR_BYTES = 4 * 2**20  # what reflection may send at once, however low reply_bytes is
_NAME = re.compile(r"[a-z0-9_.-]+")
_NO_QUERY = "gRPC has no query. Name the metadata key under header."
_NO_HEADERS = CIMultiDictProxy(CIMultiDict[str]())


class GrpcClient:
    """Making one checks the settings and opens nothing."""

    def __init__(self, target: Target[GrpcSettings]) -> None:
        self._target, settings = target, target.settings
        if not settings.endpoint:
            raise target.error("endpoint", "is required: the server's host and port")
        if isinstance(settings.auth, AuthSettings) and settings.auth.query:
            raise target.error("auth.query", _NO_QUERY)
        self._addresses = {endpoint: address_of(target, endpoint, _SCHEMES) for endpoint in settings.endpoint}
        self._origins = {
            address: URL(f"http{'s' * address.secure}://{address}") for address in self._addresses.values()
        }
        self._auth = build_auth(target)
        self._headers = HeaderTemplates(target, "headers", settings.headers)
        self._credentials: grpc.ChannelCredentials | None = None
        self._links, self._web = Links(), Transport(target)
        self.per_caller = isinstance(self._auth, PerCaller) or self._headers.per_caller

    def load_tls(self) -> None:
        """Blocks. Raises `ConfigError`."""
        if self._credentials is None and any(address.secure for address in self._addresses.values()):
            self._credentials = channel_credentials(self._target)

    async def call(self, endpoint: str | None, rpc: Rpc, attempt: Attempt | None = None) -> Answer:
        """With no attempt, as for reflection and probes, it goes without the credentials of any caller."""
        limit = max(self._target.limits.reply_bytes, 0 if attempt else _DESCRIPTOR_BYTES)
        address, trip = self._addresses[endpoint or ""], Trip(limit, attempt, secrets=self._target.secrets)
        headers = self._headers.render(attempt) if attempt else self._headers.fixed
        if attempt:
            call = attempt.call
            headers["traceparent"] = f"00-{call.trace_id}-{call.span_id}-01"
            if call.idempotency_key and (name := attempt.spec.policy.idempotency_header):
                headers[name] = call.idempotency_key
        if self._auth is None or (attempt is None and isinstance(self._auth, PerCaller)):
            return await self._exchange(address, rpc, headers, trip)

        # Credentials see the call as the HTTP request that it is, and may make others, such as for a token.
        url = self._origins[address].with_path(rpc.path)
        outcomes: list[Answer | ToolFailure] = []

        async def send(request: Request, its_trip: Trip) -> Response:
            if its_trip is not trip:
                return await self._web.send(request, its_trip)
            if request.url.query_string:
                raise ToolFailure(ErrorKind.AUTH_FAILED, _NO_QUERY)
            try:
                outcomes.append(await self._exchange(address, rpc, request.headers, trip))
            except StatusFailure as failure:
                if failure.code is not grpc.StatusCode.UNAUTHENTICATED or failure.sent:
                    raise
                outcomes.append(failure)
                return Response(401, "", _NO_HEADERS, b"", url)
            return Response(200, "", _NO_HEADERS, b"", url)

        await self._auth.send(Request("POST", url, headers), trip, send)
        if isinstance(outcome := outcomes[-1], ToolFailure):
            raise outcome
        return outcome

    async def _exchange(self, address: Address, rpc: Rpc, headers: CIMultiDict[str], trip: Trip) -> Answer:
        metadata = [_entry(name.lower(), value) for name, value in headers.items() if name.lower() != "host"]
        with self._links.use((address, trip.limit), partial(self._open, address, trip.limit)) as channel:
            await channel.connected()
            left = rpc.timeout - (monotonic() - trip.started)
            if left <= 0:
                raise ToolFailure(ErrorKind.TIMEOUT, "Not sent: connecting took all of the timeout.")
            trip.mark(True)
            return await channel.exchange(rpc._replace(timeout=left), metadata)

    def _open(self, address: Address, limit: int) -> Channel:
        self.load_tls()
        return Channel(address, self._credentials if address.secure else None, limit)

    async def aclose(self) -> None:
        await self._links.aclose()
        await self._web.aclose()


def _entry(name: str, value: str) -> tuple[str, str | bytes]:
    if name.endswith("-bin"):
        return name, value.encode()
    if not (_NAME.fullmatch(name) and value.isascii() and value.isprintable()):
        raise refusal(name, "goes in gRPC metadata, which takes only printable ASCII unless its key ends in -bin")
    return name, value
