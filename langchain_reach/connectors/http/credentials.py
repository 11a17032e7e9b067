"""Credentials that need no exchange: a key, a token or a password."""

import contextlib
from base64 import b64decode
from typing import Protocol

from langchain_reach.connectors.http.escaping import header_value
from langchain_reach.connectors.http.messages import Request, Response, Send, Trip, add_headers
from langchain_reach.connectors.http.settings import AuthSettings
from langchain_reach.connectors.http.urls import basic, set_pairs, with_query
from langchain_reach.core.errors import ErrorKind, ToolFailure


class Auth(Protocol):
    async def send(self, request: Request, trip: Trip, send: Send) -> Response:
        """Send a copy of the request, with credentials."""


def secrets_in(value: str) -> list[str]:
    """What to mask of a header that holds credentials. A server may echo a token without its scheme, or decoded."""
    scheme, _, token = value.partition(" ")
    found = [token.strip() if token.strip() and scheme.isalpha() else value]
    if scheme.lower() == "basic":
        with contextlib.suppress(ValueError):
            username, _, password = b64decode(token).decode().partition(":")
            found.append(password or username)  # with no password, the name is the key
    elif "=" in value.rstrip("="):
        parts = (pair.partition("=")[2].strip(' "') for pair in value.split(";"))
        found += [part for part in parts if len(part) >= 8]  # cookies
    return found


def with_header(request: Request, name: str, value: str) -> Request:
    headers = request.headers.copy()
    add_headers(headers, {name: value})
    return Request(request.method, request.url, headers, request.body)


def usable(credential: str) -> str:
    """A credential as a header takes it, without the line end that a file or a shell leaves on it."""
    try:
        return header_value("", credential.strip())
    except ToolFailure:
        raise ToolFailure(ErrorKind.AUTH_FAILED, "The credential holds a line break or a control character.") from None


class Fixed:
    """`api_key`, `bearer` or `basic`."""

    def __init__(self, settings: AuthSettings) -> None:
        self._header, self._query = settings.header or "Authorization", settings.query
        if settings.type == "api_key":
            self._value = usable(settings.value)
        elif settings.type == "bearer":
            self._value = f"Bearer {usable(settings.token).removeprefix('Bearer ')}"
        else:
            self._value = f"Basic {basic(settings.username, settings.password)}"
        self.secrets = secrets_in(self._value)

    async def send(self, request: Request, trip: Trip, send: Send) -> Response:
        if self._query is None:
            return await send(with_header(request, self._header, self._value), trip)
        url = with_query(request.url, set_pairs(request.url.raw_query_string, {self._query: self._value}))
        return await send(Request(request.method, url, request.headers, request.body), trip)
