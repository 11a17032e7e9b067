"""The shop's server: it records each request, and carries out its fault."""

import asyncio
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

import uvicorn
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from langchain_reach.core.errors import ReachError
from langchain_reach.demo.faults import Faults


@dataclass
class Seen:
    """A request that arrived. `status` is None until it is answered, and if its connection was dropped."""

    method: str
    path: str
    query: str
    headers: dict[str, str] = field(repr=False)
    body: bytes
    fault: str | None
    status: int | None = None


class _Server(uvicorn.Server):
    def __init__(self, app: ASGIApp, faults: Faults, seen: list[Seen]) -> None:
        # With no log_config, the logging of the process around it is left alone.
        config = uvicorn.Config(
            self._handle, interface="asgi3", lifespan="off", ws="none", log_config=None, proxy_headers=False
        )
        super().__init__(config)
        self._app, self._faults, self._seen = app, faults, seen
        self._stopping = asyncio.Event()
        self.ready = threading.Event()

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self.ready.set()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._stopping.set()
        for connection in list(self.server_state.connections):
            connection.transport.abort()
        await super().shutdown(sockets)

    async def _handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        try:
            body = await request.body()
        except ClientDisconnect:
            return
        fault = self._faults.draw(f"{request.method} {scope['path']}")
        seen = Seen(request.method, scope["path"], request.url.query, dict(request.headers), body, fault)
        self._seen.append(seen)

        # The body is kept, so that a slow write still happens after its client has given up.
        async def replay() -> Message:
            return {"type": "http.request", "body": body}

        async def answer(message: Message) -> None:
            if fault != "drop_after":
                seen.status = message.get("status", seen.status)
                await send(message)

        app = self._app
        if fault == "503":
            app = JSONResponse({"detail": "The shop is briefly unavailable."}, 503)
        elif fault == "429":
            app = JSONResponse({"detail": "Too many requests."}, 429, {"Retry-After": str(self._faults.retry_after)})
        elif fault == "slow":
            with suppress(TimeoutError):
                await asyncio.wait_for(self._stopping.wait(), self._faults.delay)
        if fault != "drop_before":
            await app(scope, replay, answer)
        if fault in {"drop_before", "drop_after"}:
            for connection in list(self.server_state.connections):
                if connection.transport.get_extra_info("peername") == scope["client"]:
                    connection.transport.abort()
            await receive()  # once uvicorn has seen the loss, it expects no answer


@contextmanager
def serving(app: ASGIApp, faults: Faults, seen: list[Seen]) -> Iterator[str]:
    """Serve on a free loopback port, in a thread, and give the URL."""
    server = _Server(app, faults, seen)
    # asyncio turns off Nagle's delay only on sockets that name their protocol.
    with socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP) as listener:
        listener.bind(("127.0.0.1", 0))
        thread = threading.Thread(target=server.run, args=([listener],), name="demo-shop", daemon=True)
        thread.start()
        try:
            while not server.ready.wait(0.05):
                if not thread.is_alive():
                    raise ReachError("The demo shop did not start.")
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()
