"""One event loop's connections. This is the only module that uses aiohttp, and is imported on first need."""

import asyncio
import contextlib
import os
import ssl
from contextvars import ContextVar
from typing import Any

import aiohttp
from yarl import URL

from langchain_reach.connectors.http.messages import Request, Response, Tap, Trip, too_large
from langchain_reach.core.errors import ErrorKind, ToolFailure

# Under the five seconds after which common servers drop an idle connection, so that a write does not race them.
_KEEP_ALIVE = 4
_ERROR_BYTES = 1_000_000
_HEADER_BYTES = 65_536
_LINGER = 0.05  # for the end of a stream, without which its connection cannot be used again

_trip: ContextVar[Trip] = ContextVar("reach_http_trip")


class _Pool(aiohttp.TCPConnector):
    async def connect(self, *args: Any, **kwargs: Any) -> Any:
        connection = await super().connect(*args, **kwargs)
        _trip.get().mark(True)  # up to here, through DNS, proxy and TLS, no byte of the request has left
        return connection


class Session:
    """Sends each request once, with no cookies, redirects or timeouts of its own."""

    def __init__(self) -> None:
        self._pool = _Pool(limit=0, keepalive_timeout=_KEEP_ALIVE)
        self._client = aiohttp.ClientSession(
            connector=self._pool,
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(),
            skip_auto_headers=("Content-Type",),  # or a POST with no body claims to hold bytes
            max_line_size=_HEADER_BYTES,
            max_field_size=_HEADER_BYTES,
        )
        self._client._retry_connection = False  # or a PUT or DELETE is sent twice when its connection drops

    async def exchange(self, request: Request, trip: Trip, tls: ssl.SSLContext | None, proxy: URL | None) -> Response:
        trip.mark(False)
        token = _trip.set(trip)
        try:
            answer = await self._client.request(
                request.method,
                request.url,
                headers=request.headers,
                data=request.body,
                allow_redirects=False,
                ssl=tls or True,
                proxy=proxy,
            )
            try:
                if trip.tap and answer.status == 200 and answer.content_type == "text/event-stream":
                    body = await _hand_over(answer.content, trip.tap)
                else:
                    body = await (_read(answer, trip) if answer.status < 300 else _read_some(answer))
            finally:
                answer.release()  # closes the connection unless the body was read to its end
        except (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError, ValueError) as error:
            raise _failure(error, request.url, proxy, trip.sent) from None
        finally:
            with contextlib.suppress(ValueError):  # the collector may end a task from another context
                _trip.reset(token)
        return Response(answer.status, answer.reason or "", answer.headers, body, request.url)

    async def aclose(self) -> None:
        await self._client.close()

    def abandon(self) -> None:
        # Neither asyncio nor aiohttp has a public way to close a socket without running its loop.
        idle = [protocol for pooled in self._pool._conns.values() for protocol, _ in pooled]
        for protocol in [*idle, *self._pool._acquired]:
            transport: Any = getattr(protocol, "transport", None)
            while hasattr(transport, "_ssl_protocol"):
                transport = transport._ssl_protocol._transport
            with contextlib.suppress(RuntimeError, AttributeError):
                transport.pause_reading()
                transport._closing = True
                transport._call_connection_lost(None)
        self._pool._closed = True


async def _read(answer: aiohttp.ClientResponse, trip: Trip) -> bytes:
    chunks = []
    while chunk := await answer.content.readany():
        trip.received += len(chunk)
        if trip.received > trip.limit:
            raise too_large(trip.limit)
        chunks.append(chunk)
    return b"".join(chunks)


async def _hand_over(stream: aiohttp.StreamReader, tap: Tap) -> bytes:
    tap(b"")
    while (chunk := await stream.readany()) and not tap(chunk):
        pass
    if not stream.is_eof():
        with contextlib.suppress(OSError, aiohttp.ClientError):
            async with asyncio.timeout(_LINGER):
                await stream.wait_eof()
    return b""


async def _read_some(answer: aiohttp.ClientResponse) -> bytes:
    """The status is the answer here, so a body that is huge or broken changes nothing."""
    body = bytearray()
    with contextlib.suppress(aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError):
        while len(body) < _ERROR_BYTES and (chunk := await answer.content.readany()):
            body += chunk
    return bytes(body)


def _failure(error: Exception, url: URL, proxy: URL | None, sent: bool) -> ToolFailure:
    kind, host = ErrorKind.UNAVAILABLE, f"{url.host}:{url.port}"
    peer = f"the proxy {proxy.host}:{proxy.port}" if proxy else host
    if isinstance(error, aiohttp.ClientHttpProxyError):
        kind = ErrorKind.AUTH_FAILED if error.status == 407 else kind
        cause = f"No tunnel to {host}: {peer} answered HTTP {error.status} {error.message}"
    elif isinstance(error, aiohttp.ClientConnectorDNSError):
        cause = f"The DNS lookup for {peer} failed: {error.os_error.strerror or error.os_error}"
    elif isinstance(error, aiohttp.ClientConnectorCertificateError):
        reason = getattr(error.certificate_error, "verify_message", error.certificate_error)
        cause = f"The TLS certificate of {host} is not trusted (tls.ca names a private authority): {reason}"
    elif isinstance(error, aiohttp.ClientSSLError):
        cause = f"The TLS handshake with {host} failed: {error.os_error}"
    elif isinstance(error, aiohttp.ClientConnectorError):
        number = error.os_error.errno
        cause = f"Cannot connect to {peer}: {os.strerror(number) if number else repr(error.os_error)}"
    elif isinstance(error, TimeoutError):
        kind, cause = ErrorKind.TIMEOUT, f"The connection to {peer} timed out"
    elif isinstance(error, aiohttp.ClientResponseError | aiohttp.http.HttpProcessingError):
        cause = f"The answer from {peer} is not valid HTTP: {error.message}"
    elif isinstance(error.__cause__, aiohttp.http_exceptions.ContentEncodingError):
        kind, cause = ErrorKind.INVALID_RESULT, f"The reply from {host} cannot be decompressed"
    elif isinstance(error, aiohttp.ServerDisconnectedError):
        cause = f"The connection to {peer} closed before an answer came"
    elif sent:
        cause = f"The connection to {peer} broke before the answer was complete: {error}"
    else:
        cause = f"Cannot send a request to {peer}: {error}"
    return ToolFailure(kind, cause.rstrip(".") + ".", sent=sent)
