"""MCP over streamable HTTP. It keeps no sessions: each request stands alone, under its own token."""

import contextlib

from mcp import types
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from pydantic import ValidationError
from starlette.types import Receive, Scope, Send

from langchain_reach.config.settings import Serve
from langchain_reach.service.calls import Calls
from langchain_reach.service.clients import Client
from langchain_reach.service.guard import BODY, client_of
from langchain_reach.service.mcp_server import Context, Tools


class McpEndpoint:
    def __init__(self, calls: Calls, settings: Serve) -> None:
        self._tools = Tools(calls, _sender, list_all=settings.list_all)
        self._manager = StreamableHTTPSessionManager(
            self._tools.server(), json_response=True, stateless=True, max_request_body_size=settings.request_bytes
        )
        self.run = self._manager.run

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # With no session, the SDK cannot tell which request a cancellation means.
        if b"cancelled" in scope[BODY]:
            with contextlib.suppress(ValidationError):
                notice = types.CancelledNotification.model_validate_json(scope[BODY])
                self._tools.cancel(client_of(scope), notice.params.request_id)
        await self._manager.handle_request(scope, receive, send)


def _sender(context: Context) -> Client:
    assert context.request is not None
    return client_of(context.request.scope)
