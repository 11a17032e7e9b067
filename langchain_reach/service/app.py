"""Putting the service together."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from importlib.util import find_spec
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Receive, Scope, Send

from langchain_reach.core.errors import ConfigError, ReachError, StoreError
from langchain_reach.reach import Reach
from langchain_reach.service.api import client_routes
from langchain_reach.service.calls import Calls
from langchain_reach.service.clients import Clients
from langchain_reach.service.guard import Guard, refusal
from langchain_reach.service.operators import operator_routes
from langchain_reach.service.pages import PUBLIC, public_routes
from langchain_reach.service.settings import settings_of


def create_app(reach: Reach, **keys: Any) -> ASGIApp:
    """The service as an ASGI application, with the keys of `serve`. Its shutdown waits for writes under way."""
    settings, services = settings_of(reach, **keys), reach._parts.services
    reach.gateway.check_names()
    if not settings.tokens:
        raise ConfigError("serve.tokens: at least one is needed, such as [{token: '${TOKEN}', caller: ann}].")
    for entry in settings.tokens:
        services.secrets.add(entry.token)
    calls = Calls(services)
    mcp = None
    if find_spec("mcp"):
        from langchain_reach.service.mcp_http import McpEndpoint

        mcp = McpEndpoint(calls, settings)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        async with reach, AsyncExitStack() as stack:
            stack.push_async_callback(calls.drain)
            if mcp:
                await stack.enter_async_context(mcp.run())
            yield

    errors: dict[Any, Any] = dict.fromkeys((HTTPException, RequestValidationError, ReachError), _explain)
    api = FastAPI(lifespan=lifespan, openapi_url=None, exception_handlers=errors, redirect_slashes=False)
    for router in (client_routes(calls, services), operator_routes(reach, services.clock), public_routes()):
        api.include_router(router)
    without_mcp = refusal(404, "MCP needs its SDK: pip install 'langchain-reach[mcp]'")

    async def route(scope: Scope, receive: Receive, send: Send) -> None:
        is_mcp = scope.get("path", "").removeprefix(scope.get("root_path", "")) in ("/mcp", "/mcp/")
        await ((mcp or without_mcp) if is_mcp else api)(scope, receive, send)

    return Guard(route, settings, Clients(reach.gateway, settings.tokens), PUBLIC)


async def _explain(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return refusal(error.status_code, error.detail, error.headers)
    if isinstance(error, RequestValidationError):
        return refusal(400, "; ".join(f"{each['loc'][-1]}: {each['msg']}" for each in error.errors()))
    return refusal(503 if isinstance(error, StoreError) else 409, str(error))
