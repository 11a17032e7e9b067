"""Getting one request to its origin, from whichever event loop is running."""

import ssl
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any, NamedTuple

from yarl import URL

from langchain_reach.connectors.base import Target
from langchain_reach.connectors.http.messages import Request, Response, Trip
from langchain_reach.core.errors import ConfigError, ErrorKind, ToolFailure
from langchain_reach.runtime import threads
from langchain_reach.runtime.forks import reset_on_fork
from langchain_reach.runtime.per_loop import PerLoop

if TYPE_CHECKING:
    from langchain_reach.connectors.http.session import Session

_MOST_ORIGINS = 256  # redirects can name any number


class _Route(NamedTuple):
    open: Callable[[], "Session"]
    tls: ssl.SSLContext | None
    proxy: URL | None


class Transport:
    """Sends a request as it is. With `identify` off, it never shows the target's client certificate."""

    def __init__(self, target: Target[Any], identify: bool = True) -> None:
        self._target = target
        self._identify = identify
        self._sessions: PerLoop[Session] = PerLoop()
        self._tls: ssl.SSLContext | None = None
        self._routes: dict[tuple[str, str], _Route] = {}
        self.reset_after_fork()
        reset_on_fork(self)

    def reset_after_fork(self) -> None:
        self._lock = threading.Lock()
        self._finding: dict[tuple[str, str], Future[_Route]] = {}

    def load_tls(self) -> ssl.SSLContext:
        """Read the certificates, once. Blocks, and raises `ConfigError`."""
        from langchain_reach.connectors.http.tls import tls_context

        self._tls = self._tls or tls_context(self._target, self._identify)
        return self._tls

    async def send(self, request: Request, trip: Trip) -> Response:
        """Any status is a `Response`; no answer is a `ToolFailure`."""
        origin = (request.url.scheme, request.url.raw_authority)
        route = self._routes.get(origin)
        if route is None:
            trip.mark(False)
            route = await self._learn(origin, request.url)
        return await self._sessions.get(route.open).exchange(request, trip, route.tls, route.proxy)

    async def get_ready(self, url: URL) -> None:
        if (origin := (url.scheme, url.raw_authority)) not in self._routes:
            await self._learn(origin, url)

    async def _learn(self, origin: tuple[str, str], url: URL) -> _Route:
        with self._lock:
            finding = self._finding[origin] = self._finding.get(origin) or threads.start(self._find, url)
        try:
            route = await threads.wait(finding)
        except ConfigError as error:
            raise ToolFailure(ErrorKind.UNAVAILABLE, str(error)) from None
        finally:
            self._finding.pop(origin, None)
        if len(self._routes) >= _MOST_ORIGINS:
            self._routes.clear()
        self._routes[origin] = route
        return route

    def _find(self, url: URL) -> _Route:
        # In a thread, since importing aiohttp and loading certificates both read files.
        from langchain_reach.connectors.http.proxies import proxy_for
        from langchain_reach.connectors.http.session import Session

        proxy = proxy_for(url, self._target.secrets)
        secure = url.scheme == "https" or (proxy is not None and proxy.scheme == "https")
        return _Route(Session, self.load_tls() if secure else None, proxy)

    async def aclose(self) -> None:
        await self._sessions.aclose()
