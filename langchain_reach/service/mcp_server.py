"""The registry as a server of the MCP SDK, whatever the transport."""

from collections.abc import Callable
from importlib.metadata import version
from typing import Any

from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext
from starlette.requests import Request

from langchain_reach.runtime.threads import in_thread
from langchain_reach.schemas.encoding import loads
from langchain_reach.service.calls import Calls
from langchain_reach.service.clients import Client
from langchain_reach.service.mcp_forms import listing, result_of

Context = ServerRequestContext[Any, Any]


class Tools:
    """A transport says `who` sent a request, and gives a tool call's `text` as it arrived."""

    def __init__(
        self, calls: Calls, who: Callable[[Context], Client], text: Callable[[Context], str | bytes], *, list_all: bool
    ) -> None:
        self._calls = calls
        self._who = who
        self._text = text
        self._list_all = list_all
        self._wanted: dict[tuple[Client, object], set[object]] = {}

    def server(self) -> Server[Any]:
        # No schema here asks for headers. Without this lookup, the SDK would list all tools at each call to see.
        server: Server[Any] = Server("reach", version=version("langchain-reach"), get_tool_input_schema=lambda _: None)
        server.add_request_handler("tools/list", types.PaginatedRequestParams, self._list)
        server.add_request_handler("tools/call", types.CallToolRequestParams, self._call)
        server.middleware.clear()  # the pipeline makes the spans
        return server

    def cancel(self, client: Client, request_id: object) -> None:
        """Note that a client will ignore an answer, though its connection stays open."""
        self._wanted.get((client, request_id), set()).clear()

    async def _list(self, context: Context, _: types.PaginatedRequestParams) -> types.ListToolsResult:
        client = self._who(context)
        tools = await in_thread(lambda: listing(client, list_all=self._list_all))
        return types.ListToolsResult.model_validate({"tools": tools})

    async def _call(self, context: Context, params: types.CallToolRequestParams) -> dict[str, Any]:
        try:  # the SDK has read each fraction as a float, which rounds a long one
            params.arguments = loads(self._text(context))["params"].get("arguments")
        except ValueError as error:
            raise MCPError(types.INVALID_PARAMS, f"Nothing was sent. {error}") from None
        result = await self.call(self._who(context), context.request_id, params, context.request)
        return {**result, "resultType": "complete"}

    async def call(
        self, client: Client, request_id: object, params: types.CallToolRequestParams, request: Request | None
    ) -> dict[str, Any]:
        call = self._calls.prepare(client, params.name, params.arguments)
        name = (client, request_id)
        wanted = self._wanted.setdefault(name, set())
        wanted.add(call)

        async def gone() -> bool:
            return call not in wanted or (request is not None and await request.is_disconnected())

        try:
            return result_of(await self._calls.run(client, call, gone))
        finally:
            wanted.discard(call)
            if not wanted and self._wanted.get(name) is wanted:
                del self._wanted[name]
