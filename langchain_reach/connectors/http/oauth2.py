"""OAuth2 access tokens, from client credentials or a refresh token."""

import asyncio
import concurrent.futures
import contextvars
import math
import threading
from collections import OrderedDict
from concurrent.futures import Future
from pathlib import Path
from time import time
from typing import Any
from urllib.parse import quote
from weakref import WeakValueDictionary

from multidict import CIMultiDict
from yarl import URL

from langchain_reach.connectors.http.credentials import usable, with_header
from langchain_reach.connectors.http.escaping import encode_pairs
from langchain_reach.connectors.http.messages import FORM, JSON, Request, Response, Send, Trip
from langchain_reach.connectors.http.refresh_tokens import InFile, InMemory
from langchain_reach.connectors.http.replies import failure_of
from langchain_reach.connectors.http.settings import AuthSettings
from langchain_reach.connectors.http.urls import basic, web_url
from langchain_reach.core.errors import TRANSIENT, ErrorKind, ToolFailure
from langchain_reach.core.secrets import Secrets
from langchain_reach.runtime import background, threads
from langchain_reach.runtime.forks import reset_on_fork
from langchain_reach.schemas.encoding import loads

_MARGIN = 30
_TIMEOUT = 30
_CLOSING_PATIENCE = 10
_REPLY_BYTES = 1_000_000
_MOST_GRANTS = 10_000

_in_memory: WeakValueDictionary[tuple[URL, str], InMemory] = WeakValueDictionary()


class OAuth2:
    """One set of credentials and its current token, for every loop and thread."""

    def __init__(self, settings: AuthSettings) -> None:
        self._settings = settings
        self._url = web_url(settings.token_endpoint).with_user(None)
        self._client_id, self._client_secret = settings.client_id.strip(), settings.client_secret.strip()
        self._login = basic(quote(self._client_id, safe=""), quote(self._client_secret, safe=""))
        self._refresh = _refresh_token_of(settings, self._url)
        self._token = ("", 0.0)  # and until when, by the wall clock, which also runs while a machine sleeps
        self.secrets = [self._client_secret, self._login, settings.refresh_token.strip()]
        self.reset_after_fork()
        reset_on_fork(self)

    def reset_after_fork(self) -> None:
        self._lock = threading.Lock()
        self._fetching: Future[str] | None = None
        self._sender: Send | None = None

    def fetch_through(self, send: Send) -> Future[str] | None:
        """The request for a token that `send` is making now, if any."""
        return self._fetching if self._sender == send else None

    async def send(self, request: Request, trip: Trip, send: Send) -> Response:
        token = await self._get(trip, send, refused=None)
        response = await send(with_header(request, "Authorization", f"Bearer {token}"), trip)
        if response.status != 401:
            return response
        trip.mark(False)
        token = await self._get(trip, send, refused=token)
        return await send(with_header(request, "Authorization", f"Bearer {token}"), trip)

    async def _get(self, trip: Trip, send: Send, refused: str | None) -> str:
        with self._lock:
            token, until = self._token
            fetching = None
            if token == refused or time() >= until:
                if self._fetching is None or self._fetching.done():
                    self._token = ("", 0.0)
                    # Apart from any call: one that is cancelled must not lose a rotated refresh token.
                    self._sender = send
                    self._fetching = background.start(self._fetch(send), contextvars.Context())
                fetching = self._fetching
        if fetching:
            try:
                token = await threads.wait(fetching)
            except ToolFailure as failure:
                kind = failure.kind if failure.kind in TRANSIENT else ErrorKind.AUTH_FAILED
                problem = f"No OAuth2 token from {self._url.host}: {failure.message}"
                raise ToolFailure(kind, problem, retry_after=failure.retry_after) from None
        trip.hide(token, self._refresh.value if self._refresh else "")
        return token

    async def _fetch(self, send: Send) -> str:
        try:
            return await self._in_turn(send)
        finally:
            self._sender = None  # these credentials may outlive the target

    async def _in_turn(self, send: Send) -> str:
        if (refresh := self._refresh) is None:
            return await self._exchange(send)
        async with refresh.turn():
            try:
                return await self._exchange(send)
            except ToolFailure as failure:
                # Some servers quote the token, which may be a successor that nothing else knows of.
                said = Secrets().clean(failure.message, [refresh.value])
                if failure.kind not in TRANSIENT and "invalid_client" not in said:
                    said = f"{refresh.advice} The server said: {said}"
                raise ToolFailure(failure.kind, said, retry_after=failure.retry_after) from None

    async def _exchange(self, send: Send) -> str:
        asked = time()
        try:
            async with asyncio.timeout(_TIMEOUT):
                response = await send(self._request(), Trip(_REPLY_BYTES))
        except TimeoutError:
            raise ToolFailure(ErrorKind.TIMEOUT, f"no answer in {_TIMEOUT} s.") from None
        if response.status >= 300:
            raise failure_of(response)
        grant = _read_grant(response.body)
        if isinstance(rotated := grant.get("refresh_token"), str) and rotated and self._refresh:
            self._refresh.value = rotated
        token = usable(grant["access_token"])
        self._token = (token, asked + _lifetime(grant) - _MARGIN)
        return token

    def _request(self) -> Request:
        settings = self._settings
        scope = settings.scope if isinstance(settings.scope, str) else " ".join(settings.scope)
        form = {"grant_type": "client_credentials", "scope": scope or None, **settings.params}
        if self._refresh:
            form |= {"grant_type": "refresh_token", "refresh_token": self._refresh.value}
        headers = CIMultiDict({"Content-Type": FORM, "Accept": JSON})
        if self._client_secret and settings.client_auth == "basic":
            headers["Authorization"] = f"Basic {self._login}"
        else:
            form |= {"client_id": self._client_id, "client_secret": self._client_secret or None}
        return Request("POST", self._url, headers, encode_pairs(form).encode())


def _refresh_token_of(settings: AuthSettings, url: URL) -> InMemory | InFile | None:
    if settings.refresh_token_file:
        return InFile(Path(settings.refresh_token_file))
    if first := settings.refresh_token.strip():
        # Targets that differ only in scope spend the same token, so they share its successors.
        return _in_memory.setdefault((url, first), InMemory(first, url.host or ""))
    return None


def _read_grant(body: bytes) -> dict[str, Any]:
    try:
        grant = loads(body)
    except ValueError:
        grant = None
    if not isinstance(grant, dict):
        raise ToolFailure(ErrorKind.AUTH_FAILED, "its answer is not a JSON object. Check token_endpoint.")
    if not isinstance(grant.get("access_token"), str) or not grant["access_token"]:
        # The rest is not quoted, as it may hold a token under another name.
        said = " ".join(str(grant[key]) for key in ("error", "error_description") if key in grant)
        raise ToolFailure(ErrorKind.AUTH_FAILED, f"its answer has no access_token. {said}".rstrip())
    return grant


def _lifetime(grant: dict[str, Any]) -> float:
    try:
        return float(grant["expires_in"])
    except (KeyError, TypeError, ValueError, OverflowError):
        return math.inf  # until a 401


class Grants:
    """The `OAuth2` of each set of credentials, for those used most lately."""

    def __init__(self) -> None:
        self._known: OrderedDict[str, OAuth2] = OrderedDict()
        self.reset_after_fork()
        reset_on_fork(self)

    def reset_after_fork(self) -> None:
        self._lock = threading.Lock()

    def of(self, settings: AuthSettings) -> OAuth2:
        # A refresh token may be good only once, so its successor outlives a reload and serves every target.
        return (_refreshed if settings.refreshes else self)._find(settings)

    def fetches_through(self, send: Send) -> list[Future[str]]:
        with self._lock:
            return [fetch for grant in self._known.values() if (fetch := grant.fetch_through(send))]

    def _find(self, settings: AuthSettings) -> OAuth2:
        key = settings.model_dump_json()
        with self._lock:
            grant = self._known[key] = self._known.get(key) or OAuth2(settings)
            self._known.move_to_end(key)
            if len(self._known) > _MOST_GRANTS:
                self._known.popitem(last=False)
        return grant


_refreshed = Grants()


async def finish_refreshes(send: Send) -> None:
    """Before `send` is closed: an answer that is cut off takes the only valid refresh token with it."""
    if fetches := _refreshed.fetches_through(send):
        await threads.in_thread(concurrent.futures.wait, fetches, _CLOSING_PATIENCE)
