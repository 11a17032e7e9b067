"""The shared HTTP client, made to hand over an event stream as it arrives instead of when it ends."""

import asyncio
import contextlib
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any

from yarl import URL

from langchain_reach.connectors.base import Target
from langchain_reach.connectors.http.client import HttpClient
from langchain_reach.connectors.http.transport import Transport

#: Takes each chunk, after an empty one when the stream opens. Returns whether it has all that it wants.
Tap = Callable[[bytes], bool]

_LINGER = 0.05  # for the stream's end, without which its connection cannot be used again
_tap: ContextVar[Tap | None] = ContextVar("reach_mcp_tap", default=None)


@contextlib.contextmanager
def tapped(tap: Tap) -> Iterator[None]:
    """Within this, an event stream goes to `tap`, and its `Response` has no body."""
    token = _tap.set(tap)
    try:
        yield
    finally:
        with contextlib.suppress(ValueError):  # the collector may end a task from another context
            _tap.reset(token)


async def _divert(request: Any, send: Any) -> Any:
    answer, tap = await send(request), _tap.get()
    if tap is None or answer.status != 200 or answer.content_type != "text/event-stream":
        return answer
    from aiohttp import EMPTY_PAYLOAD, ClientError

    stream = answer.content
    try:
        tap(b"")
        while (chunk := await stream.readany()) and not tap(chunk):
            pass
        if not stream.is_eof():
            with contextlib.suppress(OSError, ClientError):
                async with asyncio.timeout(_LINGER):
                    await stream.wait_eof()
    except BaseException:
        answer.close()
        raise
    answer.content = EMPTY_PAYLOAD
    return answer


class _Transport(Transport):
    def _find(self, url: URL) -> Any:
        route = super()._find(url)

        def open_session() -> Any:
            session = route.open()
            session._client._middlewares = (_divert,)
            return session

        return route._replace(open=open_session)


class StreamingClient(HttpClient):
    def __init__(self, target: Target[Any]) -> None:
        super().__init__(target)
        self._transport = _Transport(target)
