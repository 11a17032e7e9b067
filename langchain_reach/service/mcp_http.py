"""MCP over streamable HTTP. It keeps no sessions: each request stands alone, under its own token."""

import contextlib
from typing import Literal

from mcp import types
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.shared.inbound import InboundLadderRejection, classify_inbound_request, find_duplicated_routing_header
from pydantic import BaseModel, StrictInt, ValidationError
from starlette.requests import Request
from starlette.types import Receive, Scope, Send

from langchain_reach.config.settings import Serve
from langchain_reach.schemas.encoding import loads
from langchain_reach.service.bodies import json_response
from langchain_reach.service.calls import Calls
from langchain_reach.service.guard import BODY, client_of
from langchain_reach.service.mcp_server import Context, Tools

_JSON = "application/json"
_VERSION = "MCP-Protocol-Version"
_MODERN = "2026-07-28"


class _ToolCall(BaseModel):
    jsonrpc: Literal["2.0"]
    id: StrictInt | str
    method: Literal["tools/call"]
    params: types.CallToolRequestParams


class McpEndpoint:
    def __init__(self, calls: Calls, settings: Serve) -> None:
        self._tools = Tools(
            calls,
            lambda context: client_of(_scope(context)),
            lambda context: _scope(context)[BODY],
            list_all=settings.list_all,
        )
        server = self._tools.server()
        self._stamp = {"resultType": "complete", "_meta": {types.SERVER_INFO_META_KEY: server.server_info_stamp}}
        self._manager = StreamableHTTPSessionManager(
            server, json_response=True, stateless=True, max_request_body_size=settings.request_bytes
        )
        self.run = self._manager.run

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # With no session, the SDK cannot tell which request a cancellation means.
        if b"cancelled" in scope[BODY]:
            with contextlib.suppress(ValidationError):
                notice = types.CancelledNotification.model_validate_json(scope[BODY])
                self._tools.cancel(client_of(scope), notice.params.request_id)
        request = Request(scope, receive)
        if call := _plain_call(request):
            await request.body()  # a disconnection shows only after it
            result = await self._tools.call(client_of(scope), call.id, call.params, request)
            if request.headers[_VERSION] == _MODERN:
                result |= self._stamp
            await json_response({"jsonrpc": "2.0", "id": call.id, "result": result})(scope, receive, send)
        else:
            await self._manager.handle_request(scope, receive, send)


def _plain_call(request: Request) -> _ToolCall | None:
    """A faultless tool call of a known revision, for which the SDK would set up a whole connection.

    That costs more than the call does. Anything else, and so every protocol error, is left to the SDK.
    """
    headers = request.headers
    if request.method != "POST" or headers.get(_VERSION) not in ("2025-06-18", "2025-11-25", _MODERN):
        return None
    if not (headers.get("Content-Type", "").startswith(_JSON) and _JSON in headers.get("Accept", "")):
        return None
    try:
        message = loads(request.scope[BODY])
        call = _ToolCall.model_validate(message, by_name=False)
    except ValueError:
        return None
    if headers[_VERSION] == _MODERN and (
        find_duplicated_routing_header(headers.items())
        or isinstance(classify_inbound_request(message, headers=headers), InboundLadderRejection)
    ):
        return None
    return call


def _scope(context: Context) -> Scope:
    assert context.request is not None
    scope: Scope = context.request.scope
    return scope
