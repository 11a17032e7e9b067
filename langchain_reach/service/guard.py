"""What every request passes first: its site, its token and its size."""

from collections.abc import Mapping

from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from langchain_reach.config.settings import Serve
from langchain_reach.service.clients import Client, Clients
from langchain_reach.service.sites import Sites

BODY = "reach.body"
_CLIENT = "reach.client"
_KINDS = {401: "auth_failed", 403: "denied", 503: "unavailable"}


def client_of(scope: Scope) -> Client:
    client: Client = scope[_CLIENT]
    return client


def refusal(status: int, message: str, headers: Mapping[str, str] | None = None) -> Response:
    """The answer to a request that never became a call."""
    kind = _KINDS.get(status, "rejected")
    message = message.encode(errors="replace").decode()  # it may quote the request
    return JSONResponse({"ok": False, "error": {"kind": kind, "message": message}}, status, headers)


class Guard:
    """ASGI middleware. Only the `public` paths need no token."""

    def __init__(self, app: ASGIApp, settings: Serve, clients: Clients, public: frozenset[str]) -> None:
        self._app = app
        self._sites = Sites(settings)
        self._clients = clients
        self._public = public
        self._limit = settings.request_bytes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
        elif scope["type"] == "http":
            await (self._refusal(scope) or self._with_body)(scope, receive, send)

    def _refusal(self, scope: Scope) -> Response | None:
        headers: dict[bytes, bytes] = dict(scope["headers"])
        origin = headers[b"origin"].decode("latin-1") if b"origin" in headers else None
        if problem := self._sites.problem(headers.get(b"host", b"").decode("latin-1"), origin):
            return refusal(403, problem)
        if scope["path"].removeprefix(scope.get("root_path", "")) not in self._public:
            if (client := self._clients.find(headers.get(b"authorization", b""))) is None:
                message = "Send a valid token, as the header 'Authorization: Bearer TOKEN'."
                return refusal(401, message, {"WWW-Authenticate": "Bearer"})
            scope[_CLIENT] = client
        length = headers.get(b"content-length", b"")
        return self._too_large() if length.isdigit() and int(length) > self._limit else None

    async def _with_body(self, scope: Scope, receive: Receive, send: Send) -> None:
        """A chunked body states no length, so it is counted as it comes."""
        parts, size, more = [], 0, True
        while more:
            message = await receive()
            if message["type"] == "http.disconnect":
                return
            parts.append(message.get("body", b""))
            size, more = size + len(parts[-1]), message.get("more_body", False)
            if size > self._limit:
                await self._too_large()(scope, receive, send)
                return
        scope[BODY] = b"".join(parts)
        unread: list[Message] = [{"type": "http.request", "body": scope[BODY]}]

        async def again() -> Message:
            return unread.pop() if unread else await receive()

        await self._app(scope, again, send)

    def _too_large(self) -> Response:
        return refusal(413, f"The request is over serve.request_bytes ({self._limit:,}), so nothing was sent.")
